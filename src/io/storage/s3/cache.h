#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace tarn::storage::s3 {

// The last bytes of an object, which hold its footer. A small object's tail is the whole object.
struct ObjectTail {
  uint64_t first_byte() const { return size_bytes - bytes.size(); }

  uint64_t size_bytes = 0;  // The size of the whole object.
  std::string etag;
  std::string bytes;
};

using ObjectTailPtr = std::shared_ptr<const ObjectTail>;

// An LRU cache of object tails. A tail is trusted until a LIST or a HEAD shows that the object has
// changed. That is safe because a table's files never change, and every other file is found by LIST
// or HEAD before it is read. Thread-safe.
class TailCache {
 public:
  explicit TailCache(size_t max_bytes) : max_bytes_(max_bytes) {}

  // Null if the tail is not cached.
  ObjectTailPtr Find(const std::string& path);

  // The cached tail, or else the result of `fetch`, which should Add it. Threads that ask for the
  // same path take turns, so that they share one fetch.
  ObjectTailPtr FindOrFetch(const std::string& path, const std::function<ObjectTailPtr()>& fetch);

  // A counter of the calls of Observe and ObserveListing. Read it before sending the request whose
  // reply will be passed to Add.
  uint64_t epoch();
  // Evicts any old tail of `path`, and caches `tail`. The new tail is not cached if it has no ETag,
  // or if anything has been observed since `epoch`, because it may then be stale.
  void Add(const std::string& path, ObjectTailPtr tail, uint64_t epoch);

  // Evicts the object's tail unless it has this ETag. Pass an empty ETag if the object is gone or
  // its state is unknown.
  void Observe(const std::string& path, const std::string& etag);
  // Evicts the tails that a listing of `folder` shows to be stale. `etags` has every listed object,
  // by its path relative to the folder. The listing began after the relative path `after`.
  void ObserveListing(const std::string& folder, const std::map<std::string, std::string>& etags,
                      bool is_one_level, const std::string& after);

 private:
  struct CachedTail {
    ObjectTailPtr tail;
    std::list<std::string>::iterator lru_position;  // This entry's place in `lru_`.
  };
  using Map = std::map<std::string, CachedTail>;

  Map::iterator Erase(Map::iterator cached);

  const size_t max_bytes_;
  std::mutex mutex_;
  Map tails_;
  std::set<std::string> fetching_;  // The paths that some thread is fetching.
  std::condition_variable fetched_;
  std::list<std::string> lru_;  // Paths, with the most recently used last.
  size_t bytes_ = 0;
  uint64_t epoch_ = 0;
};

}  // namespace tarn::storage::s3
