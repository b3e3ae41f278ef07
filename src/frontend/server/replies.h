#pragma once

#include <string>
#include <vector>

#include "frontend/server/channel.h"
#include "tarn/result.h"

// Writes the protocol messages that carry a result to the client.
namespace tarn::server {

// The format codes of a Bind message, which say whether each parameter or column is text or binary.
// A client may send no codes, which means text, one code for all values, or a code for each.
class FormatCodes {
 public:
  FormatCodes() = default;
  explicit FormatCodes(std::vector<bool> is_binary) : is_binary_(std::move(is_binary)) {}

  // Fails unless the codes can apply to `count` values.
  void CheckCount(size_t count) const;
  bool IsBinary(size_t i) const {
    return !is_binary_.empty() && is_binary_[is_binary_.size() == 1 ? 0 : i];
  }

 private:
  std::vector<bool> is_binary_;
};

// Buffers a RowDescription, or NoData if there are no columns.
void PutRowDescription(Channel& channel, const std::vector<Column>& columns,
                       const FormatCodes& formats);

// Sends up to `max_rows` rows, or all the remaining rows if `max_rows` is 0. Returns the number
// sent.
int64_t SendRows(Channel& channel, Result& result, const FormatCodes& formats, int64_t max_rows);

// Buffers the result's warnings, and then CommandComplete. `rows` is the number of rows that were
// sent.
void PutCompletion(Channel& channel, const Result& result, int64_t rows);

}  // namespace tarn::server
