#pragma once

#include "io/storage/object_store.h"
#include "io/storage/s3/cache.h"
#include "io/storage/s3/service.h"

// Reads and writes single S3 objects.
namespace tarn::storage::s3 {

// How much of an object is fetched when it is opened. This covers nearly any Parquet footer, and
// takes less time to transfer than another round trip would.
constexpr size_t kTailBytes = size_t{256} << 10;

// The state that an S3 store shares with its open files, which may outlive the store.
struct S3Context {
  S3Service service;
  TailCache cache;
};

// Opening costs one request, or none if the object's tail is cached. Every read sees the version of
// the object that was opened, or fails.
std::unique_ptr<ReadableFile> OpenObject(std::shared_ptr<S3Context> context,
                                         const std::string& path);

// The object does not appear until Finish. A large object is uploaded in parts as it is written.
std::unique_ptr<WritableFile> CreateObject(std::shared_ptr<S3Context> context,
                                           const std::string& path, bool only_if_absent);

// Writes a whole object with a single PUT.
S3Service::WriteResult PutObject(S3Context& context, const std::string& path,
                                 std::string_view bytes, bool only_if_absent);

}  // namespace tarn::storage::s3
