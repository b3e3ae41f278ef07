#pragma once

#include <string>

#include "encoding/variant/value.h"

namespace tarn::variant {

// Appends `variant` as compact JSON. A value that JSON has no type for becomes a string: ISO 8601,
// base64, "NaN" or "Infinity".
void AppendJson(const Variant& variant, Depth depth, std::string& out);
// Like AppendJson, but a top-level primitive is neither quoted nor escaped.
void AppendText(const Variant& variant, Depth depth, std::string& out);

// Appends `text` as a quoted and escaped JSON string.
void AppendJsonString(std::string_view text, std::string& out);

// The name of `kind` for use in messages, as in "a string".
const char* Describe(VariantKind kind);

}  // namespace tarn::variant
