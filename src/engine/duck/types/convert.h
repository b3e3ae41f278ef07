#pragma once

#include "base/time.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/types/time_zone.h"
#include "format/table/schema/schema.h"

// Conversions that lose nothing, or fail. DuckDB's casts would round and truncate.
namespace tarn::duck {

// `moment` as a value of a date or time type, or nothing if it is none. For an instant, a moment
// without an offset is a local time of `zone`.
std::optional<table::Literal> MomentIn(const TimeZone& zone, Timestamp moment, table::TypeId type);

// Sets one row of a flat vector of the primitive `type`. False if `text` is no such value.
// A variant's text is JSON, and fails if it is not.
bool StoreText(Vector& vector, idx_t row, std::string_view text, const table::Type& type,
               const TimeZone& zone);

// Gives `type`, which was made from `written`, the widths of its SMALLINTs and TINYINTs, so that
// conversions check their ranges.
void KeepNarrowIntegers(const LogicalType& written, table::Type& type);

// `source` as the type of `field`. Struct fields match by name, and a missing one is null.
// Text without an offset is in `text_zone`, or else in the session's.
Vector Convert(ClientContext& context, Vector& source, const table::Field& field,
               const TimeZone* text_zone = nullptr);

// The same within a sink: a value that does not convert is a BadRow.
Vector ConvertRows(ClientContext& context, Vector& source, const table::Field& field);

}  // namespace tarn::duck
