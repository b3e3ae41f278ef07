#pragma once

#include <string>
#include <vector>

#include "storage/object_store.h"

namespace tarn::files {

// The files that a file name, a folder or a glob stands for, sorted. None is an error. Folders
// and wildcards pass over names that start with . or _, and ** spans folders.
std::vector<std::string> ListSource(storage::ObjectStore& store, const std::string& path);

}  // namespace tarn::files
