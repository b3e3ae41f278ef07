#pragma once

#include "pipeline/sources/files/seen_file_log.h"

// Reads a text file as lines are appended to it, for 'on_change' = 'append'.
namespace tarn::pipeline {

// The part of a file that is to be read next.
struct Growth {
  int64_t lines_read = 0;  // How many lines earlier batches have read.
  // The file's entry once the part has been read. For a growing file, the part ends at a line end.
  SeenFile next;
};

// Returns a checksum of the first and the last 4 kB among the file's first `size` bytes.
int64_t ChecksumOfEnds(const storage::ReadableFile& file, uint64_t size);

// Whether the part of the file that was read still seems to be there, unchanged.
bool HasOnlyGrown(const storage::ReadableFile& file, const SeenFile& seen_file);

// Finds the whole lines that follow the part in `seen_file`, which is null for a new file. Takes
// about `max_bytes`, and returns nothing if there is no new line. Fails if the part that was read
// before is no longer there.
std::optional<Growth> FindGrowth(storage::ObjectStore& store, const storage::FileStatus& file,
                                 const SeenFile* seen_file, uint64_t max_bytes);

}  // namespace tarn::pipeline
