#pragma once

#include "encoding/text/date_pattern.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/types/time_zone.h"
#include "format/table/commit.h"
#include "format/table/schema/schema.h"

namespace tarn::files {

// A column of a file scan, with the rules that a provided schema gives for reading its values.
struct ScanColumn {
  // A column of a provided schema. Fails on a property that does not suit the field.
  static ScanColumn Provided(table::Field field, const table::Properties& properties,
                             const duck::TimeZone& zone);

  table::Field field;
  Value default_value = Value();
  std::optional<text::DatePattern> pattern;  // The column's FORMAT.
  std::optional<bool> trims;                 // Overrides the file's 'trim' option.
  std::optional<std::string> blank_as;       // The text that replaces a blank value.
  std::optional<bool> is_base64;             // Whether Debezium's decimal strings are base64.
  bool is_hidden = false;                    // Whether * leaves the column out.
  bool is_from_format = false;               // The format adds the column, and no file has it.
  // The time zone of timestamps that have no offset.
  const duck::TimeZone* zone = &duck::TimeZone::Utc();
};

// The properties that a provided column takes.
constexpr std::array kColumnProperties = {"format", "default", "comment", "blank_as",
                                          "hidden", "trim",    "base64"};

// Parses `text` into one row of `vector`, using the column's FORMAT if it has one. Returns false if
// `text` is not a value of the column's type.
bool StoreFormatted(Vector& vector, idx_t row, std::string_view text, const ScanColumn& column);

// The error for a value that `field` cannot hold. `advice` is appended, and starts with a space.
Error BadValue(const table::Field& field, std::string_view text, std::string_view advice = "");

}  // namespace tarn::files
