#pragma once

#include <deque>
#include <unordered_map>

#include "engine/duck/duckdb.h"
#include "format/table/table.h"

namespace tarn::engine {

// Numbers the partitions of one write from 0, as their rows appear. Thread-safe.
class Partitioner {
 public:
  // One thread's memory of the numbers, which spares it the lock.
  using Cache = std::unordered_map<std::string, uint32_t>;

  // `columns` are those of the rows.
  Partitioner(const table::TableDefinition& table, std::span<const table::Field> columns);

  // The number of each row's partition.
  void Number(DataChunk& rows, Cache& cache, std::vector<uint32_t>& numbers);

  table::Partition PartitionOf(uint32_t number) const;

 private:
  struct Term {
    table::Transform transform;
    table::Field source;
    std::vector<size_t> path;  // none if the value is always null
  };

  uint32_t Register(const std::string& key, const std::vector<Vector>& values, idx_t row);

  std::vector<Term> terms_;
  mutable std::mutex mutex_;
  Cache numbers_;
  std::deque<table::Partition> partitions_;
};

}  // namespace tarn::engine
