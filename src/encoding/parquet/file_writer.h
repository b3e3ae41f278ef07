#pragma once

#include <map>
#include <memory>

#include "encoding/parquet/column_encoder.h"
#include "encoding/parquet/thrift.h"
#include "io/storage/object_store.h"

namespace tarn::parquet {

// Writes a Parquet file of flat columns, from row groups that are already encoded. Not thread-safe.
class FileWriter {
 public:
  // `columns` has a SchemaElement for each column. `metadata` goes into the footer.
  FileWriter(std::unique_ptr<storage::WritableFile> file, std::vector<Thrift> columns, Codec codec,
             std::map<std::string, std::string> metadata);

  void AddRowGroup(int64_t rows, std::span<const ColumnChunk> chunks);

  // The file is durable on return.
  void Finish();

  int64_t row_count() const { return row_count_; }
  int64_t size_bytes() const { return size_bytes_; }

 private:
  Thrift AddChunk(int64_t rows, const Thrift& column, const ColumnChunk& chunk);
  void Append(std::string_view bytes);

  std::unique_ptr<storage::WritableFile> file_;
  std::vector<Thrift> columns_;
  Codec codec_;
  std::map<std::string, std::string> metadata_;
  std::vector<Thrift> row_groups_;
  std::string unwritten_;  // Small pieces wait here, so that a small file takes one write.
  int64_t row_count_ = 0;
  int64_t size_bytes_ = 0;
};

}  // namespace tarn::parquet
