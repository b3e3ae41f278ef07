#pragma once

#include "bridge/column_stats.h"
#include "bridge/duckdb.h"
#include "table/commit.h"

namespace tarn::bridge {

constexpr idx_t kRowGroupRows = 122'880;
constexpr idx_t kRowGroupBytes = idx_t{32} << 20;

// Writes rows into Parquet files of bounded size, with field ids and statistics. Threads encode
// row groups side by side and add them to one open file, so a small write makes one file.
class ParquetWriter {
 public:
  struct Options {
    std::string folder;
    std::string codec = "zstd";
    int64_t file_bytes = int64_t{512} << 20;
  };

  // One thread's rows. Those that are not flushed are lost.
  class Stream {
   public:
    explicit Stream(ParquetWriter& writer) : writer_(writer) {}
    void Append(DataChunk& rows);
    void Flush();

   private:
    ParquetWriter& writer_;
    dd::unique_ptr<dd::ColumnDataCollection> rows_;
    dd::ColumnDataAppendState append_;
  };

  ParquetWriter(ClientContext& context, std::vector<table::Field> fields, Options options,
                table::PendingFiles& pending);
  ~ParquetWriter();

  const Types& types() const { return types_; }

  // Call once every stream has been flushed. The files are durable on return.
  std::vector<table::DataFile> Finish();

 private:
  struct OpenFile;

  void WriteRowGroup(dd::unique_ptr<dd::ColumnDataCollection> rows);
  std::shared_ptr<OpenFile> Acquire();
  void Close(OpenFile& file);

  ClientContext& context_;
  std::vector<table::Field> fields_;
  Types types_;
  Options options_;
  table::PendingFiles& pending_;
  const dd::CopyFunction& parquet_;
  dd::unique_ptr<dd::FunctionData> settings_;

  std::mutex mutex_;
  std::shared_ptr<OpenFile> current_;
  std::vector<table::DataFile> closed_;
};

}  // namespace tarn::bridge
