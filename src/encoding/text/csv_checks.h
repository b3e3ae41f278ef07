#pragma once

#include <span>

#include "encoding/text/csv.h"

// Signs that a record of delimited text does not mean what its dialect makes of it.
namespace tarn::text {

// As in `1, 2, DELETE`. The last cell may be empty, since editors strip trailing spaces.
bool HasSpaceAtEachDelimiter(std::span<const Cell> cells);

// Whether `record` only makes sense if a backslash escapes a quote, as Spark writes by default.
// "C:\temp\" is no such record. `after` is the text that follows it.
bool HasBackslashEscape(std::string_view record, std::string_view after, Dialect dialect);

// Whether a file's last record holds totals or a remark. `is_numeric` says which columns have
// numbers in the other records.
bool IsFooter(std::span<const Cell> cells, const std::vector<bool>& is_numeric);

// Where the last `count` rows that are not empty begin, if each is one line. 0 if there are fewer.
size_t StartOfLastRows(std::string_view text, int64_t count, char delimiter);

}  // namespace tarn::text
