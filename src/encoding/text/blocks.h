#pragma once

#include <functional>
#include <optional>

#include "encoding/text/stream.h"

namespace tarn::text {

// Readable bytes that follow the text of a block.
constexpr size_t kPaddingBytes = 64;

// Whole records, which can be parsed apart from the rest of their file.
struct Block {
  std::string_view text() const { return {bytes.get(), size}; }

  std::shared_ptr<char[]> bytes;
  size_t size = 0;
  int64_t first_line = 1;
  char line_end = '\n';  // what lines are counted by
  bool is_last = false;
};

// Cuts a stream into blocks.
class BlockReader {
 public:
  // Says how many bytes of a text that starts at a record are whole records.
  using Cut = std::function<size_t(std::string_view)>;

  BlockReader(std::unique_ptr<storage::ReadableFile> file, const std::string& encoding,
              size_t block_bytes = size_t{1} << 20);

  // Whole lines from the start of what is left. They last until the next call.
  std::string_view Sample();
  // Passes over the start of the sample.
  void Skip(size_t bytes);
  void SkipLines(int64_t count);

  // The last block may be empty.
  std::optional<Block> Next(const Cut& cut);
  size_t WholeLines(std::string_view text) const { return text.rfind(line_end_) + 1; }

  int64_t line() const { return line_; }
  char line_end() const { return line_end_; }

 private:
  void Hold(size_t bytes);

  Stream stream_;
  size_t block_bytes_;
  std::string held_;
  int64_t line_ = 1;
  char line_end_ = '\n';
  bool is_drained_ = false;
  bool is_done_ = false;
};

// Walks the lines of a block that are not blank.
class Lines {
 public:
  explicit Lines(const Block& block)
      : rest_(block.text()), number_(block.first_line - 1), end_(block.line_end) {}

  // Without its line end.
  std::optional<std::string_view> Next();
  int64_t number() const { return number_; }

 private:
  std::string_view rest_;
  int64_t number_;
  char end_;
};

int64_t CountOf(char wanted, std::string_view text);

}  // namespace tarn::text
