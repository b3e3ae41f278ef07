#pragma once

#include "pipeline/sources/files/seen_file_log.h"

// Tells a file that a flow has already read, perhaps under another path, from a new file.
namespace tarn::pipeline {

// Whether the file is the same as when the flow read it at this path.
bool IsUnchanged(const storage::FileStatus& file, const SeenFile& seen_file);

// Returns the key=value folders in a file's path. Such a folder gives its files' rows a column, so
// the same bytes under another such folder are new rows.
std::string KeyFolders(const std::string& path);

// Returns the entries of `log` that could be those of the `unread` files under another path.
SeenFiles FindResembling(const SeenFileLog& log,
                         std::span<const storage::FileStatus* const> unread);

// Says whether some stream of a flow matches the file at a path.
using IsListed = std::function<bool(const std::string& path)>;

// Returns the files among `unread` that were read under another path, each with the entry that it
// had there. Only `seen_files` are considered.
//
// `has_new_sources` says that the streams' paths have changed, as when a project moves. A file that
// has only the name and the size of a file that was read is then an error.
SeenFiles FindMoved(storage::ObjectStore& store, const SeenFiles& seen_files,
                    std::span<const storage::FileStatus* const> unread, const IsListed& is_listed,
                    bool has_new_sources);

}  // namespace tarn::pipeline
