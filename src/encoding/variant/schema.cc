#include "encoding/variant/schema.h"

#include <algorithm>
#include <cctype>

#include "base/limits.h"
#include "base/text.h"

namespace tarn::variant {
namespace {

bool IsExact(VariantKind kind) {
  return kind == VariantKind::kInt64 || kind == VariantKind::kDecimal16;
}
bool IsNumber(VariantKind kind) {
  return IsExact(kind) || kind == VariantKind::kFloat || kind == VariantKind::kDouble;
}

int CountDigits(Int128 number) {
  int digits = 1;
  while ((number /= 10) != 0) ++digits;
  return digits;
}

std::string QuoteKey(const std::string& key) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (!key.empty() && !IsDigit(key[0]) && std::ranges::all_of(key, is_plain)) {
    return key;
  }
  return "`" + Join(Split(key, '`'), "``") + "`";
}

}  // namespace

void VariantSchema::Widen(VariantKind kind, int whole_digits, int scale) {
  if (kind == VariantKind::kNull) return;
  whole_digits_ = std::max(whole_digits_, whole_digits);
  scale_ = std::max(scale_, scale);
  if (kind_ == VariantKind::kNull || kind_ == kind) {
    kind_ = kind;
  } else if (IsNumber(kind_) && IsNumber(kind)) {
    kind_ = IsExact(kind_) && IsExact(kind) ? VariantKind::kDecimal16 : VariantKind::kDouble;
  } else {
    is_mixed_ = true;
    parts_.clear();
  }
  if (kind_ == VariantKind::kDecimal16 && whole_digits_ + scale_ > kDecimalDigits)
    kind_ = VariantKind::kDouble;
}

void VariantSchema::Add(const Variant& variant, Depth depth) {
  constexpr int kBigintDigits = 20;
  const Value& value = variant.value;
  if (value.is_integer()) return Widen(VariantKind::kInt64, kBigintDigits, 0);
  if (value.is_decimal()) {
    const Decimal number = value.AsDecimal();
    return Widen(VariantKind::kDecimal16, std::max(CountDigits(number.unscaled) - number.scale, 0),
                 number.scale);
  }
  Widen(value.is_boolean() ? VariantKind::kTrue : value.kind(), 0, 0);
  if (!value.is_container() || is_mixed_) return;

  const Depth inside = depth.Inside();
  const Container container(value);
  container.ForEach([&](uint32_t i, const Value& part) {
    const std::string_view key =
        kind_ == VariantKind::kObject ? variant.metadata.Key(container.IdAt(i)) : "";
    auto found = parts_.find(key);
    if (found == parts_.end()) found = parts_.emplace(CheckedText(key), VariantSchema()).first;
    if (parts_.size() > limits::kVariantSchemaKeys) {
      Fail(sqlstate::kLimit, "The schema has an object of more than {} keys",
           limits::kVariantSchemaKeys);
    }
    found->second.Add({variant.metadata, part}, inside);
  });
}

void VariantSchema::Merge(const VariantSchema& other) {
  is_mixed_ |= other.is_mixed_;
  Widen(other.kind_, other.whole_digits_, other.scale_);
  if (is_mixed_) return;
  for (const auto& [key, part] : other.parts_) parts_[key].Merge(part);
}

std::string VariantSchema::ToString() const {
  constexpr std::pair<VariantKind, const char*> kNames[] = {
      {VariantKind::kNull, "VOID"},
      {VariantKind::kTrue, "BOOLEAN"},
      {VariantKind::kInt64, "BIGINT"},
      {VariantKind::kFloat, "FLOAT"},
      {VariantKind::kDouble, "DOUBLE"},
      {VariantKind::kDate, "DATE"},
      {VariantKind::kTime, "TIME"},
      {VariantKind::kTimestampTz, "TIMESTAMPTZ"},
      {VariantKind::kTimestamp, "TIMESTAMP"},
      {VariantKind::kTimestampTzNs, "TIMESTAMPTZ_NS"},
      {VariantKind::kTimestampNs, "TIMESTAMP_NS"},
      {VariantKind::kBinary, "BINARY"},
      {VariantKind::kString, "STRING"},
      {VariantKind::kUuid, "UUID"}};
  if (is_mixed_) return "VARIANT";
  for (const auto& [kind, name] : kNames) {
    if (kind == kind_) return name;
  }
  if (kind_ == VariantKind::kDecimal16)
    return Format("DECIMAL({},{})", whole_digits_ + scale_, scale_);
  if (kind_ == VariantKind::kArray) {
    return Format("ARRAY<{}>", parts_.empty() ? "VOID" : parts_.begin()->second.ToString());
  }
  std::vector<std::string> fields;
  fields.reserve(parts_.size());
  for (const auto& [key, part] : parts_) fields.push_back(QuoteKey(key) + ": " + part.ToString());
  return Format("OBJECT<{}>", Join(fields, ", "));
}

}  // namespace tarn::variant
