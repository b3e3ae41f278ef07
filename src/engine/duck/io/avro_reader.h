#pragma once

#include "encoding/avro/container.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/io/rebase.h"
#include "io/storage/object_store.h"

namespace tarn::duck {

// Reads one Avro data file of a table, in place of the Parquet reader in a multi-file scan. The
// whole file is one scan job, so one thread at a time reads it.
class AvroReader final : public dd::BaseFileReader {
 public:
  // The scan fails unless the file has `row_count` rows, since Avro itself cannot detect a file
  // that was truncated between two blocks.
  AvroReader(ClientContext& context, const dd::OpenFileInfo& info,
             std::unique_ptr<storage::ReadableFile> input, int64_t row_count);

  // Keeps only the rows that meet `condition`, an expression on the columns that are read.
  void Require(BoundExpr condition) { conditions_.push_back(std::move(condition)); }

  std::string GetReaderType() const override { return "Avro"; }

  // The only virtual column that a scan requests is the row position, which Decode fills in.
  void AddVirtualColumn(dd::column_t) override {}

  bool TryInitializeScan(ClientContext&, dd::GlobalTableFunctionState&,
                         dd::LocalTableFunctionState&) override {
    return !std::exchange(started_, true);
  }

  dd::AsyncResult Scan(ClientContext& context, dd::GlobalTableFunctionState&,
                       dd::LocalTableFunctionState&, DataChunk& chunk) override;

 private:
  idx_t Decode(DataChunk& chunk);

  std::unique_ptr<storage::ReadableFile> input_;
  avro::ContainerReader container_;
  // One for each column of the file, or empty unless the file uses the legacy calendar.
  std::vector<Rebaser> rebasers_;
  int64_t row_count_;
  int64_t position_ = 0;
  bool started_ = false;
  dd::vector<BoundExpr> conditions_;
};

}  // namespace tarn::duck
