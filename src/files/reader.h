#pragma once

#include "bridge/duckdb.h"
#include "files/shape.h"

// What the text scan needs of a format.
namespace tarn::files {

// Readable bytes that follow the text given to Records.
constexpr size_t kPaddingBytes = 64;

// Walks the records in a part of a file. Its errors leave the file and the line to the scan.
class Records {
 public:
  virtual ~Records() = default;

  virtual bool Next() = 0;

  // How many lines of the part precede the current record.
  virtual int64_t lines_before() const = 0;

  // Checks the whole record, and notes its kinds of values in `columns`.
  virtual void Observe(Shape& columns) = 0;

  // Converts the record into a row of `output`, which holds the columns that Read was given.
  virtual void Write(std::span<Vector* const> output, idx_t row) = 0;
};

// One file's reader. After ReadHeader it is used by many threads.
class Reader {
 public:
  virtual ~Reader() = default;

  // Whether every value can be read as text.
  virtual bool all_is_text() const = 0;

  // Given the file's first bytes, notes any columns and says how many bytes precede the records.
  virtual size_t ReadHeader(std::string_view start, Shape& columns) = 0;

  // How many bytes of `text`, which starts at a record, are whole records.
  virtual size_t WholeRecords(std::string_view text) const = 0;

  // `text` and `columns` must outlive the result.
  virtual std::unique_ptr<Records> Read(std::string_view text,
                                        std::span<const table::Field> columns) const = 0;
};

std::unique_ptr<Reader> MakeJsonReader();

// With no delimiter, the header line decides it.
std::unique_ptr<Reader> MakeCsvReader(std::optional<char> delimiter);

// The error for a value that `field` cannot hold.
[[noreturn]] void FailValue(const table::Field& field, std::string_view text);

}  // namespace tarn::files
