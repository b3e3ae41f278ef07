#pragma once

#include <deque>

#include "pipeline/sources/files/file_offset.h"
#include "pipeline/sources/files/file_source.h"

namespace tarn::pipeline {

// The listed files that one flow may have yet to read. The flow works through one listing of each
// of its streams' sources before it takes the next, and then looks only at the files that are new
// in that listing. Not thread-safe.
class FileQueue {
 public:
  using Listings = std::vector<std::shared_ptr<const FileListing>>;  // One for each stream.

  // Empties the queue, and makes the next Refill look at every file.
  void Clear() { *this = {}; }
  // Replaces the queue with the files that `offset` lacks, in path order. The files that are still
  // in the queue, or were deferred, are looked at again.
  void Refill(storage::ObjectStore& store, Listings listings, FileOffset& offset,
              bool has_new_sources);
  // Has the next Refill look at a file again, even if the file has not changed.
  void Defer(const std::string& path, int64_t until_ms);
  // When the first of the deferred files can be read.
  std::optional<int64_t> due_ms() const { return due_ms_; }

  const Listings& listings() const { return listings_; }
  bool IsListed(const std::string& path) const { return StreamOf(path) < listings_.size(); }
  // Returns the index of the first stream that matches `path`.
  size_t StreamOf(const std::string& path) const;

  // Returns the listed files that `log` has under another path, each with its entry.
  SeenFiles FindMovedIn(storage::ObjectStore& store, const SeenFileLog& log) const;

  std::deque<const ListedFile*> files;  // These point into the listings.
  SeenFiles moved;  // The listed files that were read under another path, and not recorded since.

 private:
  std::vector<const ListedFile*> Candidates(Listings listings);

  Listings listings_;
  std::set<std::string> deferred_;
  std::optional<int64_t> due_ms_;
};

}  // namespace tarn::pipeline
