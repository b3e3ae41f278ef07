#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/table/schema/schema.h"

// Reads the text in which connectors give values. That is the text that PostgreSQL prints, with ISO
// dates, in UTC, and with bytes in hexadecimal. Each function returns nothing, or false, if the
// value would not be kept whole.
namespace tarn::connector {

// `type` must be primitive. An infinite date or timestamp becomes the last instant of the year 9999
// or the first of the year 1, which every engine can read.
std::optional<table::Literal> ParseValue(std::string_view text, const table::Type& type);

// Whether the text is MySQL's date or timestamp of all zeros, which names no day.
bool IsZeroDate(std::string_view text);

// The items of an array or the fields of a record. Nothing stands for null.
using Items = std::vector<std::optional<std::string>>;

// Splits an array along its first dimension. An array of several dimensions is refused unless
// `is_nested`, and so is an array whose first index is not 1.
std::optional<Items> SplitArray(std::string_view text, bool is_nested);
// Splits a record, or else an interval into its months, days and microseconds.
std::optional<Items> SplitStruct(std::string_view text, const table::Type& type);

// The struct that holds an interval.
table::Type IntervalType();

// Whether a variant holds each number of a valid JSON text exactly.
bool HasExactNumbers(std::string_view json);

}  // namespace tarn::connector
