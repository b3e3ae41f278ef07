#pragma once

#include "engine/duck/io/parquet_file.h"
#include "format/table/commit.h"

namespace tarn::duck {

// A row group is full when it reaches either limit. Each thread may be building a row group, so a
// low memory limit lowers the limit on bytes.
constexpr idx_t kRowGroupRows = 122'880;
idx_t RowGroupBytes(ClientContext& context);

// Where a ParquetWriter puts its files, and how it encodes them.
struct ParquetOptions {
  std::string folder;
  std::string codec = "zstd";
  bool packs_deltas = false;  // As in table::Settings.
  int64_t file_bytes = int64_t{512} << 20;
  // If set, one thread supplies all row groups, and they are written in the order supplied.
  bool in_order = false;
  table::Shredding shredding;
  // If set, the path of the only output file, which is written even if there are no rows.
  std::optional<std::string> path;
};

// Collects rows for one row group. The rows spill to disk when memory is short. Not thread-safe.
class RowBuffer {
 public:
  void Append(ClientContext& context, DataChunk& rows);

  bool empty() const { return !rows_; }
  idx_t row_count() const { return rows_ ? rows_->Count() : 0; }
  idx_t raw_bytes() const { return rows_ ? rows_->SizeInBytes() : 0; }
  // Whether the buffer holds enough rows for a row group.
  bool IsFull(ClientContext& context, const ParquetOptions& options) const;

  // Allows even the newest rows to spill. Append must not be called after this.
  void Unpin() { append_.reset(); }

  // Returns the rows and empties the buffer. Returns null if there are no rows.
  RowGroup Take();

 private:
  RowGroup rows_;
  std::unique_ptr<dd::ColumnDataAppendState> append_;
};

// Writes rows into Parquet files of bounded size, with field ids and statistics. Threads encode row
// groups in parallel and add them to one open file, so a small write makes one file. Write is
// thread-safe unless ParquetOptions::in_order is set.
class ParquetWriter {
  struct OpenFile;

 public:
  // Buffers one thread's rows, and writes them as row groups. Rows that are not flushed are lost.
  class Stream {
   public:
    explicit Stream(ParquetWriter& writer) : writer_(writer) {}
    void Append(DataChunk& rows);
    void Flush();

   private:
    ParquetWriter& writer_;
    // The rows go straight into a row group of an open file. They are buffered instead if they must
    // stay in order, or if a file's layout is yet to be chosen from them.
    std::shared_ptr<OpenFile> file_;
    std::unique_ptr<ParquetFile::GroupBuilder> group_;
    RowBuffer buffered_;
  };

  ParquetWriter(ClientContext& context, std::vector<table::Field> fields, ParquetOptions options,
                table::PendingFiles& pending);
  ~ParquetWriter();

  // Writes `rows` as one row group. Does nothing if `rows` is null.
  void Write(RowGroup rows);

  // Call once every stream has been flushed. The files are durable on return.
  std::vector<table::DataFile> Finish();

 private:
  void WriteTogether(std::vector<RowGroup> groups);
  // Acquire and Release count a file's users. The last user to release a full file closes it.
  // Acquire returns null if it would need `first_rows` to open a file, and has none.
  std::shared_ptr<OpenFile> Acquire(const dd::ColumnDataCollection* first_rows);
  void Release(OpenFile& open, std::span<const StatsById> added);
  void Close(OpenFile& file);

  ClientContext& context_;
  std::vector<table::Field> fields_;
  ParquetOptions options_;
  table::PendingFiles& pending_;
  ParquetSpec spec_;
  bool is_flat_;

  std::vector<RowGroup> queued_;  // Used only with ParquetOptions::in_order.

  // Guards the members below, and the user count and statistics of each open file.
  std::mutex mutex_;
  std::shared_ptr<OpenFile> current_;
  std::vector<table::DataFile> closed_;
};

}  // namespace tarn::duck
