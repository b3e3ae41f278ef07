#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "format/table/files/partition.h"
#include "format/table/files/positions.h"
#include "format/table/schema/schema.h"

namespace tarn::table {

// The statistics of one column in one file. They cover deleted rows too.
struct ColumnStats {
  // The bounds of the values that are neither null nor NaN. A bound is null if it is unknown.
  Literal lower;
  Literal upper;
  std::optional<int64_t> null_count;
  std::optional<int64_t> nan_count;
};

// What a file holds. The numbers are those that Iceberg's manifests store.
enum class Content : uint8_t { kData = 0, kPositionDeletes = 1, kEqualityDeletes = 2 };

constexpr const char* kParquet = "PARQUET";
constexpr const char* kAvro = "AVRO";

// Describes a data file or a delete file, as a table's metadata records it.
struct DataFile {
  // Some writers that do not count give zero for both the rows and the nulls, which proves nothing.
  bool IsAllNull(const ColumnStats& column) const {
    return row_count > 0 && column.null_count == row_count;
  }

  std::string path;  // The file's present path, even if the table has moved.
  int64_t size_bytes = 0;
  int64_t row_count = 0;
  std::map<int, ColumnStats> stats;  // By field id. Only for fields outside lists and maps.
  PartitionSpecPtr spec;             // Null for a file that belongs to no table.
  Partition partition;
  std::optional<int> sort_order_id;
  std::string format = kParquet;
  Content content = Content::kData;
};

// A data file as one version of a table holds it, with its deleted rows. Each format has a
// subclass, which carries what the format needs to commit a change to the file. Thread-safe.
struct LiveFile : DataFile {
  LiveFile() = default;
  explicit LiveFile(DataFile file) : DataFile(std::move(file)) {}
  virtual ~LiveFile() = default;

  // The positions of the deleted rows. This may read delete files, or the data file itself.
  virtual Positions ReadDeletes() const { return {}; }

  // The positions of the rows that are not deleted.
  Positions ReadLive() const {
    Positions live = Positions::Below(row_count);
    live.Remove(ReadDeletes());
    return live;
  }

  int64_t CountLive() const {
    return deleted_count ? row_count - *deleted_count : static_cast<int64_t>(ReadLive().size());
  }

  std::optional<int64_t> deleted_count = 0;  // Nothing if only ReadDeletes can tell.

  // These give the row lineage of the rows for which the file stores none.
  std::optional<int64_t> first_row_id;
  int64_t version_number = 0;
  bool is_committed = true;  // If false, a row has only the lineage that the file stores.

  bool rows_all_differ = false;  // For a change file: its commit's FileEdits::rows_all_differ.
};

using LiveFilePtr = std::shared_ptr<const LiveFile>;

// Some rows of one file.
struct FileRows {
  LiveFilePtr file;
  std::shared_ptr<const Positions> only;  // Null for all of the file's live rows.
};

// All of a file's rows, including the deleted ones.
inline FileRows WithDeletedRows(const LiveFilePtr& file) {
  return {file, std::make_shared<Positions>(Positions::Below(file->row_count))};
}

}  // namespace tarn::table
