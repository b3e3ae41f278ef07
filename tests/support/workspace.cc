#include "support/workspace.h"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/ids.h"
#include "base/text.h"
#include "io/storage/local/cache.h"
#include "support/places.h"

namespace tarn::test {
namespace {

namespace fs = std::filesystem;

class FunctionTest final : public testing::Test {
 public:
  explicit FunctionTest(std::function<void()> body) : body_(std::move(body)) {}

 private:
  void TestBody() override { body_(); }
  std::function<void()> body_;
};

}  // namespace

Workspace::Workspace(DatabaseOptions options, std::string format)
    : previous_(fs::current_path()),
      folder_(fs::temp_directory_path() / ("tarn-test-" + RandomUuid())),
      options_(std::move(options)),
      format_(std::move(format)) {
  fs::create_directory(folder_);
  fs::current_path(folder_);
}

Workspace::~Workspace() {
  session_.reset();
  std::error_code ignored;
  fs::current_path(previous_, ignored);
  fs::remove_all(folder_, ignored);
}

void Workspace::Reopen() { session_.reset(); }

Session& Workspace::session() {
  if (!session_)
    session_.emplace(Database(options_).Connect())
        .Execute(Format("SET default_table_format = '{}'", format_));
  return *session_;
}

Lines Workspace::Rows(const std::string& sql) {
  Result result = Run(sql);
  return RowsOf(result);
}

Lines RowsOf(Result& result) {
  Lines rows;
  while (result.Next()) {
    std::string& row = rows.emplace_back();
    for (size_t i = 0; i < result.columns().size(); ++i) {
      row.append(i > 0 ? " | " : "").append(result.Text(i).value_or("NULL"));
    }
  }
  return rows;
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

std::string ReadFile(const fs::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

void WriteFile(const fs::path& path, const std::string& contents) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << contents;
}

std::set<std::string> FilesUnder(const fs::path& folder) {
  std::set<std::string> files;
  if (!fs::exists(folder)) return files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.insert(entry.path());
  }
  return files;
}

std::set<std::string> StoredFiles(const fs::path& warehouse) {
  std::set<std::string> files = FilesUnder(warehouse);
  for (const std::string& cached : FilesUnder(warehouse / storage::kCacheFolder))
    files.erase(cached);
  return files;
}

void Age(const std::filesystem::path& path, std::chrono::hours age) {
  std::filesystem::last_write_time(path, std::filesystem::file_time_type::clock::now() - age);
}

std::string ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

Ran RunShell(const std::string& command) {
  ::setenv("TARN", ProgramPath().c_str(), 1);
  const std::string script = "unset TARN_WAREHOUSE; tarn() { \"$TARN\" \"$@\"; }; (" + command +
                             "\n) >out 2>err </dev/null";
  const int status = std::system(script.c_str());  // NOLINT(bugprone-command-processor)
  return {WEXITSTATUS(status), ReadFile("out"), ReadFile("err")};
}

void RegisterFiles(const char* suite, const char* folder,
                   const std::function<bool(const fs::path&)>& is_test,
                   const std::function<void(const fs::path&)>& test) {
  for (const fs::path path : FilesUnder(SourceRoot() / folder)) {
    if (!is_test(path)) continue;
    std::string name = path.stem();
    std::ranges::replace(name, '-', '_');
    testing::RegisterTest(
        suite, name.c_str(), nullptr, nullptr, path.c_str(), 1,
        [=]() -> testing::Test* { return new FunctionTest([=] { test(path); }); });
  }
}

}  // namespace tarn::test
