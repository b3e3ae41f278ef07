#pragma once

#include "encoding/text/blocks.h"

// Finds the records of a JSON file without parsing them.
namespace tarn::text {

enum class JsonLayout : uint8_t {
  kLines,
  kArray,   // one, around them all
  kSpread,  // one after another, without regard to lines
};

// Also passes over the opening of an array.
JsonLayout TakeJsonLayout(BlockReader& blocks);

std::optional<Block> NextJsonBlock(BlockReader& blocks, JsonLayout layout);

class JsonRecords {
 public:
  JsonRecords(const Block& block, JsonLayout layout)
      : lines_(block),
        rest_(block.text()),
        line_(block.first_line),
        line_end_(block.line_end),
        layout_(layout),
        needs_close_(layout == JsonLayout::kArray && block.is_last) {}

  // Fails if what lies between records is wrong, since nothing after it could be trusted.
  std::optional<std::string_view> Next();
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
