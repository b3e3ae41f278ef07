#pragma once

#include <atomic>
#include <mutex>

#include "engine/duck/duckdb.h"

namespace tarn::engine {

// Uses hashes to prove that no old row of a commit equals a new row. The change feed then need not
// compare the commit's rows each time it is read. Thread-safe.
class RowDifferences {
 public:
  // Rows are compared by the columns at these positions.
  explicit RowDifferences(std::vector<size_t> columns) : columns_(std::move(columns)) {}

  // Every call to AddNew must come before the first call to AddOld.
  void AddNew(const DataChunk& rows);
  void AddOld(const DataChunk& rows);

  // True only if it is certain that no old row equals a new row.
  bool all_differ() const { return all_differ_; }

 private:
  std::vector<uint64_t> Hashes(const DataChunk& rows) const;

  const std::vector<size_t> columns_;
  std::mutex mutex_;
  std::once_flag sorted_;
  std::vector<uint64_t> new_hashes_;
  std::atomic<bool> all_differ_ = true;
};

}  // namespace tarn::engine
