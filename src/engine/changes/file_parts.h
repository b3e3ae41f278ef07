#pragma once

#include "engine/scan/scan.h"

// Lets a feed read one data file once for many commits. Commit after commit may delete a few rows
// from all over one file, and reading each commit's rows separately would decode the file once for
// each commit.
namespace tarn::engine {

// Merges the entries that read from one file into an entry that has ScanFile::parts. The rows and
// their tags stay the same.
std::vector<ScanFile> GatherParts(const std::vector<ScanFile>& files);

// An expression for the tag of the row at `position` in `file`, which must have parts.
BoundExpr TagOfPart(const ScanFile& file, BoundExpr position);

}  // namespace tarn::engine
