#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/table/files/partition.h"

// Manifest lists: the Avro files that each list the manifests of one snapshot.
namespace tarn::iceberg {

// Whether the snapshot that wrote a manifest kept, added or removed an entry's file.
enum EntryStatus : uint8_t { kExisting = 0, kAdded = 1, kDeleted = 2 };

// Stands for the sequence number that a commit will get.
constexpr int64_t kUnassigned = INT64_MAX;

// The range of one partition field's values in a manifest. The bounds are in Iceberg's binary form.
struct PartitionSummary {
  bool contains_null = false;
  std::optional<bool> contains_nan;
  std::optional<std::string> lower;
  std::optional<std::string> upper;
};

// A manifest list's record of one manifest.
struct ManifestFile {
  bool has_counts() const {
    return file_counts[kAdded] && file_counts[kExisting] && row_counts[kAdded] &&
           row_counts[kExisting];
  }
  int64_t live_files() const {
    return file_counts[kAdded].value() + file_counts[kExisting].value();
  }
  int64_t live_rows() const { return row_counts[kAdded].value() + row_counts[kExisting].value(); }
  std::string path;
  int64_t length = 0;
  int64_t spec_id = 0;
  bool holds_deletes = false;
  int64_t sequence_number = 0;
  int64_t min_sequence_number = 0;
  int64_t snapshot_id = 0;
  // Indexed by EntryStatus. Format version 1 may leave the counts out.
  std::optional<int64_t> file_counts[3];
  std::optional<int64_t> row_counts[3];
  std::vector<PartitionSummary> partitions;
  std::optional<int64_t> first_row_id;
  // The spec that `spec_id` names. ParseManifestList leaves it null, for its caller to fill in.
  table::PartitionSpecPtr spec;
};

// Fails if `key_metadata` shows that a manifest or a file is encrypted.
void CheckNotEncrypted(std::string_view key_metadata);

std::vector<ManifestFile> ParseManifestList(std::string_view bytes);

// `metadata` goes into the Avro file's header.
std::string SerializeManifestList(const std::vector<ManifestFile>& manifests, int format_version,
                                  std::map<std::string, std::string> metadata);

}  // namespace tarn::iceberg
