#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "format/table/files/partition.h"
#include "format/table/files/positions.h"
#include "format/table/schema/schema.h"

namespace tarn::table {

// What is known of one column in one file, deleted rows included.
struct ColumnStats {
  Literal lower;  // of the values that are neither null nor NaN; null if unknown
  Literal upper;
  std::optional<int64_t> null_count;
  std::optional<int64_t> nan_count;
};

enum class Content : uint8_t { kData = 0, kPositionDeletes = 1, kEqualityDeletes = 2 };

constexpr const char* kParquet = "PARQUET";
constexpr const char* kAvro = "AVRO";

// A file of rows, or of deletes.
struct DataFile {
  // Writers that do not count have been known to give zero for both.
  bool IsAllNull(const ColumnStats& column) const {
    return row_count > 0 && column.null_count == row_count;
  }

  std::string path;  // where it lies now
  int64_t size_bytes = 0;
  int64_t row_count = 0;
  std::map<int, ColumnStats> stats;  // by field id; only for fields outside lists and maps
  PartitionSpecPtr spec;             // null for a file that is not a table's
  Partition partition;
  std::optional<int> sort_order_id;
  std::string format = kParquet;
  Content content = Content::kData;
};

// A data file as one version of a table holds it. Each format derives its own, to carry what it
// needs to commit a change to the file. Thread-safe.
struct LiveFile : DataFile {
  LiveFile() = default;
  explicit LiveFile(DataFile file) : DataFile(std::move(file)) {}
  virtual ~LiveFile() = default;

  virtual Positions ReadDeletes() const { return {}; }

  Positions ReadLive() const {
    Positions live = Positions::Below(row_count);
    live.Remove(ReadDeletes());
    return live;
  }

  int64_t CountLive() const {
    return deleted_count ? row_count - *deleted_count : static_cast<int64_t>(ReadLive().size());
  }

  std::optional<int64_t> deleted_count = 0;  // nothing if only ReadDeletes can tell

  // Row lineage, for rows that do not store their own.
  std::optional<int64_t> first_row_id;
  int64_t version_number = 0;
  bool is_committed = true;  // if not, its rows have only the lineage that they store

  bool rows_all_differ = false;  // of a change file: as in its commit's Change
};

using LiveFilePtr = std::shared_ptr<const LiveFile>;

// Some rows of one file.
struct FileRows {
  LiveFilePtr file;
  std::shared_ptr<const Positions> only;  // null for its live rows
};

}  // namespace tarn::table
