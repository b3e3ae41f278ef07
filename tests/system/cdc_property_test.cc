// Property tests that the order, batching and repetition of events do not change AUTO CDC's result.

#include <rapidcheck.h>

#include <array>

#include "base/text.h"
#include "support/cache_damage.h"
#include "support/generators.h"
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
  bool spells_nulls = false;  // whether null fields are written as null, rather than omitted
  bool is_truncate = false;
  std::array<bool, 3> is_listed{};
};

struct Mode {
  const char* clause;
  std::array<bool, 3> ignores_null;  // of a, b and s
  bool has_lists = false;
};

constexpr Mode kModes[] = {{"", {false, false, false}},
                           {"IGNORE NULL UPDATES", {true, true, true}},
                           {"COLUMNS TO UPDATE sent", {}, true},
                           {"IGNORE NULL UPDATES ON a", {true, false, false}},
                           {"IGNORE NULL UPDATES ON * EXCEPT (a)", {false, true, true}}};

std::string Text(const std::optional<int>& value) {
  return value ? std::to_string(*value) : "NULL";
}

// The rules as the manual states them: replay each key's whole history in sequence order. The model
// shares no code with the engine, which never sees the whole history.
Lines Model(std::vector<Event> events, const Mode& mode) {
  std::ranges::sort(events, {}, [](const Event& e) { return std::pair(e.sequence, !e.is_delete); });
  std::map<int, Event> table;
  for (const Event& event : events) {
    if (event.is_truncate) table.clear();
    if (event.is_delete) {
      table.erase(event.key);
      continue;
    }
    Event& row = table[event.key];
    for (size_t i = 0; i < row.leaves.size(); ++i) {
      const size_t column = std::min<size_t>(i, 2);
      if (mode.has_lists ? event.is_listed[column] : event.leaves[i] || !mode.ignores_null[column])
        row.leaves[i] = event.leaves[i];
    }
    if (!mode.has_lists || event.is_listed[2])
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

// Type 2 shows at every sequence what type 1 would hold, in the fewest versions.
Lines HistoryModel(const std::vector<Event>& events, const Mode& mode, bool tracks_all) {
  struct Version {
    std::string row;
    int start;
    std::optional<int> end;
  };
  const auto tracked = [&](const std::string& row) {
    return tracks_all ? row : Split(row, '|')[1];
  };
  std::map<char, std::vector<Version>> histories;
  std::set<int> sequences;
  for (const Event& event : events) sequences.insert(event.sequence);
  for (const int now : sequences) {
    std::vector<Event> so_far = events;
    std::erase_if(so_far, [&](const Event& event) { return event.sequence > now; });
    for (auto& [key, versions] : histories) versions.back().end = versions.back().end.value_or(now);
    for (const std::string& row : Model(so_far, mode)) {
      std::vector<Version>& versions = histories[row[0]];
      if (versions.empty() || versions.back().end != now ||
          tracked(versions.back().row) != tracked(row))
        versions.push_back({row, now});
      versions.back() = {row, versions.back().start};
    }
  }
  Lines rows;
  for (const auto& [key, versions] : histories) {
    for (const Version& version : versions)
      rows.push_back(Format("{} | {} | {}", version.row, version.start, Text(version.end)));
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
  Lines listed;
  for (size_t i = 0; i < event.is_listed.size(); ++i) {
    if (event.is_listed[i]) listed.push_back(Format("\"{}\"", "abs"[i]));
  }
  parts.push_back(Format(R"("id":{},"lsn":{},"op":"{}","sent":[{}])", event.key, event.sequence,
                         event.is_truncate ? "T"
                         : event.is_delete ? "D"
                                           : "U",
                         Join(listed, ",")));
  return "{" + Join(parts, ",") + "}\n";
}

// Random events. A key's upserts have distinct sequences, but a delete may tie with any event.
std::vector<Event> AnyEvents(bool allow_empty_structs, bool allow_truncates) {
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
    event.is_truncate = allow_truncates && event.is_delete && Below(6) == 0;
    // List only columns that the event carries: a table that is still growing may lack the others.
    event.is_listed = {Below(2) == 1 && (event.leaves[0] || event.spells_nulls),
                       Below(2) == 1 && (event.leaves[1] || event.spells_nulls),
                       Below(2) == 1 && (event.has_struct || allow_empty_structs)};
    events.push_back(event);
  }
  return events;
}

// Counts the upserts that share their key and sequence with a delete. No other tie is generated.
int64_t TiedUpserts(const std::vector<Event>& events) {
  return std::ranges::count_if(events, [&](const Event& upsert) {
    return !upsert.is_delete && std::ranges::any_of(events, [&](const Event& other) {
      return other.is_delete && !other.is_truncate && other.key == upsert.key &&
             other.sequence == upsert.sequence;
    });
  });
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

Result Apply(Workspace& workspace, const std::string& events, const Mode& mode,
             const char* more = "APPLY AS TRUNCATE WHEN op = 'T'") {
  // Most batches find the local cache as the last batch left it, and the rest find it gone or
  // broken.
  if (Below(4) == 0) DamageCache(static_cast<CacheDamage>(Below(kCacheDamages)), Below(100));
  WriteFile("events.jsonl", events);
  return workspace.Run(
      Format("AUTO CDC INTO t FROM 'events.jsonl' KEYS (id) {} APPLY AS DELETE WHEN op = 'D' {} "
             "SEQUENCE BY lsn COLUMNS * EXCEPT (op, lsn, sent)",
             mode.clause, more));
}

// Columns that no event has given a type yet read as null.
Lines Contents(Workspace& workspace, const std::string& table, const char* more = "") {
  return workspace.Rows(
      Format("SELECT id, a, b, s IS NOT NULL, s.x, s.y{0} FROM (FROM {1} UNION ALL BY NAME SELECT "
             "0 AS id, "
             "0 AS a, 0 AS b, {{x: 0, y: 0}} AS s WHERE false) ORDER BY id{0}",
             more, table));
}

void Reset(Workspace& workspace, bool declared) {
  workspace.Run("DROP TABLE IF EXISTS t PURGE");
  if (declared) workspace.Run("CREATE TABLE t (id INT, a INT, b INT, s STRUCT<x: INT, y: INT>)");
}

void CheckHistory(Workspace& workspace, const Mode& mode, bool declared) {
  Reset(workspace, declared);
  const bool tracks_all = !declared || Below(2) == 0;
  const char* type =
      tracks_all ? "STORED AS SCD TYPE 2" : "STORED AS SCD TYPE 2 TRACK HISTORY ON a";
  const std::vector<Event> events = AnyEvents(declared, false);
  const Lines delivery = AnyDelivery(events);
  RC_LOG() << mode.clause << " " << type << "\n" << Join(delivery, "--\n");
  for (const std::string& batch : delivery)
    RC_ASSERT(Apply(workspace, batch, mode, type).counts().at("ties") <= TiedUpserts(events));
  RC_ASSERT(Contents(workspace, "t", ", __START_AT, __END_AT") ==
            HistoryModel(events, mode, tracks_all));
  RC_ASSERT(Contents(workspace, "t WHERE __END_AT IS NULL") == Model(events, mode));
  const auto again = Apply(workspace, Join(delivery, ""), mode, type).counts();
  RC_ASSERT(!again.contains("version"));
  RC_ASSERT(again.at("stale") == again.at("events"));
}

void Check(Workspace& workspace, const Mode& mode, bool declared) {
  Reset(workspace, declared);
  const std::vector<Event> events = AnyEvents(declared, true);
  const Lines delivery = AnyDelivery(events);
  RC_LOG() << mode.clause << "\n" << Join(delivery, "--\n");
  for (const std::string& batch : delivery)
    RC_ASSERT(Apply(workspace, batch, mode).counts().at("ties") <= TiedUpserts(events));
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
  EXPECT_TRUE(rc::check([&] { Check(workspace, kModes[Below(5)], true); }));
}

TEST_P(CdcProperty, AnyDeliveryGivesTheModelsHistoryWhoseOpenRowsAreType1s) {
  Workspace workspace({}, GetParam());
  EXPECT_TRUE(rc::check([&] {
    const bool declared = Below(3) > 0;
    CheckHistory(workspace, kModes[Below(declared ? 5 : 3)], declared);
  }));
}

TEST_P(CdcProperty, AnyDeliveryIntoATableThatGrowsItsColumnsGivesTheModelsRows) {
  Workspace workspace({}, GetParam());
  EXPECT_TRUE(rc::check([&] { Check(workspace, kModes[Below(3)], false); }));
}

}  // namespace
}  // namespace tarn::test
