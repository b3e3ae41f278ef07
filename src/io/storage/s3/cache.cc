#include "io/storage/s3/cache.h"

#include "io/storage/path.h"

namespace tarn::storage::s3 {
namespace {

size_t Cost(const std::string& path, const ObjectTail& tail) {
  constexpr size_t kNodeBytes = 256;
  return tail.bytes.size() + 2 * path.size() + kNodeBytes;
}

}  // namespace

ObjectTailPtr TailCache::Find(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  const auto found = tails_.find(PlainS3Path(path));
  if (found == tails_.end()) return nullptr;
  lru_.splice(lru_.end(), lru_, found->second.lru_position);
  return found->second.tail;
}

ObjectTailPtr TailCache::FindOrFetch(const std::string& path,
                                     const std::function<ObjectTailPtr()>& fetch) {
  {
    std::unique_lock lock(mutex_);
    fetched_.wait(lock, [&] { return fetching_.insert(path).second; });
  }
  // Lets the next waiting thread proceed, even if `fetch` throws.
  const std::shared_ptr<void> turn(nullptr, [&](void*) {
    const std::scoped_lock lock(mutex_);
    fetching_.erase(path);
    fetched_.notify_all();
  });
  const ObjectTailPtr cached = Find(path);
  return cached ? cached : fetch();
}

uint64_t TailCache::epoch() {
  const std::scoped_lock lock(mutex_);
  return epoch_;
}

void TailCache::Add(const std::string& path, ObjectTailPtr tail, uint64_t epoch) {
  const std::string plain = PlainS3Path(path);
  const std::scoped_lock lock(mutex_);
  if (const auto old = tails_.find(plain); old != tails_.end()) Erase(old);
  if (epoch != epoch_ || tail->etag.empty()) return;
  bytes_ += Cost(plain, *tail);
  tails_[plain] = {.tail = std::move(tail), .lru_position = lru_.insert(lru_.end(), plain)};
  while (bytes_ > max_bytes_) Erase(tails_.find(lru_.front()));
}

void TailCache::Observe(const std::string& path, const std::string& etag) {
  const std::scoped_lock lock(mutex_);
  ++epoch_;
  const auto found = tails_.find(PlainS3Path(path));
  if (found != tails_.end() && found->second.tail->etag != etag) Erase(found);
}

void TailCache::ObserveListing(const std::string& folder,
                               const std::map<std::string, std::string>& etags, bool is_one_level,
                               const std::string& after) {
  const std::string prefix = PlainS3Path(folder) + "/";
  const std::scoped_lock lock(mutex_);
  ++epoch_;
  for (auto cached = tails_.upper_bound(prefix + after);
       cached != tails_.end() && cached->first.starts_with(prefix);) {
    const std::string name = cached->first.substr(prefix.size());
    const auto listed = etags.find(name);
    const bool is_current = listed == etags.end()
                                ? is_one_level && name.find('/') != std::string::npos
                                : listed->second == cached->second.tail->etag;
    cached = is_current ? std::next(cached) : Erase(cached);
  }
}

TailCache::Map::iterator TailCache::Erase(Map::iterator cached) {
  bytes_ -= Cost(cached->first, *cached->second.tail);
  lru_.erase(cached->second.lru_position);
  return tails_.erase(cached);
}

}  // namespace tarn::storage::s3
