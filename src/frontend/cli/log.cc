#include "frontend/cli/log.h"

#include <cstdio>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::cli {

void Logger::Print(const char* level, const std::string& heading, std::string_view message,
                   const Fields& fields) const {
  // RFC 3339, in UTC and to the millisecond.
  const std::string time = FormatTimestamp(NowMillis() * 1000, false, false).substr(0, 23) + "Z";
  std::string text;
  if (as_json_) {
    text = Format(R"({{"time":"{}","level":"{}","message":{})", time, level, JsonString(message));
    for (const auto& [name, value] : fields) text += Format(",{}:{}", JsonString(name), value);
    text += "}\n";
  } else if (is_log_) {
    for (const std::string& line : Split(message, '\n'))
      text += Format("{} {}: {}\n", time, heading, line);
  } else {
    text = heading == "Info" ? Format("{}\n", message) : Format("{}: {}\n", heading, message);
  }
  std::fputs(text.c_str(), stderr);
}

void Logger::Info(const std::string& message, const Fields& fields) const {
  Print("info", "Info", message, fields);
}

void Logger::Warn(const std::string& warning, const Fields& fields) const {
  Print("warning", "Warning", warning, fields);
}

void Logger::Report(const Error& error, Fields fields) const {
  fields.emplace(fields.begin(), "sqlstate", JsonString(error.sqlstate()));
  Print("error", Format("Error [{}]", error.sqlstate()), error.message(), fields);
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
