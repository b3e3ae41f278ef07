#pragma once

#include <string>
#include <vector>

#include "frontend/server/channel.h"
#include "tarn/result.h"

// The messages that carry a result.
namespace tarn::server {

// Which values are binary: a client says so for none, for all, or for each.
class Formats {
 public:
  Formats() = default;
  explicit Formats(std::vector<bool> is_binary) : is_binary_(std::move(is_binary)) {}

  void CheckCount(size_t count) const;
  bool IsBinary(size_t i) const {
    return !is_binary_.empty() && is_binary_[is_binary_.size() == 1 ? 0 : i];
  }

 private:
  std::vector<bool> is_binary_;
};

void PutRowDescription(Channel& channel, const std::vector<Column>& columns,
                       const Formats& formats);

// Sends `most` rows, or all that are left if that is 0. Says how many it sent.
int64_t SendRows(Channel& channel, Result& result, const Formats& formats, int64_t most);

// The result's warnings, and then that it is complete, after that many `rows`.
void PutCompletion(Channel& channel, const Result& result, int64_t rows);

}  // namespace tarn::server
