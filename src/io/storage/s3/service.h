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

// As many requests as one read, write or clean-up has under way.
constexpr size_t kWidth = 16;

// A request about the object at `path`. Refuses a path that is not a bucket's and a key's.
http::S3Request RequestFor(http::S3Request::Verb verb, const std::string& path);

// The error that `reply` amounts to. `action` is "read", "list" and so on.
[[noreturn]] void FailReply(std::string_view action, const std::string& path,
                            const http::S3Reply& reply);

// S3's requests, repeated while the fault may pass. Thread-safe.
class Service {
 public:
  explicit Service(std::shared_ptr<Keyring> keyring) : keyring_(std::move(keyring)) {}

  bool MayDelete(const std::string& path) { return keyring_->AccessTo(path).may_delete; }

  // Gives the last reply.
  http::S3Reply Send(const std::string& path, const http::S3Request& request);

  struct Written {
    Published outcome;
    http::S3Reply reply;
  };
  // For a kPut or a kComplete that has a mark, by which we know our object if a reply is lost.
  // Throws only if it certainly did not write.
  Written Write(const std::string& path, const http::S3Request& request);

  // Visits every key under the folder, decoded.
  void List(const std::string& folder, bool is_one_level,
            const std::function<void(http::S3Object&)>& visit);

 private:
  http::S3Reply SendOnce(const std::string& path, const http::S3Request& request);

  const std::shared_ptr<Keyring> keyring_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::string> regions_;  // by endpoint and bucket
};

}  // namespace tarn::storage::s3
