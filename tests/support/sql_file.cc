#include "support/sql_file.h"

#include "base/text.h"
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

std::string Unescape(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    size_t length = 2;
    if (text.starts_with("\\x")) {
      bytes += FromHex(text.substr(2, 2)).value();
      length = 4;
    } else if (text.starts_with("\\r") || text.starts_with("\\n")) {
      bytes += text[1] == 'r' ? '\r' : '\n';
    } else {
      bytes += text[0];
      length = 1;
    }
    text.remove_prefix(length);
  }
  return bytes;
}

void RunStatement(Workspace& workspace, const Record& record) {
  const std::set<std::string> files = FilesUnder("warehouse");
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
    EXPECT_EQ(FilesUnder("warehouse"), files);
    said = error;
  }
  for (const std::string& text : record.expected) EXPECT_THAT(said, testing::HasSubstr(text));
}

void RunQuery(Workspace& workspace, const Record& record) {
  Lines rows;
  ASSERT_EQ(ErrorOf([&] { rows = workspace.Rows(record.body); }), "no error");
  if (std::ranges::count(record.head, "rowsort") > 0) {
    EXPECT_THAT(rows, testing::UnorderedElementsAreArray(record.expected));
  } else {
    EXPECT_EQ(rows, record.expected);
  }
}

void RunRecords(const std::filesystem::path& path, const std::string& format,
                const std::vector<Record>& records) {
  ASSERT_FALSE(records.empty());
  Workspace workspace({}, format);
  for (const Record& record : records) {
    const testing::ScopedTrace trace(path.c_str(), record.line, record.body.substr(0, 200));
    const std::string& kind = record.head.front();
    if (kind == "statement") {
      RunStatement(workspace, record);
    } else if (kind == "query") {
      RunQuery(workspace, record);
    } else if (kind == "file") {
      WriteFile(record.head.at(1), Unescape(record.body));
    } else {
      ASSERT_EQ(kind, "reopen");
      workspace.Reopen();
    }
  }
}

void RunFile(const std::filesystem::path& path, const std::string& format) {
  const std::vector<Record> records = Parse(ReadFile(path), format);
  if (records.at(0).head.front() != "repeat") return RunRecords(path, format, records);
  const std::string& word = records[0].head.at(1);
  for (const std::string& value : Split(Trim(records[0].body), '\n')) {
    SCOPED_TRACE(value);
    std::vector<Record> rest(records.begin() + 1, records.end());
    for (Record& record : rest) {
      for (size_t at = 0; (at = record.body.find(word, at)) != std::string::npos;
           at += value.size()) {
        record.body.replace(at, word.size(), value);
      }
    }
    RunRecords(path, format, rest);
  }
}

}  // namespace

void RegisterSqlFiles() {
  for (const std::string format : kFormats) {
    RegisterFiles(("Sql_" + format).c_str(), "tests/sql",
                  [&](const std::filesystem::path& path) {
                    const std::string folder = path.parent_path().filename();
                    return path.extension() == ".test" && (!IsFormat(folder) || folder == format);
                  },
                  [format](const std::filesystem::path& path) { RunFile(path, format); });
  }
}

}  // namespace tarn::test
