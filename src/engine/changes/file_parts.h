#pragma once

#include "engine/scan/scan.h"

// Commit after commit deletes a few rows from all over one file. A feed that read each commit's
// rows by themselves would decode that file once a commit.
namespace tarn::engine {

// The same rows with the same tags, where entries for one file have become the parts of one entry.
std::vector<ScanFile> GatherParts(const std::vector<ScanFile>& files);

// The tag of the row at `position` in a file that has parts.
BoundExpr TagOfPart(const ScanFile& file, BoundExpr position);

}  // namespace tarn::engine
