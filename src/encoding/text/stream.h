#pragma once

#include <memory>
#include <string>

#include "base/error.h"
#include "io/storage/object_store.h"

namespace tarn::text {

// Fails unless iconv can convert the encoding `name` to UTF-8.
void CheckEncoding(const std::string& name);

// Reads a file's text from start to end: decompressed if it is gzip or Zstandard, converted to
// UTF-8, and without a byte order mark. A file that is taken to be UTF-8 already is not validated.
// Not thread-safe.
class TextStream {
 public:
  class Source;

  // `encoding` is a name that iconv knows, or empty for UTF-8. A byte order mark overrides it.
  TextStream(std::unique_ptr<storage::ReadableFile> file, const std::string& encoding);
  ~TextStream();

  // Fills `out`, unless the text ends first. Returns the number of bytes read.
  size_t Read(std::span<char> out);

 private:
  std::unique_ptr<Source> source_;
};

// The error for a record that is not UTF-8.
Error NotUtf8(std::string_view record);

}  // namespace tarn::text
