#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/storage/object_store.h"

namespace tarn::files {

struct File : storage::Entry {
  bool is_packed() const;
  // That of what it holds, if it is packed.
  std::string_view Extension() const;

  std::string name;                  // its path from the root
  std::vector<std::string> folders;  // on that path

  // Set for text that is still growing. It is read from after that line, and only up to its size.
  std::optional<int64_t> lines_read;
  // Set by a stream of a change log, in place of the option 'epoch'.
  std::optional<int64_t> epoch;
};

// The folder that `path` is, or that holds its file or all of its matches.
std::string RootOf(storage::ObjectStore& store, const std::string& path);

// The files that a file name, a folder or a glob stands for, sorted. Folders and wildcards pass
// over names that start with . or _, and ** spans folders.
std::vector<File> ListSource(storage::ObjectStore& store, const std::string& path);

}  // namespace tarn::files
