#pragma once

#include "io/storage/object_store.h"
#include "io/storage/s3/cache.h"
#include "io/storage/s3/service.h"

// Reading and writing one object.
namespace tarn::storage::s3 {

// Enough for nearly any Parquet footer, and less than a round trip's worth of bytes.
constexpr size_t kTailBytes = size_t{256} << 10;

// What the open files of a store share.
struct Client {
  Service service;
  Cache cache;
};

// Costs one request, or none if the cache has its tail. Every read is of that one version.
std::unique_ptr<ReadableFile> OpenObject(std::shared_ptr<Client> client, const std::string& path);

// Nothing appears until Finish. A large one is sent in parts while it is written.
std::unique_ptr<WritableFile> CreateObject(std::shared_ptr<Client> client, const std::string& path,
                                           bool only_if_absent);

Service::Written PutObject(Client& client, const std::string& path, std::string_view bytes,
                           bool only_if_absent);

}  // namespace tarn::storage::s3
