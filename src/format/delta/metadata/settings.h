#pragma once

#include "format/delta/metadata/metadata.h"

// Reads what a table's properties and column metadata ask of writers. These functions fail on an
// invalid value.
namespace tarn::delta {

table::Settings ReadSettings(const DeltaMetadata& metadata, const std::string& location);

// The number of commits between checkpoints. Nothing if the table wants its checkpoints' statistics
// in a form that Tarn does not write, in which case Tarn writes no checkpoints.
std::optional<int64_t> CheckpointInterval(const DeltaMetadata& metadata);

// The fields of `schema` for which the log may record statistics.
std::vector<table::Field> StatsColumns(const DeltaMetadata& metadata, const table::Schema& schema);

// Updates 'delta.dataSkippingStatsColumns' for the columns that are renamed or dropped between the
// schemas `before` and `after`.
void UpdateStatsColumns(const table::Schema& before, const table::Schema& after,
                        table::Properties& properties);

// How long a log entry stays even if its version has expired.
int64_t LogRetentionMs(const DeltaMetadata& metadata);

}  // namespace tarn::delta
