#pragma once

#include <vector>

#include "format/iceberg/manifests/manifest.h"
#include "format/iceberg/metadata/column_properties.h"
#include "format/iceberg/metadata/metadata.h"

namespace tarn::iceberg {

// Few enough that a change to one entry rewrites little, and that pruning can skip most manifests.
constexpr size_t kManifestEntries = 5'000;

// The entry for a new data file, with the statistics that `modes` allow. They are typed by
// `schema`.
ManifestEntry DataEntry(const table::DataFile& file, const table::Schema& schema,
                        const std::map<int, MetricsMode>& modes);

// Writes one manifest of `entries`, in their order. There must be some.
ManifestFile WriteManifest(const Metadata& next, const table::PartitionSpecPtr& spec,
                           std::span<const ManifestEntry> entries, int64_t snapshot_id,
                           table::PendingFiles& files);

// Writes the manifest list of `snapshot`, and sets the snapshot's "manifest-list".
void WriteManifestList(const Metadata& next, const std::vector<ManifestFile>& manifests,
                       Json& snapshot, table::PendingFiles& files);

// Writes `entries`, which are all data or all deletes of the spec, into manifests that each hold
// neighbouring partitions. `next` is the metadata that will name them.
std::vector<ManifestFile> WriteManifests(const Metadata& next, const table::PartitionSpecPtr& spec,
                                         std::vector<ManifestEntry> entries, int64_t snapshot_id,
                                         table::PendingFiles& files);

}  // namespace tarn::iceberg
