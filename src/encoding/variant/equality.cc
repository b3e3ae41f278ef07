#include "encoding/variant/equality.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/time.h"
#include "encoding/variant/encoder.h"

namespace tarn::variant {
namespace {

void AppendTag(VariantKind kind, std::string& out) { out += static_cast<char>(kind); }

void AppendSized(std::string_view bytes, std::string& out) {
  AppendVarint(out, bytes.size());
  out += bytes;
}

void AppendComparable(const Value& value, std::string& out) {
  const VariantKind kind = value.kind();
  const bool zoned = kind == VariantKind::kTimestampTz || kind == VariantKind::kTimestampTzNs;
  const bool nanos = kind == VariantKind::kTimestampNs || kind == VariantKind::kTimestampTzNs;
  if (value.is_integer() || value.is_decimal()) {
    Decimal number = value.AsDecimal();
    for (; number.scale > 0 && number.unscaled % 10 == 0; --number.scale) number.unscaled /= 10;
    AppendTag(VariantKind::kDecimal16, out);
    out += static_cast<char>(number.scale);
    AppendSized(MinimalBig(number.unscaled), out);
  } else if (zoned || nanos || kind == VariantKind::kTimestamp) {
    AppendTag(zoned ? VariantKind::kTimestampTz : VariantKind::kTimestamp, out);
    AppendLittle(out, Int128{value.AsInteger()} * (nanos ? 1 : kNanosPerMicro));
  } else if (value.is_real()) {
    const double real = value.AsReal();
    AppendTag(kind, out);
    AppendLittle(out, std::isnan(real) ? std::numeric_limits<double>::quiet_NaN() : real);
  } else {
    AppendTag(kind, out);
    AppendSized(kind == VariantKind::kString ? value.AsBytes() : value.bytes().substr(1), out);
  }
}

}  // namespace

void AppendEqualityKey(const Variant& variant, Depth depth, std::string& out) {
  if (!variant.value.is_container()) return AppendComparable(variant.value, out);
  const Depth inside = depth.Inside();
  const bool is_object = variant.value.kind() == VariantKind::kObject;
  const Container container(variant.value);
  std::vector<std::pair<std::string_view, Value>> parts;
  container.ForEach([&](uint32_t i, const Value& part) {
    parts.emplace_back(is_object ? variant.metadata.Key(container.IdAt(i)) : "", part);
  });
  // Sort the keys again, because writers disagree on the order of non-ASCII keys.
  if (is_object) std::ranges::sort(parts, {}, [](const auto& part) { return part.first; });

  AppendTag(variant.value.kind(), out);
  AppendVarint(out, parts.size());
  for (const auto& [key, part] : parts) {
    if (is_object) AppendSized(key, out);
    CheckSize(out.size());
    AppendEqualityKey({variant.metadata, part}, inside, out);
  }
}

}  // namespace tarn::variant
