#pragma once

#include <memory>

#include "io/storage/keyring.h"
#include "io/storage/object_store.h"

namespace tarn::storage::s3 {

// Fails unless `path` is a valid s3://bucket/key. Sends no request.
void CheckPath(const std::string& path);

// An ObjectStore for S3 and compatible stores. A folder exists as long as it holds an object.
// Modification times are in whole seconds.
std::shared_ptr<ObjectStore> MakeStore(std::shared_ptr<Keyring> keyring);

}  // namespace tarn::storage::s3
