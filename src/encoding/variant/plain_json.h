#pragma once

#include "encoding/variant/builder.h"

namespace tarn::variant {

// Builds from JSON that has no escape or exponent, in one pass. Returns false for any other text,
// of which it may have added a part.
//
// On small documents this takes little over half the time of simdjson, which indexes a text first.
// The variant-load benchmark would miss its bar against Spark without that saving.
//
// A bracket, a zero and Encoder::kSlack more bytes follow `text`.
bool AddPlainJson(std::string_view text, Depth depth, Builder& out);

}  // namespace tarn::variant
