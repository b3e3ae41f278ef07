#include "pipeline/sources/files/growing_file.h"

#include <algorithm>

#include "base/compression.h"
#include "base/error.h"
#include "encoding/text/blocks.h"

namespace tarn::pipeline {
namespace {

constexpr uint64_t kStepBytes = uint64_t{1} << 20;

// Counts the lines in the file's first `size` bytes, including a last line that has no line end.
int64_t LinesIn(const storage::ReadableFile& file, uint64_t size) {
  int64_t lines = size > 0 && file.Read(size - 1, 1) != "\n" ? 1 : 0;
  for (uint64_t at = 0; at < size; at += kStepBytes)
    lines += text::CountOf('\n', file.Read(at, std::min(kStepBytes, size - at)));
  return lines;
}

}  // namespace

int64_t ChecksumOfEnds(const storage::ReadableFile& file, uint64_t size) {
  const uint64_t count = std::min<uint64_t>(size, 4096);
  return Crc32(file.Read(0, count) + file.Read(size - count, count));
}

bool HasOnlyGrown(const storage::ReadableFile& file, const SeenFile& seen_file) {
  const uint64_t end = seen_file.size_bytes;
  if (file.size() < end) return false;
  if (seen_file.tail) return ChecksumOfEnds(file, end) == seen_file.tail->checksum;
  // If the file was read whole, all that can be checked is that a record ended where it did.
  return end == 0 || end == file.size() ||
         file.Read(end - 1, 2).find_first_of("\r\n") != std::string::npos;
}

std::optional<Growth> FindGrowth(storage::ObjectStore& store, const storage::FileStatus& entry,
                                 const SeenFile* seen_file, uint64_t max_bytes) {
  const auto file = store.Open(entry.path);
  const uint64_t size = std::min(entry.size_bytes, file->size());
  const uint64_t start = seen_file != nullptr ? seen_file->size_bytes : 0;
  if (seen_file != nullptr && !HasOnlyGrown(*file, *seen_file)) {
    Fail(sqlstate::kBadState,
         "'{}' has been cut or replaced since it was read, and 'on_change' = 'append' lets it only "
         "grow. Give the new file a name of its own.",
         entry.path);
  }
  const std::string head = file->Read(0, std::min<uint64_t>(size, 2));
  if (head == "\xFF\xFE" || head == "\xFE\xFF" || head == "\x1F\x8B" || head == "\x28\xB5")
    Fail(sqlstate::kUnsupported,
         "'{}' is compressed or in UTF-16, so 'on_change' = 'append' cannot find its last line",
         entry.path);

  const int64_t lines_read =
      seen_file != nullptr && seen_file->tail ? seen_file->tail->lines : LinesIn(*file, start);
  // If the last line was read without its line end, that line end must not count as another line.
  int64_t lines = lines_read - (start > 0 && file->Read(start - 1, 1) != "\n" ? 1 : 0);
  uint64_t end = start;
  for (uint64_t at = start; at < size && (end == start || at - start < max_bytes);) {
    const std::string text =
        file->Read(at, std::min({kStepBytes, size - at, std::max<uint64_t>(max_bytes, 64)}));
    lines += text::CountOf('\n', text);
    if (const size_t last = text.rfind('\n'); last != std::string::npos) end = at + last + 1;
    at += text.size();
  }
  if (end == start) return std::nullopt;
  return Growth{.lines_read = lines_read,
                .next = {.size_bytes = end,
                         .modified_ms = entry.modified_ms,
                         .tail = SeenFile::Tail{lines, ChecksumOfEnds(*file, end)}}};
}

}  // namespace tarn::pipeline
