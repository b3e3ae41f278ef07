// Tests the `tarn` program: output formats, scripts, exit statuses, logs and the demo.

#include "support/places.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::HasSubstr;

class Cli : public testing::Test {
 protected:
  // Runs a shell command in which `tarn` is the program.
  int Shell(const std::string& command) {
    const Ran ran = RunShell(command);
    out_ = ran.out;
    err_ = ran.err;
    return ran.status;
  }

  std::string Print(const std::string& format) {
    WriteFile(
        "q.sql",
        R"(FROM (VALUES (1.50, 'a,"b"|', [{x: 'nan'::DOUBLE}]), (NULL, '', NULL)) t(n, s, l))");
    EXPECT_EQ(Shell("tarn -f q.sql --format " + format), 0);
    return out_;
  }

  Workspace workspace_;
  std::string out_;
  std::string err_;
};

TEST_F(Cli, AVariantIsNestedInJsonAndTextElsewhere) {
  WriteFile("q.sql", R"(SELECT parse_json('{"a": [1]}') AS v, [(v:a)] AS l)");
  EXPECT_EQ(Shell("tarn -f q.sql --format jsonl; tarn -f q.sql --format csv"), 0);
  EXPECT_EQ(out_, "{\"v\":{\"a\":[1]},\"l\":[[1]]}\nv,l\n\"{\"\"a\"\":[1]}\",[[1]]\n");
}

TEST_F(Cli, PrintsEachFormat) {
  EXPECT_EQ(Print("csv"), "n,s,l\n1.50,\"a,\"\"b\"\"|\",[{'x': nan}]\n,\"\",\n");
  const std::string first = R"({"n":1.50,"s":"a,\"b\"|","l":[{"x":"nan"}]})";
  const std::string second = R"({"n":null,"s":"","l":null})";
  EXPECT_EQ(Print("jsonl"), first + "\n" + second + "\n");
  EXPECT_EQ(Print("json"), "[" + first + ",\n " + second + "]\n");
  EXPECT_EQ(Print("markdown"),
            "| n | s | l |\n| ---: | --- | --- |\n| 1.50 | a,\"b\"\\| | [{'x': nan}] |\n| NULL |  "
            "| NULL |\n");
}

TEST_F(Cli, ABoxLinesUpWideCharacters) {
  EXPECT_EQ(Shell("tarn -c \"SELECT '日本' AS a, 7 AS num\""), 0);
  EXPECT_EQ(out_,
            "┌──────┬─────┐\n"
            "│ a    │ num │\n"
            "├──────┼─────┤\n"
            "│ 日本 │   7 │\n"
            "└──────┴─────┘\n");
}

TEST_F(Cli, TheFirstFailureEndsAScript) {
  EXPECT_EQ(
      Shell("echo 'CREATE TABLE t (a INT); SELECT 1 AS a; SELEC 2; SELECT 3' | tarn --format csv"),
      1);
  EXPECT_EQ(out_, "a\n1\n");
  EXPECT_THAT(err_, testing::StartsWith("Created table lake.default.t\nError [42601]"));
}

TEST_F(Cli, ATypeNestedFarTooDeeplyIsAnError) {
  std::string type = "INT";
  for (int i = 0; i < 50'000; ++i) type.insert(0, "ARRAY<").append(" >");
  WriteFile("deep.sql", "CREATE TABLE t (a " + type + ")");
  EXPECT_EQ(Shell("tarn -f deep.sql"), 1);
  EXPECT_THAT(err_, HasSubstr("depth limit"));
}

TEST_F(Cli, AScriptThatEndsInsideATransactionFails) {
  EXPECT_EQ(Shell("tarn -c BEGIN -c 'CREATE TABLE t (a INT)'"), 1);
  EXPECT_THAT(err_, HasSubstr("without COMMIT"));
  EXPECT_EQ(Shell("tarn -c BEGIN -c 'CREATE TABLE t (a INT)' -c COMMIT -c 'EXPLAIN FROM t'"), 0);
  EXPECT_THAT(out_, HasSubstr("lake.default.t"));
}

TEST_F(Cli, UsageErrorsGiveTwo) {
  for (const char* flags :
       {"--format xml", "--nope", "-f missing.sql", "--memory-limit lots", "--threads 0"}) {
    EXPECT_EQ(Shell(std::string("tarn -c 'SELECT 1' ") + flags), 2) << flags;
  }
}

TEST_F(Cli, TheWarehouseIsCreatedAtTheFirstWrite) {
  EXPECT_EQ(Shell("TARN_WAREHOUSE=env; export TARN_WAREHOUSE; tarn -c 'SHOW TABLES'"), 0);
  EXPECT_FALSE(std::filesystem::exists("env"));
  EXPECT_EQ(Shell("export TARN_WAREHOUSE=env; tarn -c 'CREATE TABLE a (x INT)'; tarn -w 'my flag' "
                  "-c 'CREATE TABLE b (x INT)'"),
            0);
  EXPECT_TRUE(std::filesystem::exists("env/default/a"));
  EXPECT_TRUE(std::filesystem::exists("my flag/default/b"));
}

TEST_F(Cli, LogsAsJson) {
  EXPECT_EQ(Shell("tarn --log-format json -c 'CREATE TABLE t AS SELECT 1 AS a' -c 'FROM u'"), 1);
  EXPECT_THAT(err_, HasSubstr(R"(,"inserted":1,"version":1})"));
  EXPECT_THAT(
      err_,
      HasSubstr(
          R"(Z","level":"error","message":"There is no table lake.default.u.\n\nLINE 1: FROM u\n)"
          R"(             ^","sqlstate":"42P01"})"));
}

TEST_F(Cli, AWriteThatTheKernelRefusesLeavesTheTableAsItWas) {
  workspace_.Run("AUTO CDC INTO t FROM (SELECT 1::BIGINT AS id, 'a' AS v) KEYS (id) SEQUENCE BY 1");
  const auto files = StoredFiles();
  EXPECT_EQ(Shell("ulimit -f 200; tarn -c 'AUTO CDC INTO t FROM (SELECT i AS id, md5(i::TEXT) AS v "
                  "FROM range(100000) r(i)) KEYS (id) SEQUENCE BY 2'"),
            1);
  EXPECT_THAT(err_, HasSubstr("Error [53100]: Cannot write '"));
  EXPECT_EQ(StoredFiles(), files);
  EXPECT_EQ(workspace_.Rows("FROM t"), Lines{"1 | a"});
}

TEST_F(Cli, OutputThatCannotBeWrittenIsAnError) {
  EXPECT_EQ(Shell("tarn -c 'SELECT 1' >/dev/full"), 1);
  EXPECT_THAT(err_, HasSubstr("[53100]"));
}

TEST_F(Cli, TheDemoEndsWithAMirrorThatEqualsItsTable) {
  EXPECT_EQ(Shell("'" + SourceRoot().string() + "/examples/customers/run.sh' \"$PWD\""), 0) << out_;
  const Lines expected = {R"(1 | Ada Okafor | Porto | gold | ["ios"])",
                          R"(2 | Ben Ito | Kyoto | silver | ["web","android"])",
                          "4 | Dev Rao | Pune | bronze | []",
                          R"(5 | Eva Lind | Oslo | gold | ["web"])"};
  for (const std::string table : {"customers", "mirror"})
    EXPECT_EQ(workspace_.Rows("SELECT id, name, city, tier, profile:devices FROM " + table +
                              " ORDER BY id"),
              expected);
  EXPECT_EQ(workspace_.Rows("SELECT city FROM homes WHERE id = 1 ORDER BY __START_AT"),
            (Lines{"Lagos", "Abuja", "Porto"}));
  EXPECT_EQ(workspace_.Value("FROM by_tier WHERE tier = 'gold'"), "gold | 2 | 2");
  EXPECT_EQ(workspace_.Value("SELECT count(*) FROM events_quarantine"), "2");
}

}  // namespace
}  // namespace tarn::test
