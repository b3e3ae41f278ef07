#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "tarn/database.h"

namespace tarn::test {

using Lines = std::vector<std::string>;

constexpr const char* kFormats[] = {"iceberg", "delta"};

// The base of a test suite that runs once for each table format.
using OnBothFormats = testing::TestWithParam<const char*>;
inline std::string FormatName(const testing::TestParamInfo<const char*>& info) {
  return info.param;
}

// A temporary folder with a warehouse and a session on it. The folder is the process's working
// directory until the Workspace is destroyed, and is then removed.
class Workspace {
 public:
  // `format` becomes the session's default table format.
  explicit Workspace(DatabaseOptions options = {}, std::string format = "iceberg");
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  // Drops the session and its caches, so that the next statement runs as in a new process.
  void Reopen();

  Session& session();
  Result Run(const std::string& sql) { return session().Execute(sql); }

  void RunScript(const std::string& sql) {
    session().ExecuteScript(sql, [](Result&) {});
  }

  // Each row's values as text, joined by " | ".
  Lines Rows(const std::string& sql);
  std::string Value(const std::string& sql) { return Rows(sql).at(0); }

 private:
  std::filesystem::path previous_;
  std::filesystem::path folder_;
  DatabaseOptions options_;
  std::string format_;
  std::optional<Session> session_;
};

Lines RowsOf(Result& result);
// Decodes the escapes \xHH, \r and \n.
std::string Unescape(std::string_view text);
std::string ReadFile(const std::filesystem::path& path);
void WriteFile(const std::filesystem::path& path, const std::string& contents);
std::set<std::string> FilesUnder(const std::filesystem::path& folder);
// The files of a warehouse, without those of its local cache, which any statement may change.
std::set<std::string> StoredFiles(const std::filesystem::path& warehouse = "warehouse");

// Sets a file's modification time to `age` ago.
void Age(const std::filesystem::path& path, std::chrono::hours age);

// The what() of the Error that `action` throws, or "no error".
std::string ErrorOf(const std::function<void()>& action);

// The exit status and the output of a shell command.
struct Ran {
  int status;
  std::string out;
  std::string err;
};

// Runs a shell command in which `tarn` and $TARN are the program.
Ran RunShell(const std::string& command);

// Registers a test for each file under `folder`, in the source tree, for which `is_test` is true.
void RegisterFiles(const char* suite, const char* folder,
                   const std::function<bool(const std::filesystem::path&)>& is_test,
                   const std::function<void(const std::filesystem::path&)>& test);

}  // namespace tarn::test
