#pragma once

#include <string>

namespace tarn::postgres {

// PostgreSQL reads UTC-3 as POSIX does, as three hours east, and DuckDB reads it as three hours
// west. So one zone has two names.
struct TimeZone {
  std::string shown;  // to the client. Empty if the engine's name will do
  std::string in_engine;
};

// Reads a value of the setting TimeZone: hours east, INTERVAL '…' east, a POSIX zone, or a name,
// which the engine is left to check.
TimeZone ReadTimeZone(const std::string& value);

}  // namespace tarn::postgres
