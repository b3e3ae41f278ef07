// Order, batching and repetition of events do not change the table.

#include <rapidcheck.h>

#include <array>

#include "base/text.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

// The leaves are a, b, s.x and s.y.
using Leaves = std::array<std::optional<int>, 4>;

struct Event {
  int key = 0;
  int sequence = 0;
  bool is_delete = false;
  Leaves leaves;
  bool has_struct = false;
  bool spells_nulls = false;  // or else leaves their keys out
};

struct Mode {
  const char* clause;
  std::array<bool, 3> ignores_null;  // of a, b and s
};

constexpr Mode kModes[] = {{"", {false, false, false}},
                           {"IGNORE NULL UPDATES", {true, true, true}},
                           {"IGNORE NULL UPDATES ON a", {true, false, false}},
                           {"IGNORE NULL UPDATES ON * EXCEPT (a)", {false, true, true}}};

std::string Text(const std::optional<int>& value) {
  return value ? std::to_string(*value) : "NULL";
}

// The rules as the manual states them: replay each key's whole history in sequence order. It
// shares nothing with the engine, which never sees that history.
Lines Model(std::vector<Event> events, const Mode& mode) {
  std::ranges::sort(events, {}, [](const Event& e) { return std::pair(e.sequence, !e.is_delete); });
  std::map<int, Event> table;
  for (const Event& event : events) {
    if (event.is_delete) {
      table.erase(event.key);
      continue;
    }
    Event& row = table[event.key];
    for (size_t i = 0; i < row.leaves.size(); ++i) {
      if (event.leaves[i] || !mode.ignores_null[std::min<size_t>(i, 2)])
        row.leaves[i] = event.leaves[i];
    }
    row.has_struct = mode.ignores_null[2] ? row.leaves[2] || row.leaves[3] : event.has_struct;
  }
  Lines rows;
  for (const auto& [key, row] : table) {
    rows.push_back(Format("{} | {} | {} | {} | {} | {}", key, Text(row.leaves[0]),
                          Text(row.leaves[1]), row.has_struct, Text(row.leaves[2]),
                          Text(row.leaves[3])));
  }
  return rows;
}

std::string ToJson(const Event& event) {
  const auto members = [&](size_t first, std::array<const char*, 2> names) {
    Lines parts;
    for (size_t i = 0; i < names.size(); ++i) {
      const std::optional<int>& value = event.leaves[first + i];
      if (value || event.spells_nulls)
        parts.push_back(Format(R"("{}":{})", names[i], Lower(Text(value))));
    }
    return parts;
  };
  Lines parts = members(0, {"a", "b"});
  if (event.has_struct) parts.push_back(R"("s":{)" + Join(members(2, {"x", "y"}), ",") + "}");
  parts.push_back(Format(R"("id":{},"lsn":{},"op":"{}")", event.key, event.sequence,
                         event.is_delete ? "D" : "U"));
  return "{" + Join(parts, ",") + "}\n";
}

int Below(int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); }

// A key's upserts have distinct sequences; its deletes may share theirs with anything.
std::vector<Event> AnyEvents(bool allow_empty_structs) {
  std::vector<Event> events;
  std::set<std::pair<int, int>> upserts;
  for (int count = 1 + Below(30); count > 0; --count) {
    // The sequences cross zero and a byte boundary, where their encoding changes.
    Event event{Below(4), Below(12) * 50 - 200, Below(5) == 0};
    if (!event.is_delete && !upserts.emplace(event.key, event.sequence).second) continue;
    for (std::optional<int>& leaf : event.leaves) {
      if (Below(2) == 1) leaf = Below(3);
    }
    event.has_struct = event.leaves[2] || event.leaves[3] || (allow_empty_structs && Below(2) == 1);
    event.spells_nulls = Below(2) == 1;
    events.push_back(event);
  }
  return events;
}

std::vector<std::string> AnyDelivery(const std::vector<Event>& events) {
  std::vector<Lines> batches(1 + Below(6));
  for (const Event& event : events) {
    for (int copies = 1 + Below(2) * Below(3); copies > 0; --copies) {
      Lines& batch = batches[Below(static_cast<int>(batches.size()))];
      batch.insert(batch.begin() + Below(static_cast<int>(batch.size()) + 1), ToJson(event));
    }
  }
  Lines files;
  for (const Lines& batch : batches) {
    if (!batch.empty()) files.push_back(Join(batch, ""));
  }
  return files;
}

Result Apply(Workspace& workspace, const std::string& events, const Mode& mode) {
  WriteFile("events.jsonl", events);
  return workspace.Run(
      Format("AUTO CDC INTO t FROM 'events.jsonl' KEYS (id) {} APPLY AS DELETE WHEN op = 'D' "
             "SEQUENCE BY lsn COLUMNS * EXCEPT (op, lsn)",
             mode.clause));
}

// Columns that no event has given a type yet read as null.
Lines Contents(Workspace& workspace, const std::string& table) {
  return workspace.Rows(Format(
      "SELECT id, a, b, s IS NOT NULL, s.x, s.y FROM (FROM {} UNION ALL BY NAME SELECT 0 AS id, "
      "0 AS a, 0 AS b, {{x: 0, y: 0}} AS s WHERE false) ORDER BY id",
      table));
}

void Check(Workspace& workspace, const Mode& mode, bool declared) {
  workspace.Run("DROP TABLE IF EXISTS t PURGE");
  if (declared) workspace.Run("CREATE TABLE t (id INT, a INT, b INT, s STRUCT<x: INT, y: INT>)");
  const std::vector<Event> events = AnyEvents(declared);
  const Lines delivery = AnyDelivery(events);
  RC_LOG() << mode.clause << "\n" << Join(delivery, "--\n");
  for (const std::string& batch : delivery)
    RC_ASSERT(Apply(workspace, batch, mode).counts().at("ties") == 0);
  const Lines expected = Model(events, mode);
  RC_ASSERT(Contents(workspace, "t") == expected);

  const auto again = Apply(workspace, Join(delivery, ""), mode).counts();
  RC_ASSERT(!again.contains("version"));
  RC_ASSERT(again.at("stale") == again.at("events"));

  workspace.Run("CREATE OR REPLACE TABLE copy (PRIMARY KEY (id)) AS FROM t LIMIT 0");
  workspace.Run(
      "INSERT INTO copy WITH ('mode' = 'merge-on-read', 'change_type_column' = '_change_type') "
      "SELECT *, _change_type, _change_ordinal FROM CHANGES(t)");
  RC_ASSERT(Contents(workspace, "copy") == expected);
  // The feed's additions, less its removals, are the table.
  RC_ASSERT(
      Contents(workspace,
               "(FROM CHANGES(t) WHERE regexp_matches(_change_type, 'insert|after|post', 'i') "
               "EXCEPT ALL "
               "FROM CHANGES(t) WHERE regexp_matches(_change_type, 'delete|before|pre', 'i'))") ==
      expected);
}

using CdcProperty = OnBothFormats;
INSTANTIATE_TEST_SUITE_P(Both, CdcProperty, testing::ValuesIn(kFormats), FormatName);

TEST_P(CdcProperty, AnyDeliveryIntoADeclaredTableGivesTheModelsRows) {
  Workspace workspace({}, GetParam());
  EXPECT_TRUE(rc::check([&] { Check(workspace, kModes[Below(4)], true); }));
}

TEST_P(CdcProperty, AnyDeliveryIntoATableThatGrowsItsColumnsGivesTheModelsRows) {
  Workspace workspace({}, GetParam());
  EXPECT_TRUE(rc::check([&] { Check(workspace, kModes[Below(2)], false); }));
}

}  // namespace
}  // namespace tarn::test
