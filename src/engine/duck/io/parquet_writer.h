#pragma once

#include "engine/duck/duckdb.h"
#include "engine/duck/types/column_stats.h"
#include "format/table/commit.h"
#include "format/table/schema/shredding.h"

namespace tarn::duck {

constexpr idx_t kRowGroupRows = 122'880;
constexpr idx_t kRowGroupBytes = idx_t{32} << 20;

using RowGroup = dd::unique_ptr<dd::ColumnDataCollection>;

struct ParquetOptions {
  std::string folder;
  std::string codec = "zstd";
  int64_t file_bytes = int64_t{512} << 20;
  bool in_order = false;  // row groups come from one thread, and must stay in its order
  table::Shredding shredding;
  std::optional<std::string> path;  // of the one file, which is written even if it has no rows
};

// Rows on their way to a file. They spill past the memory limit.
class RowBuffer {
 public:
  void Append(ClientContext& context, DataChunk& rows);

  bool empty() const { return !rows_; }
  // Whether they make a row group.
  bool IsFull(const ParquetOptions& options) const;

  // Lets even the newest rows spill. No more may be added after this.
  void Unpin() { append_.reset(); }

  // Null if there are no rows.
  RowGroup Take();

 private:
  RowGroup rows_;
  std::unique_ptr<dd::ColumnDataAppendState> append_;
};

// Writes rows into Parquet files of bounded size, with field ids and statistics. Threads encode
// row groups side by side and add them to one open file, so a small write makes one file.
class ParquetWriter {
  struct OpenFile;

 public:
  // One thread's rows. Those that are not flushed are lost.
  class Stream {
   public:
    explicit Stream(ParquetWriter& writer) : writer_(writer) {}
    void Append(DataChunk& rows);
    void Flush();

   private:
    ParquetWriter& writer_;
    RowBuffer rows_;
    // Variants are split as they come if their file is known by then, which saves a copy of each.
    std::shared_ptr<OpenFile> split_for_;
    StatsById stats_;
  };

  ParquetWriter(ClientContext& context, std::vector<table::Field> fields, ParquetOptions options,
                table::PendingFiles& pending);
  ~ParquetWriter();

  void Write(RowGroup rows);

  // Call once every stream has been flushed. The files are durable on return.
  std::vector<table::DataFile> Finish();

 private:
  void WriteTogether(std::vector<RowGroup> groups);
  std::shared_ptr<OpenFile> Open(const dd::ColumnDataCollection& first_rows);
  std::shared_ptr<OpenFile> Acquire(const dd::ColumnDataCollection& rows);
  std::shared_ptr<OpenFile> AcquireForSplitting();
  void Release(OpenFile& open, std::span<const StatsById> added);
  void Measure(const DataChunk& rows, StatsById& stats) const;
  void Split(const OpenFile& open, const DataChunk& rows, RowBuffer& buffer) const;
  RowGroup Split(const OpenFile& open, RowGroup rows) const;
  void Close(OpenFile& file);

  ClientContext& context_;
  std::vector<table::Field> fields_;
  std::vector<table::Field> stored_;  // the same, under their stored names
  ParquetOptions options_;
  table::PendingFiles& pending_;
  const dd::CopyFunction& parquet_;
  bool has_variants_;

  std::vector<RowGroup> queued_;  // only when in order

  std::mutex mutex_;
  std::shared_ptr<OpenFile> current_;
  std::vector<table::DataFile> closed_;
};

}  // namespace tarn::duck
