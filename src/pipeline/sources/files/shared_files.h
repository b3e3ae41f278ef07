#pragma once

#include <list>
#include <mutex>

#include "engine/files/debezium/split_file.h"
#include "pipeline/sources/files/seen_file_log.h"

namespace tarn::pipeline {

// A file of Debezium events that has been read once for many flows.
struct SharedFile {
  SeenFile entry;  // The file as it was when it was read.
  std::shared_ptr<const files::debezium::SplitFile> events;
};

// The files of one source that some of its flows have read, and that others will. Thread-safe.
class SharedFiles {
 public:
  // Returns the file's contents, which only the first caller reads. They are kept until `readers`
  // calls have asked for them. `position` is that of the listing in which the file was found.
  // Returns null if the file cannot be split or is no longer as it was listed, and the caller must
  // then read the file itself.
  std::shared_ptr<const SharedFile> Take(ClientContext& context, const files::Source& source,
                                         const files::File& file, uint64_t position,
                                         size_t readers);
  // Drops the files that were found at or before `position`.
  void DropUpTo(uint64_t position);

 private:
  // One file, which may still be being read.
  struct Slot {
    std::string key;
    uint64_t position = 0;
    uint64_t bytes = 0;
    size_t takes = 0;

    std::mutex mutex;  // Guards the remaining members.
    bool is_read = false;
    std::shared_ptr<const SharedFile> file;
  };
  using Slots = std::list<std::shared_ptr<Slot>>;

  Slots::iterator Drop(Slots::iterator slot);

  std::mutex mutex_;
  Slots slots_;  // The oldest comes first.
  std::map<std::string, Slots::iterator> by_key_;
  uint64_t bytes_ = 0;
};

}  // namespace tarn::pipeline
