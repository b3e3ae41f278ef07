#pragma once

#include "engine/files/reader.h"

namespace tarn::files {

// Deals the parts of files out to threads. They share a large file, and take small or packed ones
// each for itself.
class Parts {
  struct OpenFile;

 public:
  // One thread's place. Its ranks only grow, and are in the order of the files and their records.
  struct Cursor {
    std::shared_ptr<OpenFile> open;
    std::unique_ptr<Part> part;
    const File* file = nullptr;
    uint64_t rank = 0;
  };

  Parts(const FileFormat& format, const char* place_name, std::span<const File> files,
        ErrorPolicy& error_policy)
      : format_(format), place_name_(place_name), files_(files), error_policy_(error_policy) {}

  // False at the end. Thread-safe.
  bool Next(Cursor& cursor);
  Faults FaultsOf(const Cursor& cursor) const {
    return {cursor.file->path, place_name_, error_policy_};
  }
  size_t MostThreads() const;

  static uint64_t RankOf(size_t file) { return file << kPartBits; }

 private:
  static constexpr int kPartBits = 23;

  std::shared_ptr<OpenFile> NextFile();

  const FileFormat& format_;
  const char* place_name_;
  std::span<const File> files_;
  ErrorPolicy& error_policy_;
  std::mutex mutex_;
  size_t next_file_ = 0;
  std::shared_ptr<OpenFile> shared_;
};

}  // namespace tarn::files
