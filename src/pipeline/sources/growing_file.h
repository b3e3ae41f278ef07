#pragma once

#include "pipeline/sources/seen_file_log.h"

namespace tarn::pipeline {

// The part of a growing text file that is to be read next.
struct Growth {
  int64_t lines_read = 0;
  FileMark next;  // as far as a line end
};

// A checksum of the first and the last 4 kB among the file's first `size` bytes.
int64_t ChecksumOfEnds(const storage::ReadableFile& file, uint64_t size);

// Whether what was read of it still seems to be there.
bool HasOnlyGrown(const storage::ReadableFile& file, const FileMark& mark);

// Nothing if no whole line follows `mark`, which may be null. It takes about `most_bytes`, and
// fails if what was read before is no longer there.
std::optional<Growth> FindGrowth(storage::ObjectStore& store, const storage::Entry& file,
                                 const FileMark* mark, uint64_t most_bytes);

}  // namespace tarn::pipeline
