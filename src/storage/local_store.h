#pragma once

#include <memory>
#include <string>

#include "storage/object_store.h"

namespace tarn::storage {

std::shared_ptr<ObjectStore> MakeLocalStore();

// Makes a local folder and any missing parents, durably.
void MakeFolders(const std::string& folder);

}  // namespace tarn::storage
