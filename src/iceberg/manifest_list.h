#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::iceberg {

struct PartitionSummary {
  bool contains_null = false;
  std::optional<bool> contains_nan;
  std::optional<std::string> lower;
  std::optional<std::string> upper;
};

// One manifest of a snapshot.
struct ManifestFile {
  std::string path;
  int64_t length = 0;
  int64_t spec_id = 0;
  bool holds_deletes = false;
  int64_t sequence_number = 0;
  int64_t min_sequence_number = 0;
  int64_t snapshot_id = 0;
  // By entry status: existing, added, deleted. Version 1 may leave them out.
  std::optional<int64_t> file_counts[3];
  std::optional<int64_t> row_counts[3];
  std::vector<PartitionSummary> partitions;
  std::optional<int64_t> first_row_id;
};

std::vector<ManifestFile> ParseManifestList(std::string_view bytes);

std::string SerializeManifestList(const std::vector<ManifestFile>& manifests,
                                  std::map<std::string, std::string> metadata);

}  // namespace tarn::iceberg
