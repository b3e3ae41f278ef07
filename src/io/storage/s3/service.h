#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "io/http/network.h"
#include "io/storage/keyring.h"
#include "io/storage/object_store.h"

namespace tarn::storage::s3 {

// The most requests that one read, prefetch or bulk delete has in flight.
constexpr size_t kMaxConcurrentRequests = 16;

// A request for the object at `path`. Fails unless the path is a valid s3://bucket/key.
http::S3Request RequestFor(http::S3Request::Verb verb, const std::string& path);

// Throws the error that a failed `reply` stands for. `action` is a verb, such as "read" or "list".
[[noreturn]] void FailReply(std::string_view action, const std::string& path,
                            const http::S3Reply& reply);

// Sends S3 requests with credentials from a keyring. It retries transient errors, renews expired
// keys, and learns each bucket's region. Thread-safe.
class S3Service {
 public:
  explicit S3Service(std::shared_ptr<Keyring> keyring) : keyring_(std::move(keyring)) {}

  bool MayDelete(const std::string& path) { return keyring_->AccessTo(path).may_delete; }

  // Retries while the error is transient. Returns the last reply, which may be a failure.
  http::S3Reply Send(const std::string& path, const http::S3Request& request);

  // The outcome of a write, and the reply that decided it.
  struct WriteResult {
    PublishOutcome outcome;
    http::S3Reply reply;
  };

  // Sends a kPut or a kComplete. The request must have a write id, by which a HEAD recognises the
  // object if the reply is lost. Throws only if the object was certainly not written.
  WriteResult Write(const std::string& path, const http::S3Request& request);

  // Visits each listed object, across all pages. The keys are decoded, and relative to `folder`.
  // If `after` is not empty, the listing starts after that relative key.
  void List(const std::string& folder, bool is_one_level, const std::string& after,
            const std::function<void(http::S3Object&)>& visit);

 private:
  // Does not retry transient errors, but does resend to correct the region or the keys.
  http::S3Reply SendOnce(const std::string& path, const http::S3Request& request);

  const std::shared_ptr<Keyring> keyring_;
  std::mutex mutex_;
  // Buckets' regions, by endpoint and bucket.
  std::map<std::pair<std::string, std::string>, std::string> regions_;
};

}  // namespace tarn::storage::s3
