#pragma once

#include "base/json.h"
#include "base/time.h"
#include "support/places.h"
#include "support/workspace.h"

namespace tarn::test {

// The fixture for tests that read files written by other systems. TARN_CORPUS names the folder of
// those files, and the tests are skipped when it is not set.
class Corpus : public testing::Test {
 protected:
  void SetUp() override {
    const char* given = std::getenv("TARN_CORPUS");
    if (given == nullptr) GTEST_SKIP() << "TARN_CORPUS is not set";
    root_ = SourceRoot() / given;
  }

  // The corpus's list of cases, each with its input and its expected result.
  Json Cases() const { return ParseJson(ReadFile(root_ / "cases.json")); }
  static std::string Quoted(const std::string& text) { return "$text$" + text + "$text$"; }
  // The full path of a corpus file, as a SQL string literal.
  std::string Path(const Json& relative) const {
    return Quoted(root_ / relative.get<std::string>());
  }

  std::filesystem::path root_;
  Workspace workspace_;
};

}  // namespace tarn::test
