#pragma once

#include <string>

namespace tarn::postgres {

// A time zone, under the client's name and the engine's. The two can differ: PostgreSQL follows
// POSIX and reads UTC-3 as three hours east of UTC, while DuckDB reads it as three hours west.
struct PgTimeZone {
  std::string shown;  // The name that the client sees. Empty if it is the engine's name.
  std::string in_engine;
};

// Parses a value of the time zone setting: a number of hours east, INTERVAL '…' east, a POSIX zone,
// or a zone's name. A name is left for the engine to check.
PgTimeZone ReadTimeZone(const std::string& value);

}  // namespace tarn::postgres
