#include "encoding/text/blocks.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace tarn::text {
namespace {

constexpr size_t kSampleBytes = size_t{64} << 10;
constexpr size_t kMaxSampleBytes = size_t{2} << 20;

}  // namespace

BlockReader::BlockReader(std::unique_ptr<storage::ReadableFile> file, const std::string& encoding,
                         size_t block_bytes)
    : stream_(std::move(file), encoding), block_bytes_(block_bytes) {
  Fill(std::min(kSampleBytes, block_bytes));
  if (buffer_.find('\n') == std::string::npos) Fill(kMaxSampleBytes);
  // UTF-16 can pass for UTF-8 that has NUL bytes, but no CSV header or JSON has a NUL.
  const std::string_view first_line =
      std::string_view(buffer_).substr(0, buffer_.find_first_of("\r\n"));
  if (encoding.empty() && first_line.find('\0') != std::string_view::npos)
    Fail(sqlstate::kBadFile, "line 1: {}", NotUtf8(first_line).message());
  // The first line end decides, because a spreadsheet that ends its rows with CR still uses LF
  // within a cell.
  if (const size_t end = buffer_.find_first_of("\r\n");
      end != std::string::npos && buffer_[end + 1] != '\n' && buffer_[end + 1] != '\r' &&
      end + 1 < buffer_.size())
    line_end_ = buffer_[end];
}

void BlockReader::Fill(size_t bytes) {
  const size_t old = buffer_.size();
  if (is_drained_ || old >= bytes) return;
  buffer_.resize(bytes);
  buffer_.resize(old + stream_.Read(std::span(buffer_).subspan(old)));
  is_drained_ = buffer_.size() < bytes;
}

std::string_view BlockReader::Sample() {
  constexpr int64_t kFewLines = 10;
  Fill(kSampleBytes);
  if (CountOf(line_end_, buffer_) < kFewLines) Fill(kMaxSampleBytes);
  const size_t whole = is_drained_ ? buffer_.size() : WholeLines(buffer_);
  return {buffer_.data(), whole > 0 ? whole : buffer_.size()};
}

void BlockReader::Skip(size_t bytes) {
  if (bytes >= kMaxSampleBytes)
    Fail(sqlstate::kLimit, "the header is longer than {} bytes", kMaxSampleBytes);
  line_ += CountOf(line_end_, {buffer_.data(), bytes});
  buffer_.erase(0, bytes);
}

void BlockReader::SkipLines(int64_t count) {
  for (const int64_t last = line_ + count; line_ < last;) {
    Fill(kSampleBytes);
    if (buffer_.empty()) return;
    const std::string_view text = std::string_view(buffer_).substr(0, kSampleBytes);
    size_t bytes = 0;
    for (int64_t line = line_; line < last && bytes < text.size(); ++line)
      bytes = std::min(text.find(line_end_, bytes), text.size() - 1) + 1;
    Skip(bytes);
  }
}

std::optional<Block> BlockReader::Next(const Cut& cut) {
  if (is_done_) return std::nullopt;
  for (size_t wanted = is_drained_ ? 0 : block_bytes_;; wanted = buffer_.size()) {
    Block block{
        .bytes = std::make_shared_for_overwrite<char[]>(buffer_.size() + wanted + kPaddingBytes),
        .size = buffer_.size(),
        .first_line = line_,
        .line_end = line_end_};
    char* bytes = block.bytes.get();
    buffer_.copy(bytes, buffer_.size());
    const size_t count = stream_.Read({bytes + block.size, wanted});
    block.size += count;
    std::memset(bytes + block.size, 0, kPaddingBytes);
    is_done_ = block.is_last = is_drained_ || count < wanted;
    const size_t whole = is_done_ ? block.size : cut(block.text());
    buffer_ = block.text().substr(whole);
    if (whole > 0 || is_done_) {
      block.size = whole;
      line_ += CountOf(line_end_, block.text());
      return block;
    }
    if (block.size >= limits::kRecordBytes) {
      Fail(sqlstate::kLimit, "the record is longer than {} bytes, or a quote is never closed",
           limits::kRecordBytes);
    }
  }
}

std::optional<std::string_view> Lines::Next() {
  while (!rest_.empty()) {
    std::string_view line = rest_.substr(0, rest_.find(end_));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    ++number_;
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!Trim(line).empty()) return line;
  }
  return std::nullopt;
}

// Counts in runs short enough for a one-byte counter, which lets the compiler vectorize the loop.
int64_t CountOf(char wanted, std::string_view text) {
  constexpr size_t kRun = 192;
  int64_t total = 0;
  for (; text.size() >= kRun; text.remove_prefix(kRun)) {
    uint8_t count = 0;
    for (size_t i = 0; i < kRun; ++i) count += text[i] == wanted ? 1 : 0;
    total += count;
  }
  return total + std::ranges::count(text, wanted);
}

}  // namespace tarn::text
