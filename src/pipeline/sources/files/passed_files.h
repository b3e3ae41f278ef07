#pragma once

#include <shared_mutex>
#include <unordered_map>

#include "pipeline/sources/files/moved_files.h"
#include "pipeline/sources/progress_log.h"

namespace tarn::pipeline {

// The files of one source that some flow has read whole and got no rows from. Hundreds of flows may
// pass the same file, so each file is stored once, under a number, and a flow keeps only a bitmap
// of numbers. Thread-safe.
class PassedFiles {
 public:
  // `log` must outlive this object.
  PassedFiles(std::string source, ProgressLog& log) : source_(std::move(source)), log_(log) {}

  // Reads the stored files, unless that has been done. Call this before any method but Forget.
  void Load();

  // Returns the entry for `path` among `numbers`.
  std::optional<SeenFile> Find(const std::string& path, const table::Positions& numbers) const;
  // Adds to `found` the entries among `numbers` that could be `file` under another path.
  void FindResembling(const storage::FileStatus& file, const table::Positions& numbers,
                      SeenFiles& found) const;
  bool Has(uint64_t number) const;
  size_t size() const;

  // Stores the files that are new, and adds the number of each file to `numbers`.
  void Add(const SeenFiles& files, table::Positions& numbers);
  // Removes the files that are gone, if there are enough of them.
  void Forget(const IsListed& is_listed);

 private:
  using Entry = std::pair<std::string, SeenFile>;

  void Index(uint64_t number, Entry entry);

  const std::string source_;
  ProgressLog& log_;
  mutable std::shared_mutex mutex_;
  bool is_loaded_ = false;
  std::unordered_map<uint64_t, Entry> by_number_;
  std::unordered_multimap<std::string_view, uint64_t> by_path_;  // The paths are in `by_number_`.
  std::unordered_multimap<size_t, uint64_t> by_trait_;           // By a hash of what a move keeps.
};

// Whether it is worth rewriting a record of `total` files in order to drop the `gone` ones.
inline bool IsWorthForgetting(size_t gone, size_t total) {
  return gone >= std::max<size_t>(100, total / 4);
}

}  // namespace tarn::pipeline
