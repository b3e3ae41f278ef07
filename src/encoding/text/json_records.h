#pragma once

#include "encoding/text/blocks.h"

// Finds the records of a JSON file without parsing them.
namespace tarn::text {

// How the records of a file are arranged.
enum class JsonLayout : uint8_t {
  kLines,         // A record never spans lines, as in JSON Lines.
  kArray,         // The records are the elements of one top-level array.
  kConcatenated,  // The records follow each other, regardless of line ends.
  kNumbered,      // In memory only: records that AppendNumbered has taken out of a file.
};

// Detects the layout from the start of the file, and consumes the opening bracket of an array.
JsonLayout TakeJsonLayout(BlockReader& blocks);

// The next block of whole records, or nothing after the last block.
std::optional<Block> NextJsonBlock(BlockReader& blocks, JsonLayout layout);

// Appends a record to the text of a block, with the number of its line in its file.
void AppendNumbered(std::string& text, int64_t line, std::string_view record);

// Iterates over the text of each record in a block. The block must outlive the iterator.
class JsonRecords {
 public:
  JsonRecords(const Block& block, JsonLayout layout)
      : lines_(block),
        rest_(block.text()),
        line_(block.first_line),
        line_end_(block.line_end),
        layout_(layout),
        needs_close_(layout == JsonLayout::kArray && block.is_last) {}

  // The next record, or nothing at the end. Fails if the text between records is malformed, since
  // no later record could be trusted.
  std::optional<std::string_view> Next();
  // The line on which the record that Next last returned starts.
  int64_t line() const { return line_; }

 private:
  std::string_view Advance(size_t count);

  Lines lines_;
  std::string_view rest_;
  std::string_view rest_of_line_;
  std::string_view record_;
  int64_t line_;
  char line_end_;
  JsonLayout layout_;
  bool needs_close_;
};

}  // namespace tarn::text
