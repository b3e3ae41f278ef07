#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "table/positions.h"
#include "table/schema.h"

namespace tarn::table {

// What is known of one column in one file, deleted rows included.
struct ColumnStats {
  Literal lower;  // of the values that are neither null nor NaN; null if unknown
  Literal upper;
  std::optional<int64_t> null_count;
  std::optional<int64_t> nan_count;
};

// A Parquet file of rows.
struct DataFile {
  std::string path;  // where it lies now
  int64_t size_bytes = 0;
  int64_t row_count = 0;
  std::map<int, ColumnStats> stats;  // by field id; only for fields outside lists and maps
};

// A data file as one version of a table holds it. Each format derives its own, to carry what it
// needs to commit a change to the file.
struct LiveFile : DataFile {
  LiveFile() = default;
  explicit LiveFile(DataFile file) : DataFile(std::move(file)) {}
  virtual ~LiveFile() = default;

  virtual Positions ReadDeletes() const { return {}; }

  int64_t deleted_count = 0;
  std::map<int, Literal> partition_values;  // by field id, for columns that the file may omit

  // Row lineage, for rows that do not store their own.
  std::optional<int64_t> first_row_id;
  int64_t version_number = 0;
};

using LiveFilePtr = std::shared_ptr<const LiveFile>;

}  // namespace tarn::table
