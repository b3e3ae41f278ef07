#pragma once

#include <functional>
#include <optional>

#include "encoding/text/stream.h"

namespace tarn::text {

// At least this many readable bytes follow a block's text, so that a parser may read past the end.
constexpr size_t kPaddingBytes = 64;

// A run of whole records from a text file. Blocks can be parsed independently, on any thread.
struct Block {
  std::string_view text() const { return {bytes.get(), size}; }

  std::shared_ptr<char[]> bytes;
  size_t size = 0;
  int64_t first_line = 1;
  char line_end = '\n';  // The character by which lines are counted.
  bool is_last = false;
};

// Reads a text file from start to end, and cuts it into blocks at record boundaries. Not
// thread-safe.
class BlockReader {
 public:
  // Given text that starts at a record, returns the length of the whole records in that text.
  using Cut = std::function<size_t(std::string_view)>;

  BlockReader(std::unique_ptr<storage::ReadableFile> file, const std::string& encoding,
              size_t block_bytes = size_t{1} << 20);

  // Peeks at the next lines, without consuming them. The view is valid until the reader is next
  // used.
  std::string_view Sample();
  // Consumes the first `bytes` bytes of the sample.
  void Skip(size_t bytes);
  void SkipLines(int64_t count);

  // The next block, or nothing after the last block. The last block may be empty.
  std::optional<Block> Next(const Cut& cut);
  // The length of the whole lines in `text`. This is the Cut for files with one record on each
  // line.
  size_t WholeLines(std::string_view text) const { return text.rfind(line_end_) + 1; }

  // The number of the next unread line, from 1.
  int64_t line() const { return line_; }
  char line_end() const { return line_end_; }

 private:
  // Reads until `buffer_` has `bytes` bytes, or the stream ends.
  void Fill(size_t bytes);

  TextStream stream_;
  size_t block_bytes_;
  std::string buffer_;  // Read from the stream, but not yet returned in a block.
  int64_t line_ = 1;
  char line_end_ = '\n';
  bool is_drained_ = false;  // Fill has reached the end of the stream.
  bool is_done_ = false;     // The last block has been returned.
};

// Iterates over the lines of a block, and skips blank lines. The block must outlive the iterator.
class Lines {
 public:
  explicit Lines(const Block& block)
      : rest_(block.text()), number_(block.first_line - 1), end_(block.line_end) {}

  // The next line without its line end, or nothing at the end of the block.
  std::optional<std::string_view> Next();
  // The line number, in the file, of the line that Next last returned.
  int64_t number() const { return number_; }

 private:
  std::string_view rest_;
  int64_t number_;
  char end_;
};

// How often `wanted` occurs in `text`. This is faster than std::count.
int64_t CountOf(char wanted, std::string_view text);

}  // namespace tarn::text
