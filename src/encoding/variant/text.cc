#include "encoding/variant/text.h"

#include <charconv>
#include <cmath>

#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"
#include "encoding/variant/encoder.h"

namespace tarn::variant {
namespace {

template <typename T>
void AppendNumber(T number, std::string& out) {
  char digits[32];
  out.append(digits, std::to_chars(std::begin(digits), std::end(digits), number).ptr);
}

void AppendReal(const Value& value, std::string& out) {
  const double real = value.AsReal();
  if (!std::isfinite(real)) {
    out += std::isnan(real) ? "NaN" : &"-Infinity"[real < 0 ? 0 : 1];
    return;
  }
  const size_t start = out.size();
  value.kind() == VariantKind::kFloat ? AppendNumber(static_cast<float>(real), out)
                                      : AppendNumber(real, out);
  if (out.find_first_of(".e", start) == std::string::npos) out += ".0";
}

void AppendPrimitive(const Value& value, std::string& out) {
  const VariantKind kind = value.kind();
  if (value.is_integer()) return AppendNumber(value.AsInteger(), out);
  if (value.is_real()) return AppendReal(value, out);

  if (value.is_decimal()) {
    const Decimal decimal = value.AsDecimal();
    out += FormatDecimal(decimal.unscaled, decimal.scale);
  } else if (kind == VariantKind::kNull) {
    out += "null";
  } else if (value.is_boolean()) {
    out += kind == VariantKind::kTrue ? "true" : "false";
  } else if (kind == VariantKind::kString) {
    out += value.AsBytes();
  } else if (kind == VariantKind::kBinary) {
    out += ToBase64(value.AsBytes());
  } else if (kind == VariantKind::kUuid) {
    out += FormatUuid(value.AsBytes());
  } else if (kind == VariantKind::kDate) {
    out += FormatDate(value.AsInteger());
  } else if (kind == VariantKind::kTime) {
    out += FormatTimeOfDay(value.AsInteger(), false);
  } else {
    out += FormatTimestamp(
        value.AsInteger(), kind == VariantKind::kTimestampNs || kind == VariantKind::kTimestampTzNs,
        kind == VariantKind::kTimestampTz || kind == VariantKind::kTimestampTzNs);
  }
}

bool IsQuoted(const Value& value) {
  return value.is_real() ? !std::isfinite(value.AsReal()) : value.kind() >= VariantKind::kDate;
}

}  // namespace

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  size_t plain = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<uint8_t>(text[i]);
    if (c >= ' ' && c != '"' && c != '\\') continue;
    out += text.substr(plain, i - plain);
    plain = i + 1;
    const size_t named = std::string_view("\"\\\b\f\n\r\t").find(text[i]);
    out += named == text.npos ? Format("\\u{:04x}", c) : std::string{'\\', "\"\\bfnrt"[named]};
  }
  out += text.substr(plain);
  out += '"';
}

void AppendJson(const Variant& variant, Depth depth, std::string& out) {
  const Value& value = variant.value;
  if (value.kind() == VariantKind::kString) return AppendJsonString(value.AsBytes(), out);
  if (!value.is_container()) {
    if (IsQuoted(value)) out += '"';
    AppendPrimitive(value, out);
    if (IsQuoted(value)) out += '"';
    return;
  }
  const Depth inside = depth.Inside();
  const bool is_object = value.kind() == VariantKind::kObject;
  const Container container(value);
  out += is_object ? '{' : '[';
  container.ForEach([&](uint32_t i, const Value& part) {
    if (i > 0) out += ',';
    if (is_object) {
      AppendJsonString(CheckedText(variant.metadata.Key(container.IdAt(i))), out);
      out += ':';
      CheckSize(out.size());  // A key is stored once, but may be printed many times.
    }
    AppendJson({variant.metadata, part}, inside, out);
  });
  out += is_object ? '}' : ']';
}

void AppendText(const Variant& variant, Depth depth, std::string& out) {
  variant.value.is_container() ? AppendJson(variant, depth, out)
                               : AppendPrimitive(variant.value, out);
}

const char* Describe(VariantKind kind) {
  constexpr const char* kNames[] = {
      "a null",        "a boolean",   "a boolean", "an integer", "an integer", "an integer",
      "an integer",    "a double",    "a decimal", "a decimal",  "a decimal",  "a date",
      "a timestamptz", "a timestamp", "a float",   "binary",     "a string",   "a time",
      "a timestamptz", "a timestamp", "a uuid",    "an object",  "an array"};
  return kNames[static_cast<size_t>(kind)];
}

}  // namespace tarn::variant
