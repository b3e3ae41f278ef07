#pragma once

#include "engine/files/reader.h"

namespace tarn::files {

// Hands out the parts of a scan's files to threads. The threads share a large file and the last
// file. Any other file, whether small or compressed, goes to a single thread.
class PartScheduler {
  struct OpenFile;

 public:
  // The part that one thread is reading.
  struct Cursor {
    std::shared_ptr<OpenFile> open;
    std::unique_ptr<Part> part;
    const File* file = nullptr;
    // The part's place in the order of the files and their records. A cursor's rank only grows.
    uint64_t rank = 0;
  };

  PartScheduler(const FileFormat& format, const char* record_noun, std::span<const File> files,
                ErrorPolicy& error_policy)
      : format_(format), record_noun_(record_noun), files_(files), error_policy_(error_policy) {}

  // Moves `cursor` to the next unread part. Returns false if no part is left. Thread-safe.
  bool Next(Cursor& cursor);
  ErrorReporter ReporterFor(const Cursor& cursor) const {
    return {cursor.file->path, record_noun_, error_policy_};
  }
  // How many threads the files can keep busy.
  size_t MaxThreads() const;

  // A rank below every part of the file with this index, and above every part of earlier files.
  static uint64_t RankOf(size_t file) { return file << kPartBits; }

 private:
  static constexpr int kPartBits = 23;

  std::shared_ptr<OpenFile> NextFile();

  const FileFormat& format_;
  const char* record_noun_;
  std::span<const File> files_;
  ErrorPolicy& error_policy_;
  std::mutex mutex_;
  size_t next_file_ = 0;
  std::shared_ptr<OpenFile> shared_;  // The file that idle threads join, or null.
};

}  // namespace tarn::files
