#pragma once

#include <memory>
#include <string>

#include "io/storage/object_store.h"

namespace tarn::storage {

std::shared_ptr<ObjectStore> MakeLocalStore();

// Makes a local folder and any missing parents, durably.
void MakeFolders(const std::string& folder);

// Makes it durable that a local file has been created, renamed or removed.
void SyncParent(const std::string& path);

}  // namespace tarn::storage
