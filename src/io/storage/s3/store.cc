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

// A listing gives milliseconds, but a look does not, and the two must agree.
Entry ToEntry(std::string path, const http::S3Object& object) {
  // Some stores quote an ETag in a header, and not in a listing.
  std::string etag = object.tag;
  std::erase(etag, '"');
  return {.path = std::move(path),
          .size_bytes = object.size_bytes,
          .modified_ms = object.modified_ms / 1000 * 1000,
          .etag = std::move(etag)};
}

class Store final : public ObjectStore {
 public:
  explicit Store(std::shared_ptr<Keyring> keyring)
      : client_(new Client{Service(std::move(keyring)), Cache(kCacheBytes)}) {}

  std::unique_ptr<ReadableFile> Open(const std::string& path) override {
    return OpenObject(client_, path);
  }
  std::unique_ptr<WritableFile> Create(const std::string& path) override {
    return CreateObject(client_, path, true);
  }
  std::unique_ptr<WritableFile> Overwrite(const std::string& path) override {
    return CreateObject(client_, path, false);
  }

  Published Publish(const std::string& path, std::string_view bytes) override {
    CheckConditionalWrites(path);
    return PutObject(*client_, path, bytes, true).outcome;
  }

  void Replace(const std::string& path, std::string_view bytes) override {
    const auto file = Overwrite(path);
    file->Append(bytes);
    file->Finish();
  }

  std::optional<Entry> Stat(const std::string& path) override {
    if (const S3Request head = RequestFor(S3Request::kHead, path);
        !head.key.empty() && !path.ends_with('/')) {
      const http::S3Reply reply = client_->service.Send(path, head);
      client_->cache.Saw(path, reply.object.tag);
      // Some tools mark a folder with an empty object of its name.
      if (reply.is_ok() && reply.object.size_bytes == 0 && IsFolder(path)) return Entry{path, true};
      if (reply.is_ok()) return ToEntry(path, reply.object);
      // Keys that are good for what lies in a folder need not be for its own name.
      if (reply.status != 404 && reply.status != 403) FailReply("open", path, reply);
      if (!IsFolder(path)) {
        if (reply.status == 403) FailReply("open", path, reply);
        return std::nullopt;
      }
    } else if (!IsFolder(path)) {
      return std::nullopt;
    }
    return Entry{path, true};
  }

  std::vector<Entry> List(const std::string& folder) override { return Entries(folder, true); }
  std::vector<Entry> ListFiles(const std::string& folder) override {
    return Entries(folder, false);
  }

  void Remove(const std::string& path) override {
    const S3Request request = RequestFor(S3Request::kDelete, path);
    if (request.key.empty()) return;
    if (!MayRemove(path)) {
      Fail(sqlstate::kPermission,
           "Cannot remove '{}': its catalog has 's3.delete-enabled' = 'false'", path);
    }
    const http::S3Reply reply = client_->service.Send(path, request);
    client_->cache.Saw(path, "");
    if (!reply.is_ok() && reply.status != 404) FailReply("remove", path, reply);
  }

  bool MayRemove(const std::string& path) override { return client_->service.MayDelete(path); }

  void RemoveAll(std::span<const std::string> paths) override {
    Concurrently(paths.size(), kWidth, [&](size_t i) { Remove(paths[i]); });
  }

  void Prefetch(std::span<const std::string> paths) override {
    std::vector<std::string> missing;
    for (const std::string& path : paths.first(std::min(paths.size(), kPrefetchedFiles))) {
      if (!client_->cache.Find(path)) missing.push_back(path);
    }
    try {
      if (missing.size() > 1)
        Concurrently(missing.size(), kWidth, [&](size_t i) { Open(missing[i]); });
    } catch (const Error&) {
      return;  // the read that needs the file will say so
    }
  }

 private:
  bool IsFolder(const std::string& path) {
    S3Request request = RequestFor(S3Request::kList, JoinPath(path, ""));
    request.most_keys = 1;
    const http::S3Reply reply = client_->service.Send(path, request);
    if (!reply.is_ok()) FailReply("open", path, reply);
    return request.key.empty() || !reply.listed.empty() || reply.next_page;
  }

  std::vector<Entry> Entries(const std::string& folder, bool is_one_level) {
    std::vector<Entry> entries;
    std::map<std::string, std::string> tags;
    client_->service.List(folder, is_one_level, [&](http::S3Object& object) {
      if (!object.key.empty() && !object.key.ends_with('/')) {
        entries.push_back(ToEntry(JoinPath(folder, object.key), object));
        tags[object.key] = std::move(object.tag);
      } else if (is_one_level && !object.key.empty()) {
        object.key.pop_back();
        entries.push_back({JoinPath(folder, object.key), true});
      }
    });
    client_->cache.SawAll(folder, tags, is_one_level);
    std::ranges::sort(entries, {}, &Entry::path);
    return entries;
  }

  // A store that passes over the condition would let two writers make the same commit.
  void CheckConditionalWrites(const std::string& path) {
    const std::string bucket = RequestFor(S3Request::kPut, path).bucket;
    if (const std::scoped_lock lock(mutex_); checked_buckets_.contains(bucket)) return;
    const std::string probe = JoinPath(Parent(path), Format(".{}.tmp", RandomUuid()));
    WriteWhole(probe, "");
    const auto [outcome, reply] = PutObject(*client_, probe, "", true);
    // A writer may be denied this, so the reply does not matter.
    if (MayRemove(probe)) client_->service.Send(probe, RequestFor(S3Request::kDelete, probe));
    if (outcome == Published::kUnknown) FailReply("write", path, reply);
    if (outcome == Published::kDone) {
      Fail(sqlstate::kUnsupported,
           "Cannot commit '{}': this store ignores conditional writes (If-None-Match), so one "
           "writer could undo another",
           path);
    }
    const std::scoped_lock lock(mutex_);
    checked_buckets_.insert(bucket);
  }

  const std::shared_ptr<Client> client_;
  std::mutex mutex_;
  std::set<std::string> checked_buckets_;
};

}  // namespace

void CheckPath(const std::string& path) { RequestFor(S3Request::kHead, path); }

std::shared_ptr<ObjectStore> MakeStore(std::shared_ptr<Keyring> keyring) {
  return std::make_shared<Store>(std::move(keyring));
}

}  // namespace tarn::storage::s3
