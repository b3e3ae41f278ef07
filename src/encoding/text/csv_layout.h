#pragma once

#include "encoding/text/csv.h"

// Detects a delimited file's delimiter, header and number format from its first lines.
namespace tarn::text {

// What DetectLayout infers about a file.
struct CsvLayout {
  // The decimal separator. It is only detected in files delimited by semicolons, and is kPoint in
  // other files. Numbers such as 1,234 and 1.234 are ambiguous, and count for neither.
  enum class Decimal : uint8_t { kPoint, kComma, kUnknown };

  Dialect dialect;
  std::vector<std::string> names;   // The column names from the header, made unique.
  std::vector<std::string> titles;  // The lines above the header.
  size_t header_bytes = 0;          // The length of everything before the data records.
  // For each column, whether its sampled values are numbers, with at most one exception.
  std::vector<bool> is_numeric;
  Decimal decimal = Decimal::kPoint;
  // The header has blank cells, and the record below it looks like a second row of names.
  bool may_have_second_header = false;
};

// What the user's options have already settled about a file.
struct LayoutOptions {
  bool has_header = true;
  bool is_delimiter_given = false;  // If false, the delimiter is detected.
  bool is_trim_given = false;       // If false, a space after each delimiter turns trimming on.
};

// Infers the layout from `sample`, the start of a file. Fails if the header is malformed, or cannot
// be told from a title.
CsvLayout DetectLayout(std::string_view sample, Dialect dialect, const LayoutOptions& options);

// Whether a record has only delimiters and blanks, which is how a spreadsheet saves an empty row.
bool IsEmptyRow(std::string_view record, char delimiter);

}  // namespace tarn::text
