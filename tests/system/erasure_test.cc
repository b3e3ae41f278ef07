// Tests that the manual's recipe for erasing rows leaves their values in no file of the warehouse.

#include "base/text.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Erasure : public OnBothFormats {
 protected:
  static bool IsDelta() { return GetParam() == std::string("delta"); }

  void Erase(const std::string& table, const std::string& statement) {
    workspace_.RunScript(Format(R"({1};
      ALTER TABLE {0} SET TBLPROPERTIES ('delta.logRetentionDuration' = 'interval 0 hours');
      REORG TABLE {0} APPLY (PURGE);
      VACUUM {0} RETAIN 0 HOURS;
      ALTER TABLE {0} UNSET TBLPROPERTIES ('delta.logRetentionDuration'))",
                                table, statement));
  }

  // Compressed files are decoded too, since their bytes would hide the text.
  Lines FilesShowing(const std::string& text) {
    Lines found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator("warehouse")) {
      const std::string path = entry.path();
      std::string contents = path + (entry.is_directory() ? "" : ReadFile(path));
      if (path.ends_with(".parquet") || path.ends_with(".avro"))
        contents += workspace_.Value(Format("SELECT list(r::STRING) FROM '{}' r", path));
      if (contents.find(text) != std::string::npos) found.push_back(path);
    }
    return found;
  }

  Workspace workspace_{{}, GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Both, Erasure, testing::ValuesIn(kFormats), FormatName);

TEST_P(Erasure, LeavesNoValueOfAFlowsKey) {
  for (const int type : {1, 2}) {
    const auto apply = [&](const std::string& events) {
      workspace_.Run(
          Format("AUTO CDC INTO t{0} FROM (VALUES {1}) e(id, v, s) KEYS (id) SEQUENCE BY s "
                 "COLUMNS id, v STORED AS SCD TYPE {0}",
                 type, events));
    };
    apply("(1, 'a', 1), (2, 'secret one', 1), (3, 'z', 1)");
    apply("(2, 'secret two', 3)");
    apply("(2, 'secret late', 2)");
    EXPECT_NE(FilesShowing("secret"), Lines{});
    Erase(Format("t{}", type), Format("DELETE FROM t{} WHERE id = 2", type));
    EXPECT_EQ(FilesShowing("secret"), Lines{}) << "type " << type;
    apply("(2, 'secret two', 3)");
    EXPECT_EQ(workspace_.Rows(Format("SELECT v FROM t{} ORDER BY id", type)), (Lines{"a", "z"}));
  }
}

// The flow's state holds the row of the last delete, in case it is the first half of a key change.
TEST_P(Erasure, LeavesNoValueOfARowThatALogDeletedLast) {
  WriteFile("log.json", R"({"op": "c", "after": {"id": 1, "v": "kept"}, "source": {"lsn": 1}}
{"op": "c", "after": {"id": 2, "v": "secret"}, "source": {"lsn": 2}}
{"op": "d", "before": {"id": 2}, "source": {"lsn": 3}})");
  workspace_.Run("AUTO CDC INTO t FROM 'log.json' WITH ('format' = 'debezium') KEYS (id)");
  EXPECT_NE(FilesShowing("secret"), Lines{});
  Erase("t", "DELETE FROM t WHERE id = 2");
  EXPECT_EQ(FilesShowing("secret"), Lines{});
}

// A delete that removes whole files leaves REORG nothing to rewrite.
TEST_P(Erasure, LeavesNoneInPartitionValuesBoundsOrChangeFiles) {
  const Lines variants =
      IsDelta()
          ? Lines{"'delta.checkpointInterval' = '1', 'delta.enableChangeDataFeed' = 'true'",
                  "'delta.enableDeletionVectors' = 'false', 'delta.enableChangeDataFeed' = 'true'"}
          : Lines{"'format-version' = '2'", "'write.delete.mode' = 'copy-on-write'"};
  for (const std::string& properties : variants) {
    for (const char* rows : {"p = 'secret p'", "v LIKE 'secret%'"}) {
      workspace_.RunScript(Format(R"(
        CREATE TABLE t (p STRING, v STRING) PARTITIONED BY (p) TBLPROPERTIES ({});
        INSERT INTO t VALUES ('secret p', 'secret v'), ('kept', 'a'), ('kept', 'b');
        INSERT INTO t SELECT 'kept', 'secret w' WHERE {})",
                                  properties, rows[0] == 'v'));
      Erase("t", Format("DELETE FROM t WHERE {}", rows));
      EXPECT_EQ(FilesShowing("secret"), Lines{}) << properties << ", " << rows;
      EXPECT_EQ(workspace_.Rows("FROM t ORDER BY v"), (Lines{"kept | a", "kept | b"}));
      workspace_.Run("DROP TABLE t PURGE");
    }
  }
}

TEST_P(Erasure, LeavesNoneOfADroppedColumn) {
  workspace_.Run(R"(CREATE TABLE t TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS
    SELECT 1 AS id, 'secret a' AS a, {kept: 2, b: 'secret b'} AS s, [{c: 3}] AS l, MAP {1: 2} AS m,
      parse_json('{}') AS v)");
  Erase("t", "ALTER TABLE t DROP COLUMN a");
  EXPECT_EQ(FilesShowing("secret a"), Lines{});
  Erase("t", "ALTER TABLE t DROP COLUMN s.b");
  EXPECT_EQ(FilesShowing("secret"), Lines{});
  EXPECT_THAT(workspace_.Run("REORG t APPLY (PURGE)").summary(), HasSubstr("Rewrote 0 files"));
}

TEST_P(Erasure, LeavesNoneInTheErrorOfARun) {
  WriteFile("in/1.csv", "id,v\n1,secret\n");
  WriteFile("p.sql", Format(R"(CREATE STREAMING TABLE t USING {} AS FROM STREAM('in');
    CREATE MATERIALIZED VIEW numbers AS SELECT v::INT AS n FROM t)",
                            GetParam()));
  EXPECT_EQ(RunShell("tarn pipeline run p.sql").status, 1);
  EXPECT_THAT(FilesShowing("secret"), Contains("warehouse/runs.db"));
  Erase("t", "DELETE FROM t");
  EXPECT_EQ(FilesShowing("secret"), Lines{});
  EXPECT_EQ(workspace_.Rows("SELECT flow, sqlstate FROM tarn_flow_runs() ORDER BY flow"),
            (Lines{"numbers | 22018", "t | NULL"}));
}

TEST(IcebergErasure, WarnsOfVersionsThatTheTableKeeps) {
  Workspace workspace;
  workspace.RunScript(R"(CREATE TABLE t TBLPROPERTIES ('history.expire.min-snapshots-to-keep' = '5')
    AS FROM range(2); DELETE FROM t WHERE range = 1; REORG t APPLY (PURGE))");
  EXPECT_THAT(workspace.Run("VACUUM t RETAIN 0 HOURS").warnings(),
              testing::Contains(testing::HasSubstr("min-snapshots-to-keep")));
  workspace.Run("ALTER TABLE t UNSET TBLPROPERTIES ('history.expire.min-snapshots-to-keep')");
  EXPECT_EQ(workspace.Run("VACUUM t RETAIN 0 HOURS").warnings(), Lines{});
}

}  // namespace
}  // namespace tarn::test
