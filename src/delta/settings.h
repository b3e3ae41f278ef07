#pragma once

#include "delta/metadata.h"

// What a table's properties and annotations ask of writers. A value that makes no sense is an
// error.
namespace tarn::delta {

table::Settings ReadSettings(const Metadata& metadata, const std::string& location);

// Nothing if the table wants its checkpoints' statistics in a form that we do not write.
std::optional<int64_t> CheckpointInterval(const Metadata& metadata);

// How long a log entry stays even if its version has expired.
int64_t LogRetentionMs(const Metadata& metadata);

}  // namespace tarn::delta
