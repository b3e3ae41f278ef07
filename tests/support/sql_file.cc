#include "support/sql_file.h"

#include <pwd.h>
#include <unistd.h>

#include <regex>

#include "base/ids.h"
#include "base/text.h"
#include "io/storage/path.h"
#include "support/recreate_check.h"
#include "support/workers.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

struct Record {
  int line = 0;
  Lines head;
  std::string body;
  Lines expected;
};

bool IsFormat(const std::string& word) { return std::ranges::count(kFormats, word) > 0; }

std::vector<Record> Parse(const std::string& text, const std::string& format) {
  std::vector<Record> records;
  enum : uint8_t { kBetween, kBody, kExpected } place = kBetween;
  int number = 0;
  for (std::string line : Split(text, '\n')) {
    ++number;
    if (const std::string prefix = line.substr(0, line.find(": "));
        IsFormat(prefix) && prefix != line) {
      if (prefix != format) continue;
      line.erase(0, prefix.size() + 2);
    }
    if (line.empty()) {
      place = kBetween;
    } else if (place == kBetween && !line.starts_with('#')) {
      records.push_back({number, Split(line, ' ')});
      place = kBody;
    } else if (place == kBody && line == "----") {
      place = kExpected;
    } else if (place == kBody) {
      records.back().body += line + "\n";
    } else if (place == kExpected) {
      records.back().expected.push_back(line);
    }
  }
  std::erase_if(records, [&](const Record& record) {
    return IsFormat(record.head.back()) && record.head.back() != format;
  });
  return records;
}

void RunStatement(Workspace& workspace, const Record& record) {
  const std::set<std::string> files = StoredFiles();
  std::string said;
  const std::string error = ErrorOf([&] {
    workspace.session().ExecuteScript(record.body, [&](Result& result) {
      RowsOf(result);
      said += result.summary() + "\n" + Join(result.warnings(), "\n") + "\n";
    });
  });
  if (record.head.at(1) == "ok") {
    EXPECT_EQ(error, "no error");
  } else {
    EXPECT_THAT(error, testing::StartsWith("[" + record.head.at(2) + "]"));
    EXPECT_EQ(StoredFiles(), files);
    said = error;
  }
  for (const std::string& text : record.expected) EXPECT_THAT(said, testing::HasSubstr(text));
}

std::string Replaced(std::string text, const std::string& word, const std::string& value) {
  for (size_t at = 0; (at = text.find(word, at)) != std::string::npos; at += value.size())
    text.replace(at, word.size(), value);
  return text;
}

void RunQuery(Workspace& workspace, const Record& record) {
  Lines expected;
  const passwd* user = ::getpwuid(::geteuid());
  for (const std::string& line : record.expected) {
    expected.push_back(Replaced(Replaced(line, "$PWD", std::filesystem::current_path()), "$USER",
                                user != nullptr ? user->pw_name : std::to_string(::geteuid())));
  }
  Lines rows;
  ASSERT_EQ(ErrorOf([&] { rows = workspace.Rows(record.body); }), "no error");
  if (std::ranges::count(record.head, "rowsort") > 0) {
    EXPECT_THAT(rows, testing::UnorderedElementsAreArray(expected));
  } else {
    EXPECT_EQ(rows.size() == 1 ? Split(rows[0], '\n') : rows,
              expected);  // one value may have several lines
  }
}

void RunPipeline(const Record& record, const std::string& format) {
  if (!record.body.empty()) WriteFile("p.sql", record.body);
  WriteFile("format.sql", Format("SET default_table_format = '{}'", format));
  const std::set<std::string> files = StoredFiles();
  Lines words(record.head.begin() + 2, record.head.end());
  std::erase(words, "sqlite");
  std::erase(words, format);
  const Ran ran =
      RunShell(Format("tarn pipeline {} --format csv format.sql p.sql", Join(words, " ")));
  const std::string said = std::regex_replace(ran.out + ran.err, std::regex(" +"), " ");
  EXPECT_EQ(std::to_string(ran.status), record.head.at(1)) << said;
  for (const std::string& text : record.expected)
    EXPECT_THAT(said, testing::HasSubstr(Replaced(text, "$PWD", std::filesystem::current_path())));
  if (record.head.at(2) != "run") EXPECT_EQ(StoredFiles(), files);
}

void MoveLake(Workspace& workspace, const std::string& setup, std::vector<Record>& records) {
  workspace.RunScript(Replaced(setup, "$UNIQUE", RandomUuid()));
  const std::string location = workspace.Rows("DESC NAMESPACE default").at(2);
  const std::string home(storage::Parent(location.substr(location.find("s3://"))));
  const char* lacks = std::getenv("TARN_TEST_LACKS");
  for (const std::string& word : Split(lacks != nullptr ? lacks : "", ' '))
    std::erase_if(records,
                  [&](const Record& record) { return std::ranges::count(record.head, word) > 0; });
  for (Record& record : records) {
    record.body = Replaced(Replaced(record.body, "'warehouse/", "'" + home + "/"), "%/warehouse/",
                           home + "/");
    for (std::string& line : record.expected) line = Replaced(line, "file://$PWD/warehouse", home);
  }
}

void RunRecords(const std::filesystem::path& path, const std::string& format,
                std::vector<Record> records, bool has_workers) {
  ASSERT_FALSE(records.empty());
  Workspace workspace({}, format);
  if (const char* setup = std::getenv("TARN_TEST_SETUP")) MoveLake(workspace, setup, records);
  const auto workers = has_workers ? std::optional(SomeWorkers()) : std::nullopt;
  for (const Record& record : records) {
    if (workers) workspace.session().Use(workers);
    const testing::ScopedTrace trace(path.c_str(), record.line, record.body.substr(0, 200));
    const std::string& kind = record.head.front();
    if (kind == "statement") {
      RunStatement(workspace, record);
    } else if (kind == "query") {
      RunQuery(workspace, record);
    } else if (kind == "file") {
      WriteFile(record.head.at(1), Unescape(record.body));
    } else if (kind == "pipeline") {
      RunPipeline(record, format);
    } else if (kind == "shell") {
      EXPECT_EQ(RunShell(record.body).status, 0);
    } else {
      ASSERT_EQ(kind, "reopen");
      workspace.Reopen();
    }
  }
  CheckTablesCanBeMadeAgain(workspace);
}

void RunFile(const std::filesystem::path& path, const std::string& format, bool has_workers) {
  const std::vector<Record> records = Parse(ReadFile(path), format);
  if (records.at(0).head.front() != "repeat") return RunRecords(path, format, records, has_workers);
  const std::string& word = records[0].head.at(1);
  for (const std::string& value : Split(Trim(records[0].body), '\n')) {
    SCOPED_TRACE(value);
    std::vector<Record> rest(records.begin() + 1, records.end());
    for (Record& record : rest) record.body = Replaced(record.body, word, value);
    RunRecords(path, format, rest, has_workers);
  }
}

// Whether the file is worth a second run with workers. Files with pipelines are not, because
// pipelines run in other processes. Workers also refuse a table that has a relative path.
bool HasWorkToShare(const std::filesystem::path& path) {
  const std::string text = ReadFile(path);
  return text.find("\npipeline ") == std::string::npos &&
         text.find("INTO 'warehouse/") == std::string::npos &&
         std::ranges::any_of(
             std::array{"AUTO CDC INTO", "merge-on-read", "OPTIMIZE"},
             [&](const char* word) { return text.find(word) != std::string::npos; });
}

}  // namespace

void RegisterSqlFiles() {
  for (const std::string format : kFormats) {
    for (const bool has_workers : {false, true}) {
      RegisterFiles(((has_workers ? "SqlWithWorkers_" : "Sql_") + format).c_str(), "tests/sql",
                    [&](const std::filesystem::path& path) {
                      const std::string folder = path.parent_path().filename();
                      return path.extension() == ".test" &&
                             (!IsFormat(folder) || folder == format) &&
                             (!has_workers || HasWorkToShare(path));
                    },
                    [=](const std::filesystem::path& path) { RunFile(path, format, has_workers); });
    }
  }
}

}  // namespace tarn::test
