#include "pipeline/sources/growing_file.h"

#include <algorithm>

#include "base/compression.h"
#include "base/error.h"
#include "encoding/text/blocks.h"

namespace tarn::pipeline {
namespace {

constexpr uint64_t kStepBytes = uint64_t{1} << 20;

// A last line that has no end counts too.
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

bool HasOnlyGrown(const storage::ReadableFile& file, const FileMark& mark) {
  const uint64_t end = mark.size_bytes;
  if (file.size() < end) return false;
  if (mark.tail) return ChecksumOfEnds(file, end) == mark.tail->checksum;
  // Of a file that was read whole, all that is known is that a record ended there.
  return end == 0 || end == file.size() ||
         file.Read(end - 1, 2).find_first_of("\r\n") != std::string::npos;
}

std::optional<Growth> FindGrowth(storage::ObjectStore& store, const storage::Entry& entry,
                                 const FileMark* mark, uint64_t most_bytes) {
  const auto file = store.Open(entry.path);
  const uint64_t size = std::min(entry.size_bytes, file->size());
  const uint64_t start = mark != nullptr ? mark->size_bytes : 0;
  if (mark != nullptr && !HasOnlyGrown(*file, *mark)) {
    Fail(sqlstate::kBadState,
         "'{}' has been cut or replaced since it was read, and 'on_change' = 'append' lets it only "
         "grow. Give the new file a name of its own.",
         entry.path);
  }
  const std::string head = file->Read(0, std::min<uint64_t>(size, 2));
  if (head == "\xFF\xFE" || head == "\xFE\xFF" || head == "\x1F\x8B" || head == "\x28\xB5")
    Fail(sqlstate::kUnsupported,
         "'{}' is packed or in UTF-16, so 'on_change' = 'append' cannot find its last line",
         entry.path);

  const int64_t lines_read =
      mark != nullptr && mark->tail ? mark->tail->lines : LinesIn(*file, start);
  // The end of a line that was read without one starts no other.
  int64_t lines = lines_read - (start > 0 && file->Read(start - 1, 1) != "\n" ? 1 : 0);
  uint64_t end = start;
  for (uint64_t at = start; at < size && (end == start || at - start < most_bytes);) {
    const std::string text =
        file->Read(at, std::min({kStepBytes, size - at, std::max<uint64_t>(most_bytes, 64)}));
    lines += text::CountOf('\n', text);
    if (const size_t last = text.rfind('\n'); last != std::string::npos) end = at + last + 1;
    at += text.size();
  }
  if (end == start) return std::nullopt;
  return Growth{lines_read,
                {end, entry.modified_ms, FileMark::Tail{lines, ChecksumOfEnds(*file, end)}}};
}

}  // namespace tarn::pipeline
