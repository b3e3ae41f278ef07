#pragma once

#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/metadata.h"

namespace tarn::iceberg {

// Few enough that a change to one entry rewrites little, and that pruning can skip most manifests.
constexpr size_t kManifestEntries = 5'000;

// The entry for a new data file, whose statistics are typed by `schema`.
ManifestEntry DataEntry(const table::DataFile& file, const table::Schema& schema);

// Writes `entries`, which are all data or all deletes of the spec, into manifests that each hold
// neighbouring partitions. `next` is the metadata that will name them.
std::vector<ManifestFile> WriteManifests(const Metadata& next, const table::PartitionSpecPtr& spec,
                                         std::vector<ManifestEntry> entries, int64_t snapshot_id,
                                         table::PendingFiles& files);

}  // namespace tarn::iceberg
