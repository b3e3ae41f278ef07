#pragma once

#include <string>

#include "encoding/variant/value.h"

namespace tarn::variant {

// Compact JSON. What JSON has no type for is a string: ISO 8601, base64, "NaN" or "Infinity".
void AppendJson(const Variant& variant, Depth depth, std::string& out);
// The same, but a string is itself, and the others that JSON would quote have no quotes.
void AppendText(const Variant& variant, Depth depth, std::string& out);

void AppendJsonString(std::string_view text, std::string& out);

// As in "a string", for messages.
const char* Describe(Kind kind);

}  // namespace tarn::variant
