#pragma once

#include "encoding/text/blocks.h"
#include "engine/files/reader.h"

namespace tarn::files {

// The base of the readers of text formats. It reads a file as blocks of UTF-8, and adds line
// numbers to errors. A subclass decides where each block ends, and makes a part of the block.
class TextReader : public Reader {
 public:
  std::unique_ptr<Part> Next(const ErrorReporter& reporter) final;

 protected:
  TextReader(const Request& request, const File& file, const std::string& encoding);

  text::BlockReader& blocks() { return blocks_; }

  // Runs `read`. An error from `read` is rethrown with the number of the line that has been
  // reached.
  template <typename Read>
  auto WithLineNumber(const ErrorReporter& reporter, const Read& read) {
    try {
      return read();
    } catch (const Error& error) {
      reporter.Throw(blocks_.line(), error);
    }
  }

 private:
  virtual std::optional<text::Block> NextBlock() = 0;
  virtual std::unique_ptr<Part> MakePart(text::Block block) = 0;

  text::BlockReader blocks_;
  int64_t lines_read_;
};

// The 'encoding' option, or an empty string if it is not given. Fails on an unknown encoding.
std::string EncodingOf(const OptionMap& options);

}  // namespace tarn::files
