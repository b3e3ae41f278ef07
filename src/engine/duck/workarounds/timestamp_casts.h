#pragma once

#include "engine/duck/duckdb.h"
#include "engine/duck/types/time_zone.h"

namespace tarn::duck {

// Replaces DuckDB's casts from text to the timestamps that have no zone, which ignore an offset or
// a zone's name. With ours, such text gives the session's local time at the instant that it names.
// DuckDB's readers of CSV and JSON are made to use them too.
void RegisterTimestampCasts(dd::ExtensionLoader& loader);

bool IsTimestamp(const LogicalType& type);

// DuckDB parses the timestamps of CSV and JSON without a session, and so without its zone. While
// one of these lives, engine/duck/workarounds/replaced_functions.cc has it parse them as the
// session's casts do, on this thread.
class SessionTimestamps {
 public:
  explicit SessionTimestamps(ClientContext& context);
  SessionTimestamps(const SessionTimestamps&) = delete;
  SessionTimestamps& operator=(const SessionTimestamps&) = delete;
  ~SessionTimestamps();

  // Null if there is none.
  static const SessionTimestamps* Current();

  // False if the text is no timestamp.
  bool ParseLocal(std::string_view text, dd::timestamp_t& local) const;

  ClientContext& context;

 private:
  const TimeZone& zone_;
  const SessionTimestamps* outer_;
};

}  // namespace tarn::duck
