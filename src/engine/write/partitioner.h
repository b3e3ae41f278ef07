#pragma once

#include <deque>
#include <unordered_map>

#include "engine/duck/duckdb.h"
#include "format/table/table.h"

namespace tarn::engine {

// Finds the partition of each row in one write. Partitions are numbered from 0, in the order in
// which their rows appear. Thread-safe.
class Partitioner {
 public:
  // One thread's cache of partition numbers, by encoded partition value. A hit takes no lock.
  using Cache = std::unordered_map<std::string, uint32_t>;

  // `columns` are the columns of the rows that Number will be given.
  Partitioner(const table::TableDefinition& table, std::span<const table::Field> columns);

  // Sets `numbers` to the partition number of each row.
  void Number(DataChunk& rows, Cache& cache, std::vector<uint32_t>& numbers);

  // The values of the partition that has `number`.
  table::Partition PartitionOf(uint32_t number) const;

 private:
  // How one partition field is computed.
  struct Term {
    table::Transform transform;
    table::Field source;
    std::vector<size_t> path;  // The path to `source`. Empty if the value is always null.
  };

  uint32_t Register(const std::string& key, const std::vector<Vector>& values, idx_t row);

  std::vector<Term> terms_;
  mutable std::mutex mutex_;
  Cache numbers_;
  std::deque<table::Partition> partitions_;
};

}  // namespace tarn::engine
