// The methods of Attribute that know MySQL's types.

#include <algorithm>

#include "base/name_table.h"
#include "base/numbers.h"
#include "base/text.h"
#include "connector/mysql/schema/details.h"
#include "connector/mysql/values/real_text.h"
#include "connector/text_values.h"

namespace tarn::connector::mysql {
namespace {

using table::TypeId;

constexpr int kDecimalDigits = 38;

constexpr NameAndValue<int> kIntegerBytes[] = {{"tinyint", 1},   {"smallint", 2}, {"year", 2},
                                               {"mediumint", 3}, {"int", 4},      {"bigint", 8}};

constexpr NameAndValue<Attribute::Family> kFamilies[] = {
    {"bit", Attribute::kBit},           {"decimal", Attribute::kDecimal},
    {"float", Attribute::kFloat},       {"double", Attribute::kDouble},
    {"date", Attribute::kTemporal},     {"time", Attribute::kTemporal},
    {"datetime", Attribute::kTemporal}, {"timestamp", Attribute::kTemporal},
    {"enum", Attribute::kEnum},         {"set", Attribute::kSet},
    {"json", Attribute::kJson},         {"uuid", Attribute::kUuid},
    {"inet4", Attribute::kInet4},       {"inet6", Attribute::kInet6}};

int BytesOfInteger(const Attribute& column) {
  return ValueByName<int>(kIntegerBytes, column.base_type).value_or(0);
}

table::Type TypeOfBits(uint64_t bits) {
  if (bits < 64) return {bits < 32 ? TypeId::kInt : TypeId::kLong};
  return {.id = TypeId::kDecimal, .width = 20};
}

bool HasLabel(const Attribute& column, const std::string& label) {
  return std::ranges::any_of(Tokenize(column.type), [&](const Token& token) {
    return token.kind == Token::kString && token.text == label;
  });
}

}  // namespace

Attribute::Family Attribute::family() const {
  if (BytesOfInteger(*this) > 0) return kInteger;
  if (const std::optional<Family> known = ValueByName<Family>(kFamilies, base_type)) return *known;
  if (base_type.ends_with("char") || base_type.ends_with("text")) return kText;
  for (const char* ending :
       {"binary", "blob", "geometry", "point", "linestring", "polygon", "collection", "vector"}) {
    if (base_type.ends_with(ending)) return kBytes;
  }
  return kUnknown;
}

void Attribute::Describe(Column& column) const {
  const Family kind = family();
  column.type = {TypeId::kString};
  if (kind == kInteger)
    column.type = TypeOfBits(BytesOfInteger(*this) * 8 - (is_unsigned() ? 0 : 1));
  if (kind == kBit) column.type = length == 1 ? table::Type{TypeId::kBoolean} : TypeOfBits(length);
  if (kind == kDecimal) {
    column.is_unbounded = length > kDecimalDigits;
    column.type = {.id = TypeId::kDecimal,
                   .width = column.is_unbounded ? kDecimalDigits : static_cast<int>(length),
                   .scale = column.is_unbounded ? std::min(scale, 18) : scale};
  }
  if (kind == kFloat) column.type = {TypeId::kFloat};
  if (kind == kDouble) column.type = {TypeId::kDouble};
  if (kind == kBytes) column.type = {TypeId::kBinary};
  if (kind == kUuid) column.type = {TypeId::kUuid};
  if (kind == kJson || is_checked_json) column.type = {TypeId::kVariant};
  if (base_type == "date") column.type = {TypeId::kDate};
  if (base_type == "time") column.type = IntervalType();
  if (base_type == "datetime") column.type = {TypeId::kTimestamp};
  if (base_type == "timestamp") column.type = {TypeId::kTimestampTz};
}

bool Attribute::Widens(const Attribute& old) const {
  if (family() != old.family() || charset != old.charset) return false;
  switch (family()) {
    case kInteger:
      return is_unsigned() == old.is_unsigned() && BytesOfInteger(*this) >= BytesOfInteger(old) &&
             (base_type == "year") == (old.base_type == "year");
    case kDecimal:
      return scale == old.scale && length >= old.length &&
             type.ends_with(')') >= old.type.ends_with(')');
    case kText:
      // CHAR drops trailing spaces.
      return length >= old.length && (base_type != "char" || old.base_type == "char");
    case kBytes:
      return type == old.type || (length > old.length && old.length > 0 && base_type != "binary" &&
                                  base_type != "vector");
    case kEnum:
    case kSet:
      // The catalog shows a ? for each character beyond the basic plane.
      return type.find('?') == type.npos &&
             (type == old.type || type.starts_with(old.type.substr(0, old.type.size() - 1) + ",'"));
    default:
      return type == old.type;
  }
}

std::optional<Attribute::Text> Attribute::ValueOf(const DefaultClause& clause) const {
  if (!generator.empty() || clause.kind == DefaultClause::kExpression) return std::nullopt;
  const bool is_absent = clause.kind == DefaultClause::kAbsent;
  if (is_nullable && (is_absent || clause.kind == DefaultClause::kNull)) return Text();
  if (clause.kind == DefaultClause::kNull || base_type == "year" || is_checked_json)
    return std::nullopt;
  std::string number = is_absent ? "0" : clause.text;
  const std::optional<Int128> exact =
      ParseDecimal(number, kDecimalDigits, family() == kDecimal ? scale : 0);
  switch (family()) {
    case kBit:
      if (clause.kind == DefaultClause::kString) break;
      [[fallthrough]];
    case kInteger:
    case kDecimal:
      if (exact) return FormatDecimal(*exact, family() == kDecimal ? scale : 0);
      break;
    case kFloat:
      // The catalog rounds the default of a float.
      if (number == "0") return number;
      break;
    case kDouble:
      if (const auto real = ParseFloat<double>(number); real && type == "double")
        return RealText(*real);
      break;
    case kText:
      if (clause.kind != DefaultClause::kNumber && !clause.text.ends_with(' ')) return clause.text;
      break;
    case kEnum:
      if (clause.kind == DefaultClause::kString && HasLabel(*this, clause.text)) return clause.text;
      break;
    default:
      break;
  }
  return std::nullopt;
}

}  // namespace tarn::connector::mysql
