#include "engine/files/text/text_reader.h"

namespace tarn::files {
namespace {

// The first `size` bytes of a file that may have grown since it was listed.
class Prefix final : public storage::ReadableFile {
 public:
  Prefix(std::unique_ptr<ReadableFile> whole, uint64_t size)
      : whole_(std::move(whole)), size_(size) {}

  uint64_t size() const override { return size_; }
  void ReadInto(uint64_t offset, std::span<char> out) const override {
    whole_->ReadInto(offset, out);
  }

 private:
  std::unique_ptr<ReadableFile> whole_;
  uint64_t size_;
};

}  // namespace

TextReader::TextReader(const Request& request, const File& file, const std::string& encoding)
    : blocks_(file.lines_read ? std::make_unique<Prefix>(request.Open(file), file.size_bytes)
                              : request.Open(file),
              encoding),
      lines_read_(file.lines_read.value_or(0)) {}

std::unique_ptr<Part> TextReader::Next(const ErrorReporter& reporter) {
  std::optional<text::Block> block = WithLineNumber(reporter, [&] {
    blocks_.SkipLines(lines_read_ + 1 - blocks_.line());
    return NextBlock();
  });
  if (!block) return nullptr;
  return MakePart(std::move(*block));
}

std::string EncodingOf(const OptionMap& options) {
  const auto name = FindText(options, "encoding");
  if (name) text::CheckEncoding(*name);
  return name.value_or("");
}

}  // namespace tarn::files
