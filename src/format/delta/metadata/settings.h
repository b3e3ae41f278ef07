#pragma once

#include "format/delta/metadata/metadata.h"

// What a table's properties and annotations ask of writers. A value that makes no sense is an
// error.
namespace tarn::delta {

table::Settings ReadSettings(const Metadata& metadata, const std::string& location);

// Nothing if the table wants its checkpoints' statistics in a form that we do not write.
std::optional<int64_t> CheckpointInterval(const Metadata& metadata);

// The parts of `schema` whose values the log may show as statistics.
std::vector<table::Field> StatsColumns(const Metadata& metadata, const table::Schema& schema);

// Keeps the property that lists those columns in step, when the schema goes from `before` to
// `after`.
void FollowSchemaChange(const table::Schema& before, const table::Schema& after,
                        table::Properties& properties);

// How long a log entry stays even if its version has expired.
int64_t LogRetentionMs(const Metadata& metadata);

}  // namespace tarn::delta
