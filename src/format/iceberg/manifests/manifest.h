#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/iceberg/manifests/manifest_list.h"
#include "format/table/files/data_file.h"

// Manifests: the Avro files that list a snapshot's data files and delete files.
namespace tarn::iceberg {

using table::Content;

// A small map from field id to a statistic, as a manifest stores it.
template <typename T>
using ByFieldId = std::vector<std::pair<int, T>>;

// Null if `map` lacks `id`.
template <typename T>
const T* FindByFieldId(const ByFieldId<T>& map, int id) {
  const auto found = std::ranges::find(map, id, &std::pair<int, T>::first);
  return found == map.end() ? nullptr : &found->second;
}

// A manifest's record of one data file, delete file or deletion vector. Its paths are as they were
// recorded, and FileAccess::Locate gives the present paths.
struct ManifestEntry {
  bool is_deletion_vector() const { return content_offset.has_value(); }

  EntryStatus status = kAdded;
  std::optional<int64_t> snapshot_id;
  std::optional<int64_t> sequence_number;
  std::optional<int64_t> file_sequence_number;
  Content content = Content::kData;
  std::string path;
  std::string format;
  table::Partition partition;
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
  std::optional<int> sort_order_id;
  std::optional<int64_t> first_row_id;
  std::optional<std::string> referenced_path;
  std::optional<int64_t> content_offset;
  std::optional<int64_t> content_size;
};

// Identifies an entry by path and offset, because one Puffin file can hold many deletion vectors.
using EntryId = std::pair<std::string, std::optional<int64_t>>;

inline EntryId IdOf(const ManifestEntry& entry) { return {entry.path, entry.content_offset}; }

// Sets the manifest's counts of files and rows from its entries.
void FillCounts(ManifestFile& manifest, std::span<const ManifestEntry> entries);

// Parses a manifest, and fills in what its entries inherit from `manifest`: the snapshot id, the
// sequence numbers and the first row id.
std::vector<ManifestEntry> ParseManifest(std::string_view bytes, const ManifestFile& manifest);

// `metadata` goes into the Avro file's header.
std::string SerializeManifest(std::span<const ManifestEntry> entries,
                              const table::PartitionSpec& spec, int format_version,
                              std::map<std::string, std::string> metadata);

}  // namespace tarn::iceberg
