// Tests each kind of write, alone and in a transaction, against each kind of concurrent commit. The
// table must end as if the two had run in turn, and must keep working.

#include "base/text.h"
#include "io/storage/routed_store.h"
#include "support/memory_store.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::AnyOf;
using testing::StartsWith;

// Files in memory, with a hook that runs once, just before a chosen file is written.
class OvertakingStore final : public storage::RoutedStore {
 public:
  std::function<bool(const std::string& path)> is_trigger;
  std::function<void()> overtake;
  const std::shared_ptr<MemoryStore> files = std::make_shared<MemoryStore>();

 private:
  ObjectStore& StoreForRead(const std::string&) override { return *files; }
  ObjectStore& StoreForWrite(const std::string& path) override {
    if (overtake && is_trigger(path)) std::exchange(overtake, nullptr)();
    return *files;
  }
};

// Whether AUTO CDC maintains a table, and as which SCD type, decides which statements may run on
// it.
enum Keeper : uint8_t { kNone = 1, kType1 = 2, kType2 = 4, kAny = 7 };

struct Statement {
  const char* name;
  int keepers;
  const char* sql;  // @ is the table, and # a number that tells the two writers' values apart
  bool fits_transaction = true;
};

// Key 9 is new, so two writers that miss each other's commits would duplicate it.
constexpr Statement kWrites[] = {
    {"insert", kNone | kType1, "INSERT INTO @ (id, v) VALUES (2#, #)"},
    {"insert_missing", kNone | kType1,
     "INSERT INTO @ (id, v) SELECT 9, # WHERE NOT EXISTS (FROM @ WHERE id = 9)"},
    {"update", kNone | kType1, "UPDATE @ SET v = v * 10 + # WHERE id IN (1, 9)"},
    {"delete", kAny, "DELETE FROM @ WHERE id IN (1, 9)"},
    {"merge", kNone | kType1,
     "MERGE INTO @ t USING (SELECT 9 AS id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = v + "
     "1 "
     "WHEN NOT MATCHED THEN INSERT (id, v) VALUES (9, #)"},
    {"overwrite", kNone | kType1, "INSERT OVERWRITE @ (id, v) VALUES (3#, #)"},
    {"truncate", kAny, "TRUNCATE @"},
    {"mirror", kNone,
     "INSERT INTO @ WITH ('mode' = 'merge-on-read', 'equality_columns' = ['id']) BY NAME "
     "SELECT 9 AS id, # AS v"},
    {"auto_cdc", kType1,
     "AUTO CDC INTO @ FROM (VALUES (9, #), (2, #)) e(id, v) KEYS (id) SEQUENCE BY 1#"},
    {"type_2", kType2,
     "AUTO CDC INTO @ FROM (VALUES (9, #), (2, #)) e(id, v) KEYS (id) SEQUENCE BY 1# "
     "STORED AS SCD TYPE 2"},
    {"optimize", kAny, "OPTIMIZE @", false},
    {"reorg", kAny, "REORG TABLE @ APPLY (PURGE)", false},
    {"restore", kAny, "RESTORE TABLE @ TO VERSION AS OF 1", false},
    {"alter", kAny, "ALTER TABLE @ ADD COLUMN c# INT", false},
};

// These statements run only as the rival, never as the write under test.
constexpr Statement kOtherRivals[] = {
    {"vacuum", kAny, "VACUUM @ RETAIN 0 HOURS"},
    {"replace", kAny, "CREATE OR REPLACE TABLE @ (id INT, v INT)"},
    {"purge", kAny,
     "DROP TABLE @ PURGE; CREATE TABLE @ AS SELECT 5 AS id, 5 AS v; INSERT INTO @ VALUES (6, 6); "
     "INSERT INTO @ VALUES (7, 7)"},
    {"branch", kAny, "INSERT INTO @.branch_b (id, v) VALUES (9, #)"},
};

std::string Substitute(std::string_view sql, const std::string& table, char number) {
  std::string text;
  for (const char c : sql) text += c == '@' ? table : std::string(1, c == '#' ? number : c);
  return text;
}

class Rivals : public testing::TestWithParam<std::tuple<const char*, Statement>> {
 protected:
  enum class RacePoint : uint8_t { kFirstFile, kCommit, kBeforeTransactionEnds };

  Rivals() { rival_.Execute(Format("SET default_table_format = '{}'", std::get<0>(GetParam()))); }

  static bool IsDelta() { return std::get<0>(GetParam()) == std::string("delta"); }
  static const Statement& write() { return std::get<1>(GetParam()); }

  static std::string Fill(Keeper keeper, const char* rows, int sequence) {
    if (keeper == kNone) return Format("INSERT INTO @ (id, v) VALUES {}", rows);
    return Format(
        "AUTO CDC INTO @ FROM (VALUES {}) e(id, v) KEYS (id) SEQUENCE BY {} "
        "STORED AS SCD TYPE {}",
        rows, sequence, keeper == kType1 ? 1 : 2);
  }

  std::string NewTable(Keeper keeper) {
    const std::string table = Format("t{}", ++tables_);
    workspace_.RunScript(Substitute(
        Format("CREATE TABLE @ (id INT, v INT); {}; {}; {}", Fill(keeper, "(1, 1), (2, 2)", 1),
               Fill(keeper, "(3, 3)", 2), IsDelta() ? "" : "ALTER TABLE @ CREATE BRANCH b"),
        table, '0'));
    return table;
  }

  void RunRival(const Statement& rival, const std::string& table) {
    rival_.ExecuteScript(Substitute(rival.sql, table, '2'), [](Result&) {});
  }

  std::string RunWrite(const std::string& table) {
    return ErrorOf([&] { workspace_.Run(Substitute(write().sql, table, '1')); });
  }

  // The table's rows after one more write, which shows whether the CDC state still matches the
  // table. That write's key 1 is stale only if the key has a tombstone.
  Lines Ending(Keeper keeper, const std::string& table) {
    workspace_.Run(Substitute(Fill(keeper, "(8, 8), (1, 1)", 1), table, '0'));
    return workspace_.Rows(Format("SELECT r::STRING FROM (FROM {}) r ORDER BY ALL", table));
  }

  // Lets `rival` commit at the given point of the write, and returns the write's error.
  std::string Race(const Statement& rival, const std::string& table, RacePoint point) {
    const auto overtake = [&] { RunRival(rival, table); };
    if (point == RacePoint::kBeforeTransactionEnds) {
      workspace_.Run("BEGIN");
      EXPECT_EQ(RunWrite(table), "no error");
      overtake();
      return ErrorOf([&] { workspace_.Run("COMMIT"); });
    }
    store_->is_trigger = [&](const std::string& path) {
      return point == RacePoint::kFirstFile || path.ends_with(".metadata.json") ||
             path.find("/_delta_log/") != std::string::npos;
    };
    store_->overtake = overtake;
    const std::string error = RunWrite(table);
    // A write that had nothing to do was not overtaken.
    if (std::exchange(store_->overtake, nullptr)) overtake();
    return error;
  }

  void Check(Keeper keeper, const Statement& rival) {
    const auto in_turn = [&](bool writes_first, bool writes_last) {
      const std::string table = NewTable(keeper);
      if (writes_first) RunWrite(table);
      RunRival(rival, table);
      const std::string error = writes_last ? RunWrite(table) : "no error";
      return std::pair(error.substr(0, 7), Ending(keeper, table));
    };
    const auto rival_first = in_turn(false, true);
    for (const RacePoint point :
         {RacePoint::kFirstFile, RacePoint::kCommit, RacePoint::kBeforeTransactionEnds}) {
      if (point == RacePoint::kBeforeTransactionEnds && !write().fits_transaction) continue;
      SCOPED_TRACE(Format("against {}, with keeper {}, at point {}", rival.name, int{keeper},
                          static_cast<int>(point)));
      const std::string table = NewTable(keeper);
      const std::string error = Race(rival, table, point);
      const auto outcome = std::pair(error.substr(0, 7), Ending(keeper, table));
      const bool lost_its_files = error.starts_with("[58P01]") || error.ends_with("is purged.");
      // A commit to another branch changes nothing that the write relies on.
      if (outcome == rival_first || rival.name == std::string("branch")) {
        EXPECT_EQ(outcome, rival_first) << error;
      } else if ((point == RacePoint::kBeforeTransactionEnds && error.starts_with("[40001]")) ||
                 (rival.name == std::string("purge") && lost_its_files)) {
        EXPECT_EQ(outcome.second, in_turn(false, false).second);
      } else {
        EXPECT_EQ(outcome, in_turn(true, false)) << error;
      }
    }
  }

  const std::shared_ptr<OvertakingStore> store_ = std::make_shared<OvertakingStore>();
  Workspace workspace_{{.threads = 1, .store = store_}, std::get<0>(GetParam())};
  Session rival_ = Database({.threads = 1, .store = store_->files}).Connect();
  int tables_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Each, Rivals,
                         testing::Combine(testing::ValuesIn(kFormats), testing::ValuesIn(kWrites)),
                         [](const auto& info) {
                           return Format("{}_{}", std::get<0>(info.param),
                                         std::get<1>(info.param).name);
                         });

TEST_P(Rivals, EndAsIfTheyTookTurns) {
  std::vector<Statement> rivals(std::begin(kWrites), std::end(kWrites));
  rivals.insert(rivals.end(), std::begin(kOtherRivals), std::end(kOtherRivals) - int{IsDelta()});
  for (const Statement& rival : rivals) {
    // The most demanding kind of table on which both can run.
    for (const Keeper keeper : {kType1, kType2, kNone}) {
      if ((keeper & write().keepers & rival.keepers) == 0) continue;
      Check(keeper, rival);
      break;
    }
  }
}

class DroppedTable : public OnBothFormats {
 protected:
  const std::shared_ptr<OvertakingStore> store_ = std::make_shared<OvertakingStore>();
  Workspace workspace_{{.threads = 1, .store = store_}, GetParam()};
  Session rival_ = Database({.threads = 1, .store = store_->files}).Connect();
};
INSTANTIATE_TEST_SUITE_P(Both, DroppedTable, testing::ValuesIn(kFormats), FormatName);

// The new table has other columns, and as many versions as the old one or fewer.
TEST_P(DroppedTable, NothingThatWasUnderWayReachesTheTableThatTakesItsName) {
  for (const char* sql : {"INSERT INTO t VALUES (3)", "TRUNCATE t",
                          "ALTER TABLE t ADD COLUMN b INT", "VACUUM t RETAIN 0 HOURS"}) {
    for (int change = 0, made = 1; change < made; ++change) {
      for (const char* more : {"", "INSERT INTO t VALUES ('y', 'y')"}) {
        SCOPED_TRACE(Format("{}, at its change {}", sql, change));
        workspace_.RunScript(R"(DROP TABLE IF EXISTS t PURGE; CREATE TABLE t TBLPROPERTIES
          ('delta.logRetentionDuration' = 'interval 0 hours', 'delta.checkpointInterval' = '2')
          AS SELECT 1 AS a; INSERT OVERWRITE t VALUES (2))");
        made = 0;
        store_->is_trigger = [&](const std::string&) { return made++ == change; };
        store_->overtake = [&] {
          // The statement may be halfway through a commit to the old table, and must get no
          // further.
          rival_.ExecuteScript(Format("DROP TABLE t PURGE; CREATE TABLE t USING {} AS "
                                      "SELECT 'x' AS s, 'x' AS b; {}",
                                      GetParam(), more),
                               [](Result&) {});
          ++made;
        };
        const std::string error = ErrorOf([&] { workspace_.Run(sql); });
        if (std::exchange(store_->overtake, nullptr)) continue;
        const Lines rows = workspace_.Rows("FROM t WHERE s = 'x' AND b = 'x'");
        // A retried statement runs on the new table.
        if (rows.empty()) EXPECT_EQ(std::string(sql), "TRUNCATE t");
        EXPECT_EQ(workspace_.Value("SELECT count(*) FROM t WHERE s IS NULL"), "0");
        EXPECT_THAT(error, AnyOf("no error", StartsWith("[42"), StartsWith("[58P01]"),
                                 StartsWith("[40003]")));
        workspace_.Run("INSERT INTO t VALUES ('z', 'z')");
      }
    }
  }
}

}  // namespace
}  // namespace tarn::test
