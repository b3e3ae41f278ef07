#pragma once

#include "encoding/variant/builder.h"

namespace tarn::variant {

// The fast path of JsonParser: adds JSON that has no escapes or exponents to `out`, in one pass.
// Returns false for any other text, and may then have added a part of the value.
//
// On small documents this takes little over half the time of simdjson, which indexes a text first.
// The variant-load benchmark would miss its target against Spark without that saving.
//
// In memory, `text` must be followed by a closing bracket, a NUL and Encoder::kSlack more bytes.
bool AddPlainJson(std::string_view text, Depth depth, Builder& out);

}  // namespace tarn::variant
