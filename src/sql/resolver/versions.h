#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/table.h"

// Interprets the values in VERSION AS OF, TIMESTAMP AS OF and the bounds of CHANGES.
namespace tarn::sql {

int64_t ToVersionNumber(const Value& value);

// Converts a timestamp to milliseconds, the precision of commit times. Set `round_up` for the start
// of a range. Otherwise the time is rounded down, and a time within the running statement becomes
// table::kPresentMs.
int64_t ToMillis(ClientContext& context, const Value& value, bool round_up);

// `value` is a version's number or id, or the name of a branch or a tag.
const table::Version& VersionNamed(const table::Table& table, const Value& value);

}  // namespace tarn::sql
