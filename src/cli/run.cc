#include "cli/run.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "base/error.h"
#include "cli/log.h"
#include "cli/output.h"
#include "tarn/database.h"

namespace tarn::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kUsage = 2;

constexpr const char* kExamples =
    R"x(With neither -c nor -f, statements are read from standard input.

Examples:
  tarn -c "AUTO CDC INTO users FROM 'events/*.jsonl' KEYS (id) SEQUENCE BY lsn"
  tarn -c "SELECT *, _change_type FROM CHANGES(users)" --format csv
  tarn -w /data/lake -f nightly.sql)x";

struct Arguments {
  DatabaseOptions database;
  std::vector<std::string> commands;
  std::string file;
  std::string format = "box";
  std::string log_format = "text";
};

const std::map<std::string, OutputFormat>& Formats() {
  static const std::map<std::string, OutputFormat> kFormats = {
      {"box", OutputFormat::kBox},
      {"csv", OutputFormat::kCsv},
      {"json", OutputFormat::kJson},
      {"jsonl", OutputFormat::kJsonLines},
      {"markdown", OutputFormat::kMarkdown}};
  return kFormats;
}

void Declare(CLI::App& app, Arguments& arguments) {
  constexpr uint64_t kLeastMemory = uint64_t{32} << 20;
  app.set_version_flag("--version", "tarn " TARN_VERSION);
  app.footer(kExamples);
  app.add_option("-c,--command", arguments.commands, "Statements to run; may be repeated")
      ->type_name("SQL")
      ->allow_extra_args(false);
  app.add_option("-f,--file", arguments.file, "A file of statements, run after any -c")
      ->option_text("FILE")
      ->check(CLI::ExistingPath);
  app.add_option("-w,--warehouse", arguments.database.warehouse,
                 "The warehouse; ./warehouse by default")
      ->type_name("DIR")
      ->envname("TARN_WAREHOUSE");
  app.add_option("--format", arguments.format, "box (the default), csv, json, jsonl or markdown")
      ->option_text("FORMAT")
      ->check(CLI::IsMember(Formats()));
  app.add_option("--log-format", arguments.log_format,
                 "text (the default) or json, on standard error")
      ->option_text("FORMAT")
      ->check(CLI::IsMember({"text", "json"}));
  app.add_option("--memory-limit", arguments.database.memory_limit_bytes,
                 "As in 512MB or 4GiB; more spills to disk")
      ->option_text("SIZE")
      ->transform(CLI::AsSizeValue(true))
      ->check(CLI::Range(kLeastMemory, uint64_t{1} << 60));
  app.add_option("--threads", arguments.database.threads, "One a core by default")
      ->option_text("N")
      ->check(CLI::Range(1, 4096));
}

std::string ReadAll(std::FILE* file, const std::string& name) {
  std::string text;
  std::array<char, size_t{64} << 10> buffer{};
  while (file != nullptr && std::ferror(file) == 0 && std::feof(file) == 0) {
    text.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file));
  }
  if (file == nullptr || std::ferror(file) != 0) {
    Fail(sqlstate::kIo, "Cannot read {}: {}", name, std::generic_category().message(errno));
  }
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

std::vector<std::string> Scripts(const Arguments& arguments) {
  std::vector<std::string> scripts = arguments.commands;
  if (!arguments.file.empty()) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
        std::fopen(arguments.file.c_str(), "rb"), std::fclose);
    scripts.push_back(ReadAll(file.get(), "'" + arguments.file + "'"));
  }
  if (scripts.empty()) scripts.push_back(ReadAll(stdin, "standard input"));
  return scripts;
}

}  // namespace

int Run(int argc, char** argv) {
  CLI::App app(
      "Tarn keeps Iceberg tables in step with streams of changes, and reads their changes back.",
      "tarn");
  Arguments arguments;
  Declare(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsage;
  }
  if (arguments.commands.empty() && arguments.file.empty() && ::isatty(STDIN_FILENO) != 0) {
    std::cerr << app.help();
    return kUsage;
  }

  // A file size limit then fails the write, and the statement cleans up after itself.
  std::signal(SIGXFSZ, SIG_IGN);
  const Log log(arguments.log_format == "json");
  try {
    const std::vector<std::string> scripts = Scripts(arguments);
    Session session = Database(arguments.database).Connect();
    for (const std::string& script : scripts) {
      session.ExecuteScript(script, [&](Result& result) {
        log.Report(result);
        PrintRows(result, Formats().at(arguments.format), stdout);
      });
    }
  } catch (const Error& error) {
    std::fflush(stdout);
    log.Report(error);
    return kFailed;
  }
  return 0;
}

}  // namespace tarn::cli
