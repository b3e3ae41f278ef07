#pragma once

#include <memory>
#include <string>

#include "io/storage/object_store.h"

namespace tarn::storage {

// An ObjectStore for the local file system.
std::shared_ptr<ObjectStore> MakeLocalStore();

// Makes a local folder and any missing parents, durably.
void MakeFolders(const std::string& folder);

// Syncs the folder that holds `path`, so that creating, renaming or removing the file is durable.
void SyncParent(const std::string& path);

}  // namespace tarn::storage
