#include "engine/files/scan/part_scheduler.h"

namespace tarn::files {

struct PartScheduler::OpenFile {
  size_t position = 0;
  std::mutex mutex;
  std::unique_ptr<Reader> reader;
  uint64_t parts = 0;
  std::atomic<bool> has_ended = false;
};

std::shared_ptr<PartScheduler::OpenFile> PartScheduler::NextFile() {
  constexpr uint64_t kLargeBytes = uint64_t{8} << 20;
  const std::scoped_lock lock(mutex_);
  if (shared_ && !shared_->has_ended) return shared_;
  shared_.reset();
  if (next_file_ == files_.size()) return nullptr;
  auto open = std::make_shared<OpenFile>();
  open->position = next_file_++;
  const File& file = files_[open->position];
  if (next_file_ == files_.size() || (file.size_bytes > kLargeBytes && !file.is_compressed()))
    shared_ = open;
  return open;
}

bool PartScheduler::Next(Cursor& cursor) {
  cursor.part.reset();
  for (;; cursor.open.reset()) {
    if (!cursor.open) cursor.open = NextFile();
    if (!cursor.open) return false;
    OpenFile& open = *cursor.open;
    const std::scoped_lock lock(open.mutex);
    if (open.has_ended) continue;
    cursor.file = &files_[open.position];
    cursor.rank = RankOf(open.position) + ++open.parts;
    try {
      if (open.parts >> kPartBits > 0) Fail(sqlstate::kLimit, "it is too large");
      if (!open.reader) open.reader = format_.Open(*cursor.file, ReporterFor(cursor));
      cursor.part = open.reader->Next(ReporterFor(cursor));
    } catch (const Error& error) {
      open.has_ended = true;
      FailInFile(error, cursor.file->path);
    }
    if (cursor.part) return true;
    open.has_ended = true;
  }
}

size_t PartScheduler::MaxThreads() const {
  constexpr uint64_t kBytesPerThread = uint64_t{64} << 10;
  size_t threads = 1;
  for (const File& file : files_) threads += file.size_bytes / kBytesPerThread;
  return std::max(threads, files_.size());
}

}  // namespace tarn::files
