#pragma once

#include <array>

#include "engine/duck/io/parquet_writer.h"
#include "engine/write/partitioner.h"

namespace tarn::engine {

// `columns`, then the row lineage columns if the table keeps lineage.
std::vector<table::Field> WithLineage(const table::TableDefinition& table,
                                      std::vector<table::Field> columns);

// Writes a table's new data files. Each partition's rows go into as few files as the target size
// allows, in whatever order the rows arrive. Memory is bounded, since rows wait in buffers that can
// spill and few files are open at once. Many threads may write at once, each through its own
// Stream.
class TableWriter {
  static constexpr uint32_t kBucketBits = 5;
  static constexpr uint32_t kMixed = UINT32_MAX;

  // Buffered rows whose partition numbers agree in one group of kBucketBits bits.
  struct Bucket {
    duck::RowBuffer rows;
    std::optional<uint32_t> partition;  // kMixed if there are several. Unset if there are no rows.
  };
  using Buckets = std::array<Bucket, 1 << kBucketBits>;

 public:
  // Where and in what order the rows are written.
  struct Options {
    // If true, there must be only one stream, and each partition's rows keep the stream's order.
    bool in_order = false;
    std::optional<std::string> folder;  // Overrides the table's data folder.
  };

  // Takes one thread's rows. Rows that are not flushed are lost.
  class Stream {
   public:
    explicit Stream(TableWriter& writer) : writer_(writer) {}

    void Append(DataChunk& rows);
    void Flush();

   private:
    TableWriter& writer_;
    std::optional<duck::ParquetWriter::Stream> unpartitioned_;
    Buckets buckets_;
    Partitioner::Cache cache_;
  };

  TableWriter(ClientContext& context, const table::TableDefinition& table,
              const std::vector<table::Field>& columns, table::PendingFiles& pending,
              const Options& options);

  const Types& types() const { return types_; }

  // Call once every stream has been flushed. The files are durable on return.
  std::vector<table::DataFile> Finish();

 private:
  void Scatter(DataChunk& rows, uint32_t shift, Partitioner::Cache& cache, Buckets& buckets);
  duck::RowGroup Stored(duck::RowGroup rows) const;
  duck::ParquetWriter* WriterFor(uint32_t partition, bool if_few_are_open);
  void WriteOut(std::vector<Bucket> buckets, uint32_t shift);
  void Close(uint32_t partition);

  ClientContext& context_;
  table::PartitionSpecPtr spec_;
  table::PendingFiles& pending_;
  Types types_;
  std::vector<size_t> typed_positions_;   // The columns whose type is known.
  std::vector<size_t> stored_positions_;  // The typed columns that the files store.
  std::vector<table::Field> stored_;
  Partitioner partitioner_;
  duck::ParquetOptions options_;

  std::mutex mutex_;
  std::array<std::vector<Bucket>, 1 << kBucketBits> waiting_;
  std::map<uint32_t, std::unique_ptr<duck::ParquetWriter>> open_;
  std::vector<table::DataFile> files_;
};

}  // namespace tarn::engine
