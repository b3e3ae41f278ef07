#pragma once

#include "bridge/duckdb.h"

namespace tarn::bridge {

// Replaces DuckDB's casts from text to the timestamps that have no zone, which ignore an offset or
// a zone's name. With ours, such text gives the session's local time at the instant that it names.
void RegisterTimestampCasts(dd::ExtensionLoader& loader);

}  // namespace tarn::bridge
