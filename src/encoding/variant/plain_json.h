#pragma once

#include "encoding/variant/builder.h"

namespace tarn::variant {

// Builds from JSON that has no escape or exponent, in one pass. On a small document that takes half
// as long as indexing it first. False for any other text, of which it may have added a part.
//
// A bracket, a zero and Encoder::kSlack more bytes follow `text`.
bool AddPlainJson(std::string_view text, Depth depth, Builder& out);

}  // namespace tarn::variant
