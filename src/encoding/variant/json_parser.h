#pragma once

#include <memory>
#include <string_view>

#include "encoding/variant/builder.h"

namespace tarn::variant {

// JSON text to variants. A number without an exponent is kept exactly, as an integer or a decimal,
// if 38 digits hold it; any other becomes a double. Not thread-safe.
class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  // Adds the one value that `text` holds. Fails with kBadJson if it is anything else, or repeats a
  // key.
  void Parse(std::string_view text, Depth depth, Builder& out);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tarn::variant
