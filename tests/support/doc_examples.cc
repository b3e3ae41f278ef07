#include "support/doc_examples.h"

#include <cstdio>
#include <regex>

#include "base/text.h"
#include "frontend/cli/output.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

std::string Printed(Workspace& workspace, const std::string& sql) {
  std::FILE* out = std::fopen("printed", "w");
  EXPECT_EQ(ErrorOf([&] {
              workspace.session().ExecuteScript(sql, [&](Result& result) {
                if (!result.summary().empty()) std::fprintf(out, "%s\n", result.summary().c_str());
                cli::PrintRows(result, cli::OutputFormat::kBox, out);
              });
            }),
            "no error")
      << sql;
  std::fclose(out);
  return ReadFile("printed");
}

// Runs the lines that start with $, and compares their output with the block's other lines.
// Times, durations and the working directory are masked.
void RunConsole(const std::string& block) {
  const auto plain = [](const std::string& text) {
    const std::regex times(R"(\d+\.\d\d s|\d{4}-\d\d-\d\dT[\d:.]{12}Z)");
    return std::regex_replace(std::regex_replace(text, times, "time"),
                              std::regex(std::filesystem::current_path().string()), "/data");
  };
  std::string printed;
  for (const std::string& line : Split(block, '\n')) {
    if (line.starts_with("$ "))
      printed += line + "\n" + RunShell("exec 2>&1; " + line.substr(2)).out;
  }
  EXPECT_EQ(plain(printed), plain(block));
}

void RunPage(const std::filesystem::path& path) {
  const std::string page = ReadFile(path);
  Workspace workspace;
  Lines block_info;  // the words after the backquotes that open a block; empty outside one
  std::string block;
  std::string printed;
  for (const std::string& line : Split(page, '\n')) {
    if (!line.starts_with("```")) {
      block += line + "\n";
    } else if (block_info.empty()) {
      block_info = Split(line.substr(3), ' ');
      block.clear();
    } else {
      if (block_info.size() == 2) WriteFile(block_info[1], block);
      if (block_info == Lines{"sql"}) printed = Printed(workspace, block);
      if (block_info == Lines{"console"}) RunConsole(block);
      if (block_info[0] == "output") EXPECT_TRUE(printed == block) << "It printed:\n" << printed;
      block_info.clear();
    }
  }
}

bool HasExamples(const std::filesystem::path& path) {
  if (path.extension() != ".md") return false;
  const std::string page = ReadFile(path);
  return page.find("```sql") != std::string::npos || page.find("```console") != std::string::npos;
}

}  // namespace

void RegisterDocExamples() { RegisterFiles("Docs", "docs", HasExamples, RunPage); }

}  // namespace tarn::test
