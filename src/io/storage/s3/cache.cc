#include "io/storage/s3/cache.h"

#include "io/storage/path.h"

namespace tarn::storage::s3 {
namespace {

size_t Cost(const std::string& path, const Tail& tail) {
  constexpr size_t kNodeBytes = 256;
  return tail.bytes.size() + 2 * path.size() + kNodeBytes;
}

}  // namespace

TailPtr Cache::Find(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  const auto found = held_.find(PlainS3Path(path));
  if (found == held_.end()) return nullptr;
  uses_.splice(uses_.end(), uses_, found->second.use);
  return found->second.tail;
}

TailPtr Cache::FindOrFetch(const std::string& path, const std::function<TailPtr()>& fetch) {
  {
    std::unique_lock lock(mutex_);
    fetched_.wait(lock, [&] { return fetching_.insert(path).second; });
  }
  const std::shared_ptr<void> turn(nullptr, [&](void*) {
    const std::scoped_lock lock(mutex_);
    fetching_.erase(path);
    fetched_.notify_all();
  });
  const TailPtr held = Find(path);
  return held ? held : fetch();
}

uint64_t Cache::epoch() {
  const std::scoped_lock lock(mutex_);
  return epoch_;
}

void Cache::Add(const std::string& path, TailPtr tail, uint64_t epoch) {
  const std::string plain = PlainS3Path(path);
  const std::scoped_lock lock(mutex_);
  if (const auto old = held_.find(plain); old != held_.end()) Erase(old);
  if (epoch != epoch_ || tail->tag.empty()) return;
  bytes_ += Cost(plain, *tail);
  held_[plain] = {std::move(tail), uses_.insert(uses_.end(), plain)};
  while (bytes_ > most_bytes_) Erase(held_.find(uses_.front()));
}

void Cache::Saw(const std::string& path, const std::string& tag) {
  const std::scoped_lock lock(mutex_);
  ++epoch_;
  const auto found = held_.find(PlainS3Path(path));
  if (found != held_.end() && found->second.tail->tag != tag) Erase(found);
}

void Cache::SawAll(const std::string& folder, const std::map<std::string, std::string>& tags,
                   bool is_one_level) {
  const std::string prefix = PlainS3Path(folder) + "/";
  const std::scoped_lock lock(mutex_);
  ++epoch_;
  for (auto held = held_.lower_bound(prefix);
       held != held_.end() && held->first.starts_with(prefix);) {
    const std::string name = held->first.substr(prefix.size());
    const auto listed = tags.find(name);
    const bool stands = listed == tags.end() ? is_one_level && name.find('/') != std::string::npos
                                             : listed->second == held->second.tail->tag;
    held = stands ? std::next(held) : Erase(held);
  }
}

Cache::Map::iterator Cache::Erase(Map::iterator held) {
  bytes_ -= Cost(held->first, *held->second.tail);
  uses_.erase(held->second.use);
  return held_.erase(held);
}

}  // namespace tarn::storage::s3
