#include "frontend/cli/log.h"

#include <cstdio>
#include <span>

#include "base/error.h"

namespace tarn::cli {
namespace {

void Line(const std::string& text) { std::fputs((text + "\n").c_str(), stderr); }

void JsonLine(const char* level, std::string_view message, const Logger::Fields& fields) {
  std::string more;
  for (const auto& [name, value] : fields) more += Format(",{}:{}", JsonString(name), value);
  Line(Format(R"({{"level":"{}","message":{}{}}})", level, JsonString(message), more));
}

}  // namespace

void Logger::Info(const std::string& message, const Fields& fields) const {
  as_json_ ? JsonLine("info", message, fields) : Line(message);
}

void Logger::Warn(const std::string& warning, const Fields& fields) const {
  as_json_ ? JsonLine("warning", warning, fields) : Line("Warning: " + warning);
}

void Logger::Report(const Error& error, Fields fields) const {
  fields.emplace(fields.begin(), "sqlstate", JsonString(error.sqlstate()));
  as_json_ ? JsonLine("error", error.message(), fields)
           : Line(Format("Error [{}]: {}", error.sqlstate(), error.message()));
}

void Logger::Warn(const Result& result, size_t first) const {
  for (const std::string& warning : std::span(result.warnings()).subspan(first)) Warn(warning, {});
}

void Logger::Report(const Result& result) const {
  Warn(result, 0);
  Fields counts;
  for (const auto& [name, count] : result.counts())
    counts.emplace_back(name, std::to_string(count));
  if (!result.summary().empty()) Info(result.summary(), counts);
}

}  // namespace tarn::cli
