#pragma once

#include "encoding/text/date_pattern.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/types/time_zone.h"
#include "format/table/commit.h"
#include "format/table/schema/schema.h"

namespace tarn::files {

// A column of a scan, with all that a provided schema says of it.
struct Column {
  // Fails on a property that does not suit the field.
  static Column Provided(table::Field field, const table::Properties& properties,
                         const duck::TimeZone& zone);

  table::Field field;
  Value fallback = Value();  // the DEFAULT
  std::optional<text::DatePattern> pattern;
  std::optional<bool> trims;
  std::optional<std::string> blank_as;
  std::optional<bool> is_base64;                        // whether a decimal in a Debezium string is
  bool is_hidden = false;                               // from *
  bool is_readers = false;                              // one that its format adds, and no file has
  const duck::TimeZone* zone = &duck::TimeZone::Utc();  // of text that has no offset
};

// The properties that a provided column takes.
constexpr std::array kColumnProperties = {"format", "default", "comment", "blank_as",
                                          "hidden", "trim",    "base64"};

// Sets one row from text, by the column's FORMAT if it has one. False if it is no such value.
bool StoreFormatted(Vector& vector, idx_t row, std::string_view text, const Column& column);

// The error for a value that `field` cannot hold.
Error BadValue(const table::Field& field, std::string_view text, std::string_view advice = "");

}  // namespace tarn::files
