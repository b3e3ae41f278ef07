#pragma once

#include <span>

#include "encoding/text/csv.h"

// Heuristics that detect a misread CSV record, such as a record that was written in another
// dialect, or a footer that is not data.
namespace tarn::text {

// Whether a space follows every delimiter, as in `1, 2, DELETE`. The last cell may be empty, since
// editors strip trailing spaces.
bool HasSpaceAtEachDelimiter(std::span<const Cell> cells);

// Whether `record` only makes sense if a backslash escapes a quote, as Spark writes by default.
// This is false for "C:\temp\". `after` is the text that follows the record.
bool HasBackslashEscape(std::string_view record, std::string_view after, Dialect dialect);

// Whether a file's last record holds totals or a remark. `is_numeric` says which columns have
// numbers in the other records.
bool IsFooter(std::span<const Cell> cells, const std::vector<bool>& is_numeric);

// The offset at which the last `count` non-empty rows begin, assuming that each row is one line.
// Returns 0 if there are fewer rows.
size_t StartOfLastRows(std::string_view text, int64_t count, char delimiter);

}  // namespace tarn::text
