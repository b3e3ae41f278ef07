#include "encoding/variant/schema.h"

#include <algorithm>
#include <cctype>

#include "base/limits.h"
#include "base/text.h"

namespace tarn::variant {
namespace {

bool IsExact(Kind kind) { return kind == Kind::kInt64 || kind == Kind::kDecimal16; }
bool IsNumber(Kind kind) { return IsExact(kind) || kind == Kind::kFloat || kind == Kind::kDouble; }

int CountDigits(Int128 number) {
  int digits = 1;
  while ((number /= 10) != 0) ++digits;
  return digits;
}

std::string SpellKey(const std::string& key) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (!key.empty() && !IsDigit(key[0]) && std::ranges::all_of(key, is_plain)) {
    return key;
  }
  return "`" + Join(Split(key, '`'), "``") + "`";
}

}  // namespace

void Schema::Widen(Kind kind, int whole_digits, int scale) {
  if (kind == Kind::kNull) return;
  whole_digits_ = std::max(whole_digits_, whole_digits);
  scale_ = std::max(scale_, scale);
  if (kind_ == Kind::kNull || kind_ == kind) {
    kind_ = kind;
  } else if (IsNumber(kind_) && IsNumber(kind)) {
    kind_ = IsExact(kind_) && IsExact(kind) ? Kind::kDecimal16 : Kind::kDouble;
  } else {
    is_mixed_ = true;
    parts_.clear();
  }
  if (kind_ == Kind::kDecimal16 && whole_digits_ + scale_ > kDecimalDigits) kind_ = Kind::kDouble;
}

void Schema::Add(const Variant& variant, Depth depth) {
  constexpr int kBigintDigits = 20;
  const Value& value = variant.value;
  if (value.is_integer()) return Widen(Kind::kInt64, kBigintDigits, 0);
  if (value.is_decimal()) {
    const Decimal number = value.AsDecimal();
    return Widen(Kind::kDecimal16, std::max(CountDigits(number.unscaled) - number.scale, 0),
                 number.scale);
  }
  Widen(value.is_boolean() ? Kind::kTrue : value.kind(), 0, 0);
  if (!value.is_container() || is_mixed_) return;

  const Depth inside = depth.Inside();
  const Container container(value);
  container.ForEach([&](uint32_t i, const Value& part) {
    const std::string_view key =
        kind_ == Kind::kObject ? variant.metadata.Key(container.IdAt(i)) : "";
    auto found = parts_.find(key);
    if (found == parts_.end()) found = parts_.emplace(CheckedText(key), Schema()).first;
    if (parts_.size() > limits::kVariantSchemaKeys) {
      Fail(sqlstate::kLimit, "The schema has an object of more than {} keys",
           limits::kVariantSchemaKeys);
    }
    found->second.Add({variant.metadata, part}, inside);
  });
}

void Schema::Merge(const Schema& other) {
  is_mixed_ |= other.is_mixed_;
  Widen(other.kind_, other.whole_digits_, other.scale_);
  if (is_mixed_) return;
  for (const auto& [key, part] : other.parts_) parts_[key].Merge(part);
}

std::string Schema::ToString() const {
  constexpr std::pair<Kind, const char*> kNames[] = {{Kind::kNull, "VOID"},
                                                     {Kind::kTrue, "BOOLEAN"},
                                                     {Kind::kInt64, "BIGINT"},
                                                     {Kind::kFloat, "FLOAT"},
                                                     {Kind::kDouble, "DOUBLE"},
                                                     {Kind::kDate, "DATE"},
                                                     {Kind::kTime, "TIME"},
                                                     {Kind::kTimestampTz, "TIMESTAMPTZ"},
                                                     {Kind::kTimestamp, "TIMESTAMP"},
                                                     {Kind::kTimestampTzNs, "TIMESTAMPTZ_NS"},
                                                     {Kind::kTimestampNs, "TIMESTAMP_NS"},
                                                     {Kind::kBinary, "BINARY"},
                                                     {Kind::kString, "STRING"},
                                                     {Kind::kUuid, "UUID"}};
  if (is_mixed_) return "VARIANT";
  for (const auto& [kind, name] : kNames) {
    if (kind == kind_) return name;
  }
  if (kind_ == Kind::kDecimal16) return Format("DECIMAL({},{})", whole_digits_ + scale_, scale_);
  if (kind_ == Kind::kArray) {
    return Format("ARRAY<{}>", parts_.empty() ? "VOID" : parts_.begin()->second.ToString());
  }
  std::vector<std::string> fields;
  fields.reserve(parts_.size());
  for (const auto& [key, part] : parts_) fields.push_back(SpellKey(key) + ": " + part.ToString());
  return Format("OBJECT<{}>", Join(fields, ", "));
}

}  // namespace tarn::variant
