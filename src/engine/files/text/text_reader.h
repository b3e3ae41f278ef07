#pragma once

#include "encoding/text/blocks.h"
#include "engine/files/reader.h"

namespace tarn::files {

// What the readers of text share: a file's blocks, with faults placed by line.
class TextReader : public Reader {
 public:
  std::unique_ptr<Part> Next(const Faults& faults) final;

 protected:
  TextReader(const Request& request, const File& file, const std::string& encoding);

  text::BlockReader& blocks() { return blocks_; }

  // Runs `read`, and gives its errors the line that the file has been read up to.
  template <typename Read>
  auto Placed(const Faults& faults, const Read& read) {
    try {
      return read();
    } catch (const Error& error) {
      faults.Throw(blocks_.line(), error);
    }
  }

 private:
  virtual std::optional<text::Block> NextBlock() = 0;
  virtual std::unique_ptr<Part> MakePart(text::Block block) = 0;

  text::BlockReader blocks_;
  int64_t lines_read_;
};

// The 'encoding' option, or empty.
std::string EncodingOf(const OptionMap& options);

}  // namespace tarn::files
