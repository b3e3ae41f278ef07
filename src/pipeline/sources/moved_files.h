#pragma once

#include "pipeline/sources/seen_file_log.h"

// Tells a file that a flow has already read, perhaps under another path, from a new file.
namespace tarn::pipeline {

// Whether the file is the same as when the flow read it at this path.
bool IsUnchanged(const storage::FileStatus& file, const SeenFile& seen_file);

// Returns the files among `unread` that were read under another path, each with the entry that it
// had there. `listed` has every file that the flow's streams match.
//
// `has_new_sources` says that the streams' paths have changed, as when a project moves. A file that
// has only the name and the size of a file that was read is then an error.
SeenFiles FindMoved(storage::ObjectStore& store, const SeenFileLog& seen_file_log,
                    std::span<const storage::FileStatus> unread,
                    const std::map<std::string, storage::FileStatus>& listed, bool has_new_sources);

}  // namespace tarn::pipeline
