#pragma once

#include "engine/duck/duckdb.h"
#include "engine/duck/types/time_zone.h"

namespace tarn::duck {

// Replaces DuckDB's casts from text to the timestamp types that have no zone. DuckDB's casts ignore
// an offset or a zone name in the text, whereas the replacements convert that instant to the
// session's local time. Also makes DuckDB's CSV and JSON readers use the replacements.
void RegisterTimestampCasts(dd::ExtensionLoader& loader);

// Whether `type` is a timestamp of any unit, with or without a zone.
bool IsTimestamp(const LogicalType& type);

// DuckDB parses timestamps in CSV and JSON without a session, and so without the session's time
// zone. While an object of this class exists, the functions in replaced_functions.cc make DuckDB
// parse timestamps on this thread as the session's casts do.
class SessionTimestamps {
 public:
  explicit SessionTimestamps(ClientContext& context);
  SessionTimestamps(const SessionTimestamps&) = delete;
  SessionTimestamps& operator=(const SessionTimestamps&) = delete;
  ~SessionTimestamps();

  // This thread's innermost SessionTimestamps, or null.
  static const SessionTimestamps* Current();

  // Parses `text` to the session's local time. Returns false if `text` is not a timestamp.
  bool ParseLocal(std::string_view text, dd::timestamp_t& local) const;

  ClientContext& context;

 private:
  const TimeZone& zone_;
  const SessionTimestamps* outer_;
};

}  // namespace tarn::duck
