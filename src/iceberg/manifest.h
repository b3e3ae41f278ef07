#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/manifest_list.h"
#include "table/schema.h"

namespace tarn::iceberg {

enum Status : uint8_t { kExisting = 0, kAdded = 1, kDeleted = 2 };
enum class Content : uint8_t { kData = 0, kPositionDeletes = 1, kEqualityDeletes = 2 };

template <typename T>
using ByFieldId = std::vector<std::pair<int, T>>;

// One data or delete file, with the paths that were recorded for it.
struct ManifestEntry {
  bool is_deletion_vector() const { return content_offset.has_value(); }

  Status status = kAdded;
  std::optional<int64_t> snapshot_id;
  std::optional<int64_t> sequence_number;
  std::optional<int64_t> file_sequence_number;
  Content content = Content::kData;
  std::string path;
  std::string format;
  std::vector<table::Literal> partition;  // as Avro holds them: decimals are bytes
  int64_t record_count = 0;
  int64_t size_bytes = 0;
  ByFieldId<int64_t> column_sizes;
  ByFieldId<int64_t> value_counts;
  ByFieldId<int64_t> null_counts;
  ByFieldId<int64_t> nan_counts;
  ByFieldId<std::string> lower_bounds;
  ByFieldId<std::string> upper_bounds;
  std::vector<int64_t> split_offsets;
  std::vector<int64_t> equality_ids;
  std::optional<int64_t> sort_order_id;
  std::optional<int64_t> first_row_id;
  std::optional<std::string> referenced_path;
  std::optional<int64_t> content_offset;
  std::optional<int64_t> content_size;
};

// Fills in what the entries inherit from `manifest`: snapshot id, sequence numbers, first row id.
std::vector<ManifestEntry> ParseManifest(std::string_view bytes, const ManifestFile& manifest);

// A version 3 manifest of unpartitioned files.
std::string SerializeManifest(const std::vector<ManifestEntry>& entries,
                              std::map<std::string, std::string> metadata);

}  // namespace tarn::iceberg
