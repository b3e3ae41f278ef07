#include "files/shape.h"

#include "base/limits.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::files {
namespace {

using table::Type;
using table::TypeId;

constexpr int kIntegers = Shape::kInteger | Shape::kWideInteger | Shape::kHugeInteger;
constexpr int kMoments =
    Shape::kDate | Shape::kTimestamp | Shape::kZonedTimestamp | Shape::kNanoseconds;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

std::optional<Type> PrimitiveFor(int kinds) {
  const auto only = [&](int allowed) { return (kinds & ~allowed) == 0; };
  const bool nanos = (kinds & Shape::kNanoseconds) != 0;
  if (kinds == 0) return Type{TypeId::kUnknown};
  if (only(Shape::kBoolean)) return Type{TypeId::kBoolean};
  if (only(Shape::kInteger | Shape::kWideInteger)) return Type{TypeId::kLong};
  if (only(kIntegers)) return Type{TypeId::kDecimal, 38, 0};
  if (only(Shape::kInteger | Shape::kFraction)) return Type{TypeId::kDouble};
  if (only(Shape::kDate)) return Type{TypeId::kDate};
  if (only(Shape::kDate | Shape::kTimestamp | Shape::kNanoseconds)) {
    return Type{nanos ? TypeId::kTimestampNs : TypeId::kTimestamp};
  }
  if (only(Shape::kZonedTimestamp | Shape::kNanoseconds)) {
    return Type{nanos ? TypeId::kTimestampTzNs : TypeId::kTimestampTz};
  }
  if (only(kMoments | Shape::kText | Shape::kPadded)) return Type{TypeId::kString};
  return std::nullopt;
}

std::string DescribeKinds(int kinds) {
  constexpr std::pair<int, const char*> kNames[] = {
      {Shape::kBoolean, "booleans"},   {kIntegers, "integers"},
      {Shape::kFraction, "fractions"}, {kMoments | Shape::kText, "strings"},
      {Shape::kObject, "objects"},     {Shape::kArray, "arrays"}};
  std::vector<std::string> names;
  for (const auto& [mask, name] : kNames) {
    if ((kinds & mask) != 0) names.emplace_back(name);
  }
  return Join(names, " and ");
}

}  // namespace

std::optional<size_t> NameIndex::Find(std::string_view name) {
  if (next_ >= names_.size()) next_ = 0;
  if (names_.empty() || names_[next_] != name) {
    const auto found = positions_.find(Lower(name));
    if (found == positions_.end()) return std::nullopt;
    next_ = found->second;
  }
  return next_++;
}

size_t NameIndex::Add(std::string_view name) {
  positions_.emplace(Lower(name), names_.size());
  names_.emplace_back(name);
  return names_.size() - 1;
}

int Shape::OfNumber(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits.empty() || !IsDigit(digits[0]) || !IsDigit(digits.back())) return 0;
  if (digits.size() > 1 && digits[0] == '0' && IsDigit(digits[1])) return 0;
  if (!std::ranges::all_of(digits, IsDigit)) return ParseFloat<double>(text) ? kFraction : 0;
  if (digits.size() <= 15) return kInteger;
  if (ParseInteger(text)) return kWideInteger;
  return digits.size() <= 38 ? kHugeInteger : 0;
}

int Shape::OfString(std::string_view text) {
  const std::optional<Moment> moment = ParseMoment(text);
  if (!moment) {
    const bool padded = text.size() > 1 && text[0] == '0' && std::ranges::all_of(text, IsDigit);
    return kText | (padded ? kPadded : 0);
  }
  if (!moment->has_time) return kDate;
  return (moment->has_offset ? kZonedTimestamp : kTimestamp) |
         (moment->nanos % kNanosPerMicro != 0 ? kNanoseconds : 0);
}

Shape& Shape::Field(std::string_view name) {
  if (const auto position = names_.Find(name)) return fields_[*position];
  if (fields_.size() == limits::kFileColumns) {
    Fail(sqlstate::kLimit, "there are more than {} columns", limits::kFileColumns);
  }
  names_.Add(name);
  return fields_.emplace_back();
}

Shape& Shape::Element() {
  element_.resize(1);
  return element_[0];
}

void Shape::Merge(const Shape& other) {
  kinds_ |= other.kinds_;
  for (size_t i = 0; i < other.fields_.size(); ++i) {
    Field(other.names_.name(i)).Merge(other.fields_[i]);
  }
  if (!other.element_.empty()) Element().Merge(other.element_[0]);
}

void Shape::RefusePadded(const table::Field& field) {
  const std::optional<size_t> position = names_.Find(field.name);
  if (!position) return;
  Shape& seen = fields_[*position];
  for (const table::Field& child : field.type.children) seen.RefusePadded(child);
  const bool integer = field.type.id == TypeId::kInt || field.type.id == TypeId::kLong;
  if (integer && (seen.kinds_ & kPadded) != 0) {
    Fail(sqlstate::kBadCast,
         "Column '{}' holds integers in the table, but here has values with leading zeros, such as "
         "007. If the zeros mean nothing, say so by giving its type in the 'schema'.",
         field.name);
  }
}

std::vector<table::Field> Shape::Fields(std::span<const table::Field> declared, bool all_is_text,
                                        const std::string& parent) const {
  std::vector<table::Field> result;
  NameIndex index;
  for (const table::Field& field : declared) {
    if (index.Find(field.name)) continue;
    index.Add(field.name);
    result.push_back({0, field.name, field.type});
  }
  for (size_t i = 0; i < fields_.size(); ++i) {
    const std::string& name = names_.name(i);
    const auto position = index.Find(name);
    table::Field& field = position ? result[*position] : result.emplace_back(table::Field{0, name});
    field.type = fields_[i].Resolve(field.type, all_is_text, parent + field.name);
  }
  return result;
}

Type Shape::Resolve(const Type& declared, bool all_is_text, const std::string& path) const {
  const bool open = declared.id == TypeId::kUnknown;
  if (declared.id == TypeId::kStruct || (open && kinds_ == kObject && !fields_.empty())) {
    return {.id = TypeId::kStruct, .children = Fields(declared.children, all_is_text, path + ".")};
  }
  if (declared.id == TypeId::kList || (open && kinds_ == kArray)) {
    Type element = open ? Type() : declared.children[0].type;
    if (!element_.empty()) element = element_[0].Resolve(element, all_is_text, path + "[]");
    return {.id = TypeId::kList, .children = {{0, "element", std::move(element)}}};
  }
  if (!open || kinds_ == kObject) return declared;
  if (auto type = PrimitiveFor(kinds_)) return *type;
  if (all_is_text) return {TypeId::kString};
  Fail(sqlstate::kTypeMismatch,
       "Column '{}' holds {}, and no one type keeps them all. Choose one, as in WITH ('schema' = "
       "'{} STRING').",
       path, DescribeKinds(kinds_), path.substr(0, path.find_first_of(".[")));
}

}  // namespace tarn::files
