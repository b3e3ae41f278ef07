#pragma once

#include "engine/duck/duckdb.h"

// Encodes whole rows of any table type as bytes, for row copies. Values survive bit for bit.
namespace tarn::engine {

// Encodes the rows of one chunk. The vectors must outlive the encoder.
class RowEncoder {
 public:
  explicit RowEncoder(std::span<const Vector> columns);
  ~RowEncoder();

  void Append(idx_t row, std::string& out) const;

 private:
  struct Column;
  std::vector<Column> columns_;
};

// Decodes rows into the empty, flat vectors of a chunk. The vectors must outlive the decoder, and
// their sizes are right only after Finish.
class RowDecoder {
 public:
  explicit RowDecoder(std::span<Vector> columns);
  ~RowDecoder();

  void Append(std::string_view row);
  bool is_full() const { return count_ == STANDARD_VECTOR_SIZE || bytes_ >= kMaxBytes; }
  void Finish();

 private:
  static constexpr size_t kMaxBytes = size_t{1} << 20;

  struct Column;
  std::vector<Column> columns_;
  idx_t count_ = 0;
  size_t bytes_ = 0;
};

}  // namespace tarn::engine
