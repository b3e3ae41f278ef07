#pragma once

#include <memory>

#include "io/storage/keyring.h"
#include "io/storage/object_store.h"

namespace tarn::storage::s3 {

// Refuses a path that no request could name.
void CheckPath(const std::string& path);

// A folder exists while it holds an object. Times are in whole seconds.
std::shared_ptr<ObjectStore> MakeStore(std::shared_ptr<Keyring> keyring);

}  // namespace tarn::storage::s3
