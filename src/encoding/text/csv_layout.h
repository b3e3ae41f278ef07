#pragma once

#include "encoding/text/csv.h"

// What the first lines of a delimited file say about the rest.
namespace tarn::text {

struct CsvLayout {
  // What the numbers of a file with semicolons show. 1,234 and 1.234 show nothing.
  enum class Decimal : uint8_t { kPoint, kComma, kUnknown };

  Dialect dialect;
  std::vector<std::string> names;   // from the header, made unique
  std::vector<std::string> titles;  // the lines above it
  size_t header_bytes = 0;          // all that precedes the records
  std::vector<bool>
      is_numeric;  // for each cell of the first record: all values but one are numbers
  Decimal decimal = Decimal::kPoint;
  bool may_have_second_header = false;
};

// What the options say of a file.
struct LayoutOptions {
  bool has_header = true;
  bool is_delimiter_given = false;  // if not, the dialect's is only for a file that shows none
  bool is_trim_given = false;       // if not, a space after each delimiter turns trimming on
};

CsvLayout DetectLayout(std::string_view sample, Dialect dialect, const LayoutOptions& options);

// A spreadsheet saves an empty row as delimiters alone.
bool IsEmptyRow(std::string_view record, char delimiter);

}  // namespace tarn::text
