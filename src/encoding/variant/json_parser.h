#pragma once

#include <memory>
#include <string_view>

#include "encoding/variant/builder.h"

namespace tarn::variant {

// Parses JSON text into variants. A number that has no exponent and fits in 38 digits is kept
// exactly, as an integer or a decimal. Any other number becomes a double. Not thread-safe.
class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  // Adds the JSON value in `text` to `out`. Fails with kBadJson unless `text` is exactly one valid
  // value in which no object repeats a key.
  void Parse(std::string_view text, Depth depth, Builder& out);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tarn::variant
