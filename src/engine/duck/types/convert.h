#pragma once

#include "base/time.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/types/time_zone.h"
#include "format/table/schema/schema.h"

// Converts values to a table's types, and fails rather than lose information. DuckDB's casts would
// round and truncate.
namespace tarn::duck {

// `timestamp` as a literal of the date or time type `type`, or nothing if that type cannot hold it.
// If `type` is an instant, a timestamp without an offset is a local time in `zone`.
std::optional<table::Literal> ToTemporalLiteral(const TimeZone& zone, Timestamp timestamp,
                                                table::TypeId type);

// Parses `text` into one row of a flat vector of the primitive `type`. Returns false if `text` is
// not a value of that type. For a variant, `text` must be JSON, and invalid JSON throws.
bool StoreText(Vector& vector, idx_t row, std::string_view text, const table::Type& type,
               const TimeZone& zone);

// Copies the widths of the SMALLINTs and TINYINTs in `written` to `type`, which was derived from
// `written`, so that conversions check their ranges.
void KeepNarrowIntegers(const LogicalType& written, table::Type& type);

// Converts `source` to the type of `field`. Struct fields match by name, and a missing field is
// null. Timestamp text without an offset is in `text_zone`, or by default in the session's zone.
Vector Convert(ClientContext& context, Vector& source, const table::Field& field,
               const TimeZone* text_zone = nullptr);

// Like Convert, for use in a Sink: throws BadRow for a value that does not convert.
Vector ConvertRows(ClientContext& context, Vector& source, const table::Field& field);

}  // namespace tarn::duck
