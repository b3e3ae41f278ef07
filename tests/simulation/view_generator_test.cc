// Makes random views, changes their tables at random, and checks that each view equals its query
// after every refresh. TARN_VIEW_SEEDS sets the number of seeds.

#include <iostream>

#include "base/text.h"
#include "simulation/dice.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

// Every table and every generated query has these columns, so that queries can be nested freely.
// The floats are halves and special values, whose sums do not depend on their order.
constexpr const char* kColumns = "id, k, s, f, d";
constexpr std::array kTables = {"a", "b", "c"};

class QueryMaker {
 public:
  QueryMaker(Dice& dice, const Lines& relations) : dice_(dice), relations_(relations) {}

  std::string Query(int depth) {
    if (depth == 0) return Format("SELECT {} FROM {}", kColumns, dice_.Pick(relations_));
    const std::string input = Query(depth - 1);
    switch (dice_.Below(12)) {
      case 0:
        return Format("SELECT id, k % 3 AS k, upper(s) AS s, f, d FROM ({}) WHERE {}", input,
                      Condition());
      case 1:
        return dice_.OneIn(2)
                   ? Format("SELECT id, unnest([k, id % 4]) AS k, s, f, d FROM ({})", input)
                   : Format("SELECT id, u AS k, s, f, d FROM ({}), unnest(range(k)) r(u)", input);
      case 2:
        return Format("({}) UNION {} ({})", input, dice_.OneIn(4) ? "" : "ALL", Other(depth));
      case 3:
      case 4:
        return Joined(input, Other(depth));
      case 5:
        return Matched(input, Other(depth));
      case 6:
      case 7:
      case 8:
        return Aggregated(input, dice_.OneIn(2));
      case 9:
        return Windowed(input);
      case 10:
        return Format("SELECT DISTINCT id % 2 AS id, k, s, f, 1.00::DECIMAL(18, 2) AS d FROM ({})",
                      input);
      default:
        return Format("WITH w{0} AS ({1}) {2}", depth, input,
                      Joined(Format("FROM w{}", depth), Format("FROM w{} WHERE k > 2", depth)));
    }
  }

  // Counts and sums over filters, inner joins and unions, which can be merged.
  std::string Summary() {
    std::string rows = Query(0);
    for (int steps = dice_.Below(3); steps > 0; --steps) {
      rows = dice_.OneIn(3) ? Format("{} UNION ALL FROM ({}) WHERE {}", Query(0), rows, Condition())
                            : Joined(rows, Query(0), "INNER");
    }
    return Aggregated(rows, true);
  }

 private:
  std::string Other(int depth) { return Query(dice_.Below(depth)); }

  const char* Condition() {
    return dice_.Pick(std::array{"k > 1", "s <> 'x'", "f IS NOT NULL", "d < 5 OR k IS NULL",
                                 "id % 3 <> 0", "k NOT IN (1, 2)"});
  }

  const char* JoinCondition() {
    return dice_.Pick(std::array{"l.k = r.k", "l.k = r.id", "l.s = r.s AND l.k = r.k",
                                 "l.id = r.id AND l.d < r.d", "l.k IS NOT DISTINCT FROM r.id",
                                 "l.f = r.f AND l.k + 1 = r.k", "l.id = r.id AND r.k > 1"});
  }

  std::string Joined(const std::string& left, const std::string& right,
                     const char* type = nullptr) {
    if (type == nullptr) type = dice_.Pick(std::array{"INNER", "INNER", "LEFT", "RIGHT", "FULL"});
    return Format(R"(SELECT coalesce(l.id, r.id) AS id, r.k, l.s, r.f, coalesce(r.d, l.d) AS d
                     FROM ({}) l {} JOIN ({}) r ON {})",
                  left, type, right, JoinCondition());
  }

  std::string Matched(const std::string& left, const std::string& right) {
    const std::string on = JoinCondition();
    return Format("SELECT l.* FROM ({}) l {}", left,
                  dice_.Pick(std::array{
                      Format("SEMI JOIN ({}) r ON {}", right, on),
                      Format("ANTI JOIN ({}) r ON {}", right, on),
                      Format("WHERE EXISTS (FROM ({}) r WHERE {})", right, on),
                      Format("WHERE l.k = 0 OR NOT EXISTS (FROM ({}) r WHERE {})", right, on),
                      Format("WHERE l.k IN (SELECT id FROM ({}))", right),
                      Format("WHERE l.id {} (SELECT max(k) FROM ({}) GROUP BY s)",
                             dice_.Pick(std::array{"IN", "NOT IN"}), right)}));
  }

  std::string Aggregated(const std::string& input, bool is_exact) {
    const int groups = dice_.OneIn(8) && is_exact ? 0 : 1 + dice_.Below(is_exact ? 3 : 7);
    const auto group_or = [&](int bit, const char* column, const char* exact, const char* other) {
      return (groups & bit) != 0 ? column : is_exact ? exact : other;
    };
    Lines keys;
    for (const auto& [bit, column] : {std::pair(1, "k"), {2, "s"}, {4, "f"}}) {
      if ((groups & bit) != 0) keys.emplace_back(column);
    }
    return Format(
        "SELECT {} AS id, ({})::BIGINT AS k, {} AS s, {} AS f, ({} % 99)::DECIMAL(18, 2) AS d "
        "FROM ({}) t {} {}",
        is_exact ? dice_.Pick(std::array{"count(*)", "count(d)", "count(*) FILTER (WHERE t.k > 1)"})
                 : dice_.Pick(std::array{"count(DISTINCT d)", "max(id)"}),
        group_or(1, "t.k", "sum(t.k) FILTER (WHERE d > 1) % 5", "min(t.k)"),
        group_or(2, "t.s", "count(t.s)::VARCHAR", "max(t.s)"),
        group_or(4, "t.f", "floor(avg(id) * 2) / 2", "sum(t.f)"), "sum(d)", input,
        keys.empty() ? "" : "GROUP BY t." + Join(keys, ", t."),
        !keys.empty() && dice_.OneIn(4) ? "HAVING count(*) > 1" : "");
  }

  std::string Windowed(const std::string& input) {
    const char* partition = dice_.Pick(std::array{"k", "s", "k, f"});
    if (dice_.OneIn(2)) {
      return Format("FROM ({}) QUALIFY row_number() OVER (PARTITION BY {} ORDER BY {}) <= 2", input,
                    partition, kColumns);
    }
    return Format(R"(SELECT rank() OVER (PARTITION BY {1} ORDER BY id) AS id, k, s, f,
                            max(d) OVER (PARTITION BY {1}, id % 2) AS d FROM ({0}))",
                  input, partition);
  }

  Dice& dice_;
  const Lines& relations_;
};

// Some tables and views, and the random statements that change them.
class ViewWorld {
 public:
  ViewWorld(int seed, std::string format)
      : dice_(seed), format_(std::move(format)), workspace_({.threads = 2}, format_) {
    for (const char* table : kTables) {
      Run(Format(
          "CREATE TABLE {} (id BIGINT {}, k BIGINT, s STRING, f DOUBLE, d DECIMAL(18, 2)) {}",
          table, dice_.OneIn(3) ? "" : "PRIMARY KEY", Clauses()));
      if (!dice_.OneIn(8)) Insert(table, 12);
      relations_.emplace_back(table);
    }
    while (queries_.size() < 5) {
      const std::string name = Format("v{}", queries_.size());
      QueryMaker maker(dice_, relations_);
      queries_.push_back(dice_.OneIn(5) ? maker.Summary() : maker.Query(1 + dice_.Below(3)));
      Run(Format("CREATE MATERIALIZED VIEW {} {} AS {}", name, Clauses(), queries_.back()));
      if (dice_.OneIn(2)) relations_.push_back(name);
    }
  }

  void ChangeAndCheck() {
    for (int count = 1 + dice_.Below(4); count > 0; --count) Change();
    for (size_t i = 0; i < queries_.size(); ++i) {
      if (dice_.OneIn(12)) Run(Format("OPTIMIZE v{}", i));
      if (dice_.OneIn(60)) Run(Format("UPDATE v{} SET s = 'edited' WHERE k = 1", i));
      Run(Format("REFRESH MATERIALIZED VIEW v{}", i));
      ASSERT_EQ(RowsOf(Format("FROM v{}", i)), RowsOf(queries_[i])) << Join(script_, ";\n");
    }
  }

  // Counts the refreshes after each view's first, by their method.
  void CountRefreshes(std::map<std::string, int>& counts) {
    for (const std::string& method : workspace_.Rows("SELECT refresh FROM tarn_flow_runs() QUALIFY "
                                                     "row_number() OVER (PARTITION BY flow) > 1"))
      ++counts[method];
    // Such a refresh is still right, but would hide a bug.
    EXPECT_THAT(workspace_.Rows(R"(SELECT flow, refresh_reason FROM tarn_flow_runs()
                                   WHERE refresh_reason LIKE '%failed%')"),
                testing::IsEmpty())
        << Join(script_, ";\n");
  }

 private:
  void Run(const std::string& sql) {
    script_.push_back(sql);
    ASSERT_EQ(ErrorOf([&] { workspace_.Run(sql); }), "no error") << Join(script_, ";\n");
  }

  // A group may show -0.0 or 0.0, and a NaN may have either sign.
  Lines RowsOf(const std::string& query) {
    return workspace_.Rows(
        Format("SELECT * REPLACE (if(isnan(f), 'nan', if(f = 0, '0', f::VARCHAR)) AS f) FROM ({}) "
               "ORDER BY ALL",
               query));
  }

  std::string Clauses() {
    const bool is_delta = format_ == "delta";
    return dice_.Pick(std::array{"", "", "", "", "", "PARTITIONED BY (k)",
                                 is_delta ? "TBLPROPERTIES ('delta.enableRowTracking' = 'true')"
                                          : "TBLPROPERTIES ('format-version' = '2')",
                                 is_delta
                                     ? "TBLPROPERTIES ('delta.enableDeletionVectors' = 'false')"
                                     : "TBLPROPERTIES ('write.merge.mode' = 'copy-on-write', "
                                       "'write.update.mode' = 'copy-on-write')"});
  }

  std::string ValueOf(char column) {
    if (dice_.OneIn(7)) return "NULL";
    if (column == 'k') return std::to_string(dice_.Below(6));
    if (column == 's') return dice_.Pick(std::array{"'x'", "'X'", "'y'", "'a rather longer text'"});
    if (column == 'd') return Format("{}.25", dice_.Below(9) - 2);
    return Format("'{}'::DOUBLE",
                  dice_.Pick(std::array{"0", "-0", "0.5", "-1.5", "2", "NaN", "inf"}));
  }

  // A primary key is not enforced, so ids may repeat.
  void Insert(const std::string& table, int count) {
    Lines rows;
    while (std::ssize(rows) < count) {
      Lines values = {std::to_string(dice_.Below(14))};
      for (const char column : {'k', 's', 'f', 'd'}) values.push_back(ValueOf(column));
      rows.push_back("(" + Join(values, ", ") + ")");
    }
    Run(Format("INSERT INTO {} ({}) VALUES {}", table, kColumns, Join(rows, ", ")));
  }

  void Change() {
    const std::string table = dice_.Pick(kTables);
    const std::string where =
        Format("{} = {}", dice_.Pick(std::array{"id", "id % 5", "k"}), dice_.Fork().Below(6));
    const char column = dice_.Pick(std::array{'k', 's', 'f', 'd'});
    if (dice_.OneIn(20)) return Run(Format("UPDATE {} SET id = id + 1 WHERE {}", table, where));
    const int kind = dice_.Below(50);
    if (kind < 16) return Insert(table, 1 + dice_.Below(4));
    if (kind < 30)
      return Run(Format("UPDATE {} SET {} = {} WHERE {}", table, column, ValueOf(column), where));
    if (kind < 39) return Run(Format("DELETE FROM {} WHERE {}", table, where));
    if (kind < 45) return Run("OPTIMIZE " + table);
    if (kind == 45) return Run("DELETE FROM " + table);
    if (kind == 46)
      return Run(Format("ALTER TABLE {} ADD COLUMN extra{} INT", table, script_.size()));
    if (kind == 47)
      return Run(Format("CREATE OR REPLACE TABLE {0} AS FROM {0} WHERE k > 0", table));
    if (kind == 48) return Run(Format("VACUUM {} RETAIN 0 HOURS", table));
    const Lines versions = workspace_.Rows(Format("DESCRIBE HISTORY {}", table));
    if (!versions.empty())
      Run(Format("RESTORE TABLE {} TO VERSION AS OF {}", table,
                 Split(dice_.Pick(versions), ' ')[0]));
  }

  Dice dice_;
  std::string format_;
  Workspace workspace_;
  Lines relations_;
  Lines queries_;
  Lines script_;
};

class RandomViews : public OnBothFormats {};

TEST_P(RandomViews, EqualTheirQueriesAfterEveryRefresh) {
  const char* given = std::getenv("TARN_VIEW_SEEDS");
  const int seeds = given != nullptr ? std::stoi(given) : 24;
  std::map<std::string, int> counts;
  for (int seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(Format("seed {}", seed));
    ViewWorld world(2 * seed + (GetParam() == std::string("delta") ? 1 : 0), GetParam());
    for (int round = 0; round < 8 && !HasFailure(); ++round) world.ChangeAndCheck();
    world.CountRefreshes(counts);
  }
  const int all = counts["merge"] + counts["replace"] + counts["full"];
  std::cout << Format("Of {} refreshes, {} merged, {} replaced by key and {} were full.\n", all,
                      counts["merge"], counts["replace"], counts["full"]);
  EXPECT_GT(counts["merge"], all / 20);
  EXPECT_GT(counts["merge"] + counts["replace"], all / 2);
}

INSTANTIATE_TEST_SUITE_P(Formats, RandomViews, testing::ValuesIn(kFormats), FormatName);

}  // namespace
}  // namespace tarn::test
