#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/table.h"

// What the values in VERSION AS OF and TIMESTAMP AS OF mean.
namespace tarn::sql {

int64_t ToVersionNumber(const Value& value);

// Commits are timed in milliseconds, so the start of a range is rounded up and the rest down.
int64_t ToMillis(ClientContext& context, const Value& value, bool round_up);

// `value` is a version's number or id, or the name of a branch or a tag.
const table::Version& VersionNamed(const table::Table& table, const Value& value);

}  // namespace tarn::sql
