#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "format/table/schema/schema.h"

// Converts single values from and to the text in which table metadata holds them.
namespace tarn::table {

// Parses the ISO or decimal text of a value. Nothing if `type` cannot hold the value without loss.
// For a string or bytes, `text` is the value itself.
std::optional<Literal> ParseLiteral(std::string_view text, const Type& type);

// Converts `timestamp` to the date, time or timestamp type `id`. Nothing if that type cannot hold
// the value without loss.
std::optional<Literal> TimestampToLiteral(const Timestamp& timestamp, TypeId id);

// The text that ParseLiteral reads as `value`. `value` must not be null.
std::string FormatLiteral(const Literal& value, const Type& type);

}  // namespace tarn::table
