#pragma once

#include "iceberg/metadata.h"

// The table properties that writers honour. A value that makes no sense is an error.
namespace tarn::iceberg {

table::Settings ReadSettings(const Metadata& metadata);

bool IsEncrypted(const Metadata& metadata);

// Refuses new properties now, rather than at the write that would meet them.
void CheckProperties(const Metadata& metadata);

// How many small manifests a commit lets gather before it merges them.
int64_t ManifestsBeforeMerge(const Metadata& metadata);

}  // namespace tarn::iceberg
