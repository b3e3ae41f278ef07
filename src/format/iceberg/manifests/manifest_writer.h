#pragma once

#include <vector>

#include "format/iceberg/manifests/manifest.h"
#include "format/iceberg/metadata/column_properties.h"
#include "format/iceberg/metadata/metadata.h"

// Writes manifests and manifest lists. In each function, `next` is the table metadata that will
// refer to the new files.
namespace tarn::iceberg {

// The most entries that a new manifest gets. It is few enough that a change to one entry rewrites
// little, and that pruning can skip most manifests.
constexpr size_t kManifestEntries = 5'000;

// The entry for a new data file, with the statistics that `modes` allow. `schema` gives the types
// of the statistics.
ManifestEntry DataEntry(const table::DataFile& file, const table::Schema& schema,
                        const std::map<int, MetricsMode>& modes);

// Writes one manifest of `entries`, in their order. `entries` must not be empty.
ManifestFile WriteManifest(const TableMetadata& next, const table::PartitionSpecPtr& spec,
                           std::span<const ManifestEntry> entries, int64_t snapshot_id,
                           table::PendingFiles& files);

// Writes the manifest list of `snapshot`, and sets the snapshot's "manifest-list".
void WriteManifestList(const TableMetadata& next, const std::vector<ManifestFile>& manifests,
                       Json& snapshot, table::PendingFiles& files);

// Writes `entries` into manifests that each hold neighbouring partitions. The entries must all have
// that spec, and be either all data files or all delete files.
std::vector<ManifestFile> WriteManifests(const TableMetadata& next,
                                         const table::PartitionSpecPtr& spec,
                                         std::vector<ManifestEntry> entries, int64_t snapshot_id,
                                         table::PendingFiles& files);

}  // namespace tarn::iceberg
