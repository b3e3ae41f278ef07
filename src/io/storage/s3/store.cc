#include "io/storage/s3/store.h"

#include <algorithm>
#include <set>

#include "base/concurrently.h"
#include "base/error.h"
#include "base/ids.h"
#include "io/storage/path.h"
#include "io/storage/s3/objects.h"

namespace tarn::storage::s3 {
namespace {

using http::S3Request;

constexpr size_t kCacheBytes = size_t{64} << 20;

// LIST gives milliseconds and HEAD only seconds. The two must agree, so times are cut to seconds.
FileStatus ToFileStatus(std::string path, const http::S3Object& object) {
  // Some stores quote an ETag in a header, and not in a listing.
  std::string etag = object.etag;
  std::erase(etag, '"');
  return {.path = std::move(path),
          .size_bytes = object.size_bytes,
          .modified_ms = object.modified_ms / 1000 * 1000,
          .etag = std::move(etag)};
}

class S3Store final : public ObjectStore {
 public:
  explicit S3Store(std::shared_ptr<Keyring> keyring)
      : context_(new S3Context{S3Service(std::move(keyring)), TailCache(kCacheBytes)}) {}

  std::unique_ptr<ReadableFile> Open(const std::string& path) override {
    return OpenObject(context_, path);
  }
  std::unique_ptr<WritableFile> Create(const std::string& path) override {
    return CreateObject(context_, path, /*only_if_absent=*/true);
  }
  std::unique_ptr<WritableFile> Overwrite(const std::string& path) override {
    return CreateObject(context_, path, /*only_if_absent=*/false);
  }

  PublishOutcome Publish(const std::string& path, std::string_view bytes) override {
    CheckConditionalWrites(path);
    return PutObject(*context_, path, bytes, /*only_if_absent=*/true).outcome;
  }

  void Replace(const std::string& path, std::string_view bytes) override {
    const auto file = Overwrite(path);
    file->Append(bytes);
    file->Finish();
  }

  std::optional<FileStatus> Stat(const std::string& path) override {
    if (const S3Request head = RequestFor(S3Request::kHead, path);
        !head.key.empty() && !path.ends_with('/')) {
      const http::S3Reply reply = context_->service.Send(path, head);
      context_->cache.Observe(path, reply.object.etag);
      // Some tools mark a folder with an empty object of its name.
      if (reply.is_ok() && reply.object.size_bytes == 0 && IsFolder(path))
        return FileStatus{.path = path, .is_folder = true};
      if (reply.is_ok()) return ToFileStatus(path, reply.object);
      // Credentials for a folder's contents may not cover the folder's own name, so a 403 is not
      // final.
      if (reply.status != 404 && reply.status != 403) FailReply("open", path, reply);
      if (!IsFolder(path)) {
        if (reply.status == 403) FailReply("open", path, reply);
        return std::nullopt;
      }
    } else if (!IsFolder(path)) {
      return std::nullopt;
    }
    return FileStatus{.path = path, .is_folder = true};
  }

  std::vector<FileStatus> List(const std::string& folder) override {
    return Entries(folder, /*is_one_level=*/true);
  }
  std::vector<FileStatus> ListAfter(const std::string& folder, const std::string& name) override {
    return Entries(folder, /*is_one_level=*/true, name);
  }
  std::vector<FileStatus> ListFiles(const std::string& folder) override {
    return Entries(folder, /*is_one_level=*/false);
  }

  void Remove(const std::string& path) override {
    const S3Request request = RequestFor(S3Request::kDelete, path);
    if (request.key.empty()) return;
    if (!MayRemove(path)) {
      Fail(sqlstate::kPermission,
           "Cannot remove '{}': its catalog has 's3.delete-enabled' = 'false'", path);
    }
    const http::S3Reply reply = context_->service.Send(path, request);
    context_->cache.Observe(path, "");
    if (!reply.is_ok() && reply.status != 404) FailReply("remove", path, reply);
  }

  bool MayRemove(const std::string& path) override { return context_->service.MayDelete(path); }

  void RemoveAll(std::span<const std::string> paths) override {
    Concurrently(paths.size(), kMaxConcurrentRequests, [&](size_t i) { Remove(paths[i]); });
  }

  void Prefetch(std::span<const std::string> paths) override {
    std::vector<std::string> missing;
    for (const std::string& path : paths.first(std::min(paths.size(), kPrefetchedFiles))) {
      if (!context_->cache.Find(path)) missing.push_back(path);
    }
    try {
      if (missing.size() > 1)
        Concurrently(missing.size(), kMaxConcurrentRequests, [&](size_t i) { Open(missing[i]); });
    } catch (const Error&) {
      return;  // The read that needs the file will report the error.
    }
  }

 private:
  bool IsFolder(const std::string& path) {
    S3Request request = RequestFor(S3Request::kList, JoinPath(path, ""));
    request.max_keys = 1;
    const http::S3Reply reply = context_->service.Send(path, request);
    if (!reply.is_ok()) FailReply("open", path, reply);
    return request.key.empty() || !reply.listed.empty() || reply.next_page_token;
  }

  std::vector<FileStatus> Entries(const std::string& folder, bool is_one_level,
                                  const std::string& after = "") {
    std::vector<FileStatus> entries;
    std::map<std::string, std::string> etags;
    context_->service.List(folder, is_one_level, after, [&](http::S3Object& object) {
      if (object.key <= after) return;  // Some stores ignore the start of a listing.
      if (!object.key.empty() && !object.key.ends_with('/')) {
        entries.push_back(ToFileStatus(JoinPath(folder, object.key), object));
        etags[object.key] = std::move(object.etag);
      } else if (is_one_level && !object.key.empty()) {
        object.key.pop_back();
        entries.push_back({.path = JoinPath(folder, object.key), .is_folder = true});
      }
    });
    context_->cache.ObserveListing(folder, etags, is_one_level, after);
    std::ranges::sort(entries, {}, &FileStatus::path);
    return entries;
  }

  // Checks, once for each bucket, that the store honours If-None-Match. A store that ignores the
  // condition would let two writers commit the same version.
  void CheckConditionalWrites(const std::string& path) {
    const std::string bucket = RequestFor(S3Request::kPut, path).bucket;
    if (const std::scoped_lock lock(mutex_); checked_buckets_.contains(bucket)) return;
    const std::string probe = JoinPath(Parent(path), Format(".{}.tmp", RandomUuid()));
    WriteWhole(probe, "");
    const auto [outcome, reply] = PutObject(*context_, probe, "", /*only_if_absent=*/true);
    // A writer may lack permission to delete, so the reply is ignored.
    if (MayRemove(probe)) context_->service.Send(probe, RequestFor(S3Request::kDelete, probe));
    if (outcome == PublishOutcome::kUnknown) FailReply("write", path, reply);
    if (outcome == PublishOutcome::kDone) {
      Fail(sqlstate::kUnsupported,
           "Cannot commit '{}': this store ignores conditional writes (If-None-Match), so one "
           "writer could undo another",
           path);
    }
    const std::scoped_lock lock(mutex_);
    checked_buckets_.insert(bucket);
  }

  const std::shared_ptr<S3Context> context_;
  std::mutex mutex_;
  std::set<std::string> checked_buckets_;
};

}  // namespace

void CheckPath(const std::string& path) { RequestFor(S3Request::kHead, path); }

std::shared_ptr<ObjectStore> MakeStore(std::shared_ptr<Keyring> keyring) {
  return std::make_shared<S3Store>(std::move(keyring));
}

}  // namespace tarn::storage::s3
