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

// The end of an object, which holds its footer or, if it is small, all of it.
struct Tail {
  uint64_t first_byte() const { return size_bytes - bytes.size(); }

  uint64_t size_bytes = 0;
  std::string tag;
  std::string bytes;
};

using TailPtr = std::shared_ptr<const Tail>;

// The tails that were last used. They are trusted until a listing or a look shows a change: a
// table's files never change, and every other file is found by one of those two. Thread-safe.
class Cache {
 public:
  explicit Cache(size_t most_bytes) : most_bytes_(most_bytes) {}

  // Null if it is not held.
  TailPtr Find(const std::string& path);

  // The one that is held, or else what `fetch` gives. Threads that ask together share one fetch.
  TailPtr FindOrFetch(const std::string& path, const std::function<TailPtr()>& fetch);

  // Take this before the request whose reply is to be added.
  uint64_t epoch();
  // Does nothing if there has been news since `epoch`, which the tail may be older than.
  void Add(const std::string& path, TailPtr tail, uint64_t epoch);

  // The object now has this tag; an empty one if it has gone, or is not known.
  void Saw(const std::string& path, const std::string& tag);
  // `tags` has every object in the folder, by its path from there.
  void SawAll(const std::string& folder, const std::map<std::string, std::string>& tags,
              bool is_one_level);

 private:
  struct Held {
    TailPtr tail;
    std::list<std::string>::iterator use;
  };
  using Map = std::map<std::string, Held>;

  Map::iterator Erase(Map::iterator held);

  const size_t most_bytes_;
  std::mutex mutex_;
  Map held_;
  std::set<std::string> fetching_;
  std::condition_variable fetched_;
  std::list<std::string> uses_;  // the latest last
  size_t bytes_ = 0;
  uint64_t epoch_ = 0;
};

}  // namespace tarn::storage::s3
