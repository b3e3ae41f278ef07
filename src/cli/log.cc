#include "cli/log.h"

#include <cstdio>

#include "base/error.h"

namespace tarn::cli {
namespace {

void Line(const std::string& text) { std::fputs((text + "\n").c_str(), stderr); }

void JsonLine(const char* level, std::string_view message, const std::string& more = "") {
  Line(Format(R"({{"level":"{}","message":{}{}}})", level, JsonString(message), more));
}

}  // namespace

void Log::Report(const Result& result) const {
  for (const std::string& warning : result.warnings()) {
    as_json_ ? JsonLine("warning", warning) : Line("Warning: " + warning);
  }
  if (result.summary().empty()) return;
  std::string counts;
  for (const auto& [name, count] : result.counts()) counts += Format(R"(,"{}":{})", name, count);
  as_json_ ? JsonLine("info", result.summary(), counts) : Line(result.summary());
}

void Log::Report(const Error& error) const {
  as_json_ ? JsonLine("error", error.message(), Format(R"(,"sqlstate":"{}")", error.sqlstate()))
           : Line(Format("Error [{}]: {}", error.sqlstate(), error.message()));
}

}  // namespace tarn::cli
