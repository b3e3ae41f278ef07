#include "encoding/text/stream.h"

#include <iconv.h>

#include <algorithm>

#include "base/compression.h"
#include "base/error.h"
#include "base/text.h"

namespace tarn::text {

// One stage of a stream: the file, a decompressor or a transcoder. Each stage reads from the stage
// before it, and can peek and put bytes back.
class TextStream::Source {
 public:
  virtual ~Source() = default;

  size_t Read(std::span<char> out) {
    size_t count = buffer_.copy(out.data(), out.size());
    buffer_.erase(0, count);
    while (count < out.size() && !has_ended_) {
      const size_t more = Produce(out.subspan(count));
      has_ended_ = more == 0;
      count += more;
    }
    return count;
  }

  std::string Take(size_t count) {
    std::string bytes(count, '\0');
    bytes.resize(Read(bytes));
    return bytes;
  }

  void PutBack(std::string_view bytes) { buffer_.insert(0, bytes); }

  std::string Peek(size_t count) {
    std::string bytes = Take(count);
    PutBack(bytes);
    return bytes;
  }

 private:
  // Fills some of `out`, and returns the number of bytes. Returns 0 only at the end.
  virtual size_t Produce(std::span<char> out) = 0;

  std::string buffer_;
  bool has_ended_ = false;
};

namespace {

using namespace std::string_view_literals;
using SourcePtr = std::unique_ptr<TextStream::Source>;

constexpr size_t kInputBytes = size_t{64} << 10;
constexpr std::string_view kUtf8Bom = "\xEF\xBB\xBF";

class FileBytes final : public TextStream::Source {
 public:
  explicit FileBytes(std::unique_ptr<storage::ReadableFile> file) : file_(std::move(file)) {}

 private:
  size_t Produce(std::span<char> out) override {
    out = out.first(std::min<uint64_t>(out.size(), file_->size() - offset_));
    if (!out.empty()) file_->ReadInto(offset_, out);
    offset_ += out.size();
    return out.size();
  }

  std::unique_ptr<storage::ReadableFile> file_;
  uint64_t offset_ = 0;
};

// Reads every member or frame of a compressed file.
class DecompressedBytes final : public TextStream::Source {
 public:
  DecompressedBytes(SourcePtr compressed, std::unique_ptr<Decompressor> decompressor)
      : compressed_(std::move(compressed)), decompressor_(std::move(decompressor)) {}

 private:
  size_t Produce(std::span<char> out) override {
    const size_t room = out.size();
    while (out.size() == room) {
      if (rest_.empty()) rest_ = input_ = compressed_->Take(kInputBytes);
      const bool is_input_done = rest_.empty();
      if (is_input_done && is_between_members_) break;
      is_between_members_ = decompressor_->Step(rest_, out);
      if (is_input_done && !is_between_members_ && out.size() == room) FailDamagedCompression();
    }
    return room - out.size();
  }

  SourcePtr compressed_;
  std::unique_ptr<Decompressor> decompressor_;
  std::string input_;
  std::string_view rest_;
  bool is_between_members_ = false;  // A member or frame has just ended, so the file may end here.
};

using Converter = std::unique_ptr<void, decltype(&iconv_close)>;

Converter OpenConverter(const std::string& name) {
  // A slash is refused, since a suffix such as //IGNORE tells iconv to drop what it cannot convert.
  const bool is_name = !name.empty() && name.find('/') == std::string::npos;
  void* converter = is_name ? iconv_open("UTF-8", name.c_str()) : nullptr;
  if (!is_name || reinterpret_cast<intptr_t>(converter) == -1) {
    Fail(sqlstate::kBadParameter,
         "There is no 'encoding' '{}'. Examples are UTF-8, UTF-16LE, windows-1252 and Shift_JIS.",
         Excerpt(name));
  }
  return {converter, iconv_close};
}

class Transcoder final : public TextStream::Source {
 public:
  Transcoder(SourcePtr encoded, std::string name)
      : encoded_(std::move(encoded)), name_(std::move(name)), converter_(OpenConverter(name_)) {}

 private:
  size_t Produce(std::span<char> out) override {
    while (given_ == text_.size() && Convert()) {
    }
    const size_t count = text_.copy(out.data(), out.size(), given_);
    given_ += count;
    return count;
  }

  bool Convert() {
    std::string input = encoded_->Take(kInputBytes);
    text_.resize(4 * kInputBytes);
    char* in = input.data();
    char* out = text_.data();
    size_t left = input.size();
    size_t room = text_.size();
    // A null input makes iconv flush a letter that it kept in case a combining accent followed.
    iconv(converter_.get(), input.empty() ? nullptr : &in, &left, &out, &room);
    if (left > 0 && left == input.size()) {
      Fail(sqlstate::kBadFile, "this is not {} text, or is cut short. Give its 'encoding'.", name_);
    }
    encoded_->PutBack({in, left});
    text_.resize(text_.size() - room);
    given_ = 0;
    return !input.empty();
  }

  SourcePtr encoded_;
  std::string name_;
  Converter converter_;
  std::string text_;
  size_t given_ = 0;
};

// The encoding that a byte order mark names, or else `given`. iconv reads the byte order from the
// BOM itself.
std::string EncodingToUse(std::string_view start, const std::string& given) {
  if (start.starts_with(kUtf8Bom)) return "";
  if (start == "\xFF\xFE\0\0"sv || start == "\0\0\xFE\xFF"sv) return "UTF-32";
  return start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") ? "UTF-16" : given;
}

}  // namespace

void CheckEncoding(const std::string& name) { OpenConverter(name); }

Error NotUtf8(std::string_view record) {
  return {sqlstate::kBadFile,
          Format("this is not UTF-8 text. If it is text, give its 'encoding', such as "
                 "'windows-1252', 'Shift_JIS' or 'UTF-16LE': {}",
                 Excerpt(record))};
}

TextStream::TextStream(std::unique_ptr<storage::ReadableFile> file, const std::string& encoding)
    : source_(std::make_unique<FileBytes>(std::move(file))) {
  if (const std::string magic = source_->Peek(4); IsGzip(magic)) {
    source_ = std::make_unique<DecompressedBytes>(std::move(source_), Decompressor::ForGzip());
  } else if (IsZstd(magic)) {
    source_ = std::make_unique<DecompressedBytes>(std::move(source_), Decompressor::ForZstd());
  }
  const std::string name = EncodingToUse(source_->Peek(4), encoding);
  if (!name.empty() && !EqualsFolded(name, "UTF-8"))
    source_ = std::make_unique<Transcoder>(std::move(source_), name);
  if (source_->Peek(kUtf8Bom.size()) == kUtf8Bom) source_->Take(kUtf8Bom.size());
}

TextStream::~TextStream() = default;

size_t TextStream::Read(std::span<char> out) { return source_->Read(out); }

}  // namespace tarn::text
