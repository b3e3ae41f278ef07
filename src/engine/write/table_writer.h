#pragma once

#include <array>

#include "engine/duck/io/parquet_writer.h"
#include "engine/write/partitioner.h"

namespace tarn::engine {

// `columns`, then those that hold the lineage if the table keeps it.
std::vector<table::Field> WithLineage(const table::TableDefinition& table,
                                      std::vector<table::Field> columns);

// Writes a table's new data files: each partition's rows into as few files as the target size
// allows, however the rows arrive. Memory is bounded, since rows wait in buffers that can spill and
// few files are open at once.
class TableWriter {
  static constexpr uint32_t kBucketBits = 5;
  static constexpr uint32_t kMixed = UINT32_MAX;

  // Rows whose partitions' numbers agree in some bits.
  struct Bucket {
    duck::RowBuffer rows;
    std::optional<uint32_t> partition;  // or kMixed
  };
  using Buckets = std::array<Bucket, 1 << kBucketBits>;

 public:
  struct Options {
    bool in_order = false;  // there is one stream, and each partition's rows keep its order
    std::optional<std::string> folder;  // if not the table's own for data
  };

  // One thread's rows. Those that are not flushed are lost.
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
  std::vector<size_t> typed_positions_;
  std::vector<size_t> stored_positions_;  // among those
  std::vector<table::Field> stored_;
  Partitioner partitioner_;
  duck::ParquetOptions options_;

  std::mutex mutex_;
  std::array<std::vector<Bucket>, 1 << kBucketBits> waiting_;
  std::map<uint32_t, std::unique_ptr<duck::ParquetWriter>> open_;
  std::vector<table::DataFile> files_;
};

}  // namespace tarn::engine
