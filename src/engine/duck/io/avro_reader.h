#pragma once

#include "encoding/avro/container.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/io/rebase.h"
#include "io/storage/object_store.h"

namespace tarn::duck {

// Reads one Avro data file in the place of a Parquet reader, as a single job.
class AvroReader final : public dd::BaseFileReader {
 public:
  // Avro cannot tell that a file was cut between two blocks, so it is told how many rows to find.
  AvroReader(ClientContext& context, const dd::OpenFileInfo& info,
             std::unique_ptr<storage::ReadableFile> input, int64_t row_count);

  // Keeps only the rows that meet `condition`, an expression on the columns that it reads.
  void Require(BoundExpr condition) { conditions_.push_back(std::move(condition)); }

  std::string GetReaderType() const override { return "Avro"; }

  // The only one that is asked for is the row's position.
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
  std::vector<Rebaser> rebasers_;  // one for each of the file's columns, if it is legacy
  int64_t row_count_;
  int64_t position_ = 0;
  bool started_ = false;
  dd::vector<BoundExpr> conditions_;
};

}  // namespace tarn::duck
