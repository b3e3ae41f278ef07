#pragma once

#include <memory>
#include <string>

#include "base/error.h"
#include "io/storage/object_store.h"

namespace tarn::text {

// Fails unless text can be converted from it.
void CheckEncoding(const std::string& name);

// A file's text in order: unpacked, in UTF-8, and without a byte order mark. Text that is taken
// for UTF-8 is not checked.
class Stream {
 public:
  class Source;

  // `encoding` is a name that iconv knows, or empty for UTF-8. A byte order mark overrides it.
  Stream(std::unique_ptr<storage::ReadableFile> file, const std::string& encoding);
  ~Stream();

  // Fills `out`, unless the text ends first. Says how many bytes it gave.
  size_t Read(std::span<char> out);

 private:
  std::unique_ptr<Source> source_;
};

// The error for a record that is not UTF-8.
Error NotUtf8(std::string_view record);

}  // namespace tarn::text
