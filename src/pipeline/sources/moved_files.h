#pragma once

#include "pipeline/sources/seen_file_log.h"

// Tells a file that a flow has read from a new one.
namespace tarn::pipeline {

// Whether the file is as it was when it was read at the same path.
bool IsAsMarked(const storage::Entry& file, const FileMark& mark);

// Those of `unread` that were read under another path, each with the mark that it had there.
// `listed` has every file that the flow's streams now match. `has_new_sources` says that their
// paths have changed, as when a project moves; a file that only looks like one that was read then
// fails.
FileMarks FindMoved(storage::ObjectStore& store, const SeenFileLog& seen_file_log,
                    std::span<const storage::Entry> unread,
                    const std::map<std::string, storage::Entry>& listed, bool has_new_sources);

}  // namespace tarn::pipeline
