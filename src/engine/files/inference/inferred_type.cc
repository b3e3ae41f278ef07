#include "engine/files/inference/inferred_type.h"

#include <cmath>

#include "base/digits.h"
#include "base/limits.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::files {
namespace {

using table::Type;
using table::TypeId;

constexpr int kIntegers =
    InferredType::kInteger | InferredType::kWideInteger | InferredType::kHugeInteger;
constexpr int kFractions = InferredType::kFraction | InferredType::kLongFraction;
constexpr int kNumbers = kIntegers | kFractions | InferredType::kCode | InferredType::kNonFinite;
constexpr int kTemporal = InferredType::kDate | InferredType::kTimestamp |
                          InferredType::kZonedTimestamp | InferredType::kNanoseconds |
                          InferredType::kOutsideNanosRange;
constexpr int kMaxDecimalDigits = 38;

// The index of the E in `number`, or the number's length if it has no exponent.
size_t ExponentOf(std::string_view number) {
  return std::ranges::find_if(number, [](char c) { return c > '9'; }) - number.begin();
}

void KeepFirst(InferredType::Example& kept, const InferredType::Example& other, uint64_t rank,
               const std::string& file) {
  if (other && (!kept || rank < kept.rank))
    kept = {.text = other.text, .line = other.line, .file = file, .rank = rank};
}

// The type that holds every value of both `a` and `b`.
Type Wider(Type a, Type b) {
  if (a.id > b.id) std::swap(a, b);
  if (a == b || a.id == TypeId::kUnknown) return b;
  const auto whole_digits = [](const Type& type) {
    return type.id == TypeId::kDecimal ? type.width - type.scale
           : type.id == TypeId::kInt   ? 10
                                       : 19;
  };
  const bool is_integer = a.id == TypeId::kInt || a.id == TypeId::kLong;
  if (is_integer && b.id <= TypeId::kLong) return {b.id};
  if ((a.id == TypeId::kInt && b.is_float()) || (a.is_float() && b.is_float()))
    return {TypeId::kDouble};
  if ((is_integer || a.id == b.id) && b.id == TypeId::kDecimal) {
    const int scale = std::max(a.scale, b.scale);
    const int width = std::max(whole_digits(a), whole_digits(b)) + scale;
    if (width <= 38) return {TypeId::kDecimal, width, scale};
  }
  const bool is_finer = (a.id == TypeId::kDate && b.id == TypeId::kTimestamp) ||
                        (a.id == TypeId::kTimestamp && b.id == TypeId::kTimestampNs) ||
                        (a.id == TypeId::kTimestampTz && b.id == TypeId::kTimestampTzNs);
  return is_finer ? b : Type{TypeId::kVariant};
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

int InferredType::OfNumber(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits.empty() || !IsDigit(digits[0]) || !IsDigit(digits.back())) return 0;
  if (digits.size() > 1 && digits[0] == '0' && IsDigit(digits[1])) return 0;
  if (!std::ranges::all_of(digits, IsDigit)) return ParseFloat<double>(text) ? kFraction : 0;
  if (digits.size() <= 15) return kInteger;
  if (ParseInteger(text)) return kWideInteger;
  return digits.size() <= 38 ? kHugeInteger : 0;
}

int InferredType::OfNumberInText(std::string_view text) {
  const int kind = OfNumber(text);
  if (kind == kFraction && text.find('.') == std::string_view::npos) {
    // Programs write 1e-05 and 1e+20, but not 12E3.
    const size_t exponent = ExponentOf(text);
    return exponent == (text[0] == '-' ? 2 : 1) && !IsDigit(text[exponent + 1]) ? kFraction : kCode;
  }
  if (kind != 0 || text.empty() || text.back() < 'A') return kind;
  // Other spellings, such as Nan and INF, count as numbers only in a column that has numbers.
  if (text == "NaN") return kFraction | kNonFinite;
  return std::isfinite(ParseFloat<double>(text).value_or(0)) ? 0 : kNonFinite;
}

void InferredType::SeeNumber(int kinds, std::string_view text, int64_t line) {
  kinds_ |= kinds;
  if ((kinds & kNonFinite) != 0) return;
  if (text.starts_with('-')) text.remove_prefix(1);
  if ((kinds & kIntegers) != 0) {
    whole_digits_ = std::max(whole_digits_, std::ssize(text));
    return;
  }
  const size_t end = ExponentOf(text);
  const size_t point = std::min(text.find('.'), end);
  const bool is_scientific = end < text.size();
  const int64_t shift =
      is_scientific ? std::clamp<int64_t>(ParseInteger(text.substr(end + 1)).value_or(0), -999, 999)
                    : 0;
  whole_digits_ = std::max(whole_digits_, static_cast<int64_t>(point) + shift);
  scale_ = std::max(scale_, static_cast<int64_t>(end - std::min(point + 1, end)) - shift);
  if (SurvivesDouble(text)) return;
  SeeIfRounded(text, line);
  if (rounded_ || !is_scientific) kinds_ |= kLongFraction;
}

void InferredType::SeeIfRounded(std::string_view number, int64_t line) {
  if (!rounded_ && IsRoundedByDouble(number))
    rounded_ = {.text = std::string(number), .line = line};
}

std::string InferredType::Example::Location() const {
  return line > 0 ? Format("'{}', line {}", file, line) : Format("'{}'", file);
}

std::optional<Type> InferredType::TypeForNumbers(int kinds) const {
  const auto has = [&](int some) { return (kinds & some) != 0; };
  if (has(kCode) ? !has(kFractions) : kinds == kNonFinite) return Type{TypeId::kString};
  if (!has(kFractions | kNonFinite))
    return has(kHugeInteger) ? Type{TypeId::kDecimal, kMaxDecimalDigits, 0} : Type{TypeId::kLong};
  const bool has_wide_integers = has(kWideInteger | kHugeInteger);
  if (!has_wide_integers && !has(kLongFraction)) return Type{TypeId::kDouble};
  if (!has(kNonFinite) && whole_digits_ + scale_ <= kMaxDecimalDigits)
    return Type{TypeId::kDecimal, kMaxDecimalDigits, static_cast<int>(scale_)};
  return Type{has_wide_integers || rounded_ ? TypeId::kString : TypeId::kDouble};
}

std::optional<Type> InferredType::TypeFor(int kinds) const {
  const auto only = [&](int allowed) { return (kinds & ~(allowed | kBareNan)) == 0; };
  if (kinds == 0) return Type{TypeId::kUnknown};
  if ((kinds & kBareNan) != 0 && only(kInteger)) return Type{TypeId::kDouble};
  if (only(kBoolean)) return Type{TypeId::kBoolean};
  if (only(kNumbers)) return TypeForNumbers(kinds);
  if (only(kDate | kOutsideNanosRange)) return Type{TypeId::kDate};
  const bool nanos = (kinds & kNanoseconds) != 0;
  // No type holds both nanoseconds and dates outside their range.
  const int extreme = nanos ? kNanoseconds : kOutsideNanosRange;
  if (only(kDate | kTimestamp | extreme))
    return Type{nanos ? TypeId::kTimestampNs : TypeId::kTimestamp};
  if (only(kZonedTimestamp | extreme))
    return Type{nanos ? TypeId::kTimestampTzNs : TypeId::kTimestampTz};
  if (only(kTemporal | kText | kPadded | kLocalNumber | kLocalDate | kLocalTime))
    return Type{TypeId::kString};
  return std::nullopt;
}

int InferredType::OfString(std::string_view text) {
  const std::optional<Timestamp> timestamp = ParseTimestamp(text);
  if (!timestamp) {
    // 007.0 converts to an integer as 007 does.
    const bool padded = text.size() > 1 && text[0] == '0' && IsDigit(text[1]) &&
                        text.find_first_not_of("0123456789.") == std::string_view::npos &&
                        std::ranges::count(text, '.') < 2;
    return kText | (padded ? kPadded : 0);
  }
  // A day's margin leaves room for the session's zone.
  constexpr int64_t kMaxNanos = INT64_MAX - kNanosPerDay;
  const int range =
      timestamp->nanos > kMaxNanos || timestamp->nanos < -kMaxNanos ? kOutsideNanosRange : 0;
  if (!timestamp->has_time) return kDate | range;
  return (timestamp->has_offset ? kZonedTimestamp : kTimestamp) | range |
         (timestamp->nanos % kNanosPerMicro != 0 ? kNanoseconds : 0);
}

InferredType& InferredType::Field(std::string_view name) {
  if (const auto position = names_.Find(name)) return fields_[*position];
  if (fields_.size() == limits::kFileColumns) {
    Fail(sqlstate::kLimit, "there are more than {} columns", limits::kFileColumns);
  }
  names_.Add(name);
  fields_.emplace_back().name_ = name;
  return fields_.back();
}

const InferredType* InferredType::Find(std::string_view name) {
  const auto position = names_.Find(name);
  return position ? &fields_[*position] : nullptr;
}

void InferredType::Widen(const Type& type) { type_ = type_ ? Wider(*type_, type) : type; }

void InferredType::See(const Type& type) {
  if (type.id == TypeId::kList) {
    See(kArray);
    return Element().See(type.children[0].type);
  }
  if (type.id != TypeId::kStruct) return Widen(type);
  See(kObject);
  std::set<std::string> taken;
  for (const table::Field& field : type.children) {
    if (!taken.insert(Lower(field.name)).second)
      Fail(sqlstate::kDuplicateColumn, "two column or field names differ only in case: '{}'",
           Excerpt(field.name));
    Field(field.name).See(field.type);
  }
}

InferredType& InferredType::Element() {
  element_.resize(1);
  return element_[0];
}

void InferredType::Merge(const InferredType& other, uint64_t rank, const std::string& file) {
  kinds_ |= other.kinds_;
  whole_digits_ = std::max(whole_digits_, other.whole_digits_);
  scale_ = std::max(scale_, other.scale_);
  KeepFirst(rounded_, other.rounded_, rank, file);
  counts.typed += other.counts.typed;
  counts.texts += other.counts.texts;
  counts.texts_differ |=
      other.counts.texts_differ || (counts.first_text && other.counts.first_text &&
                                    counts.first_text.text != other.counts.first_text.text);
  KeepFirst(counts.first_text, other.counts.first_text, rank, file);
  date_formats &= other.date_formats;
  if (other.type_) Widen(*other.type_);
  for (size_t i = 0; i < other.fields_.size(); ++i) {
    const InferredType& theirs = other.fields_[i];
    InferredType& field = Field(theirs.name_);
    if (std::pair(rank, i) < field.rank_)
      std::tie(field.rank_, field.name_) = std::pair(std::pair(rank, i), theirs.name_);
    field.Merge(theirs, rank, file);
  }
  if (!other.element_.empty()) Element().Merge(other.element_[0], rank, file);
}

void InferredType::SkipVariants(std::span<const table::Field> fields) {
  for (const table::Field& field : fields) {
    if (field.type.has_variant()) Field(field.name).SkipVariants(field.type);
  }
}

void InferredType::SkipVariants(const Type& type) {
  if (type.id == TypeId::kStruct) return SkipVariants(type.children);
  if (type.id == TypeId::kList) return Element().SkipVariants(type.children[0].type);
  is_skipped_ = true;
}

void InferredType::CheckLossless(const table::Field& field) {
  if (const auto position = names_.Find(field.name))
    fields_[*position].CheckLossless(field.type, field.name);
}

void InferredType::CheckLossless(const Type& type, const std::string& column) {
  if (type.id == TypeId::kStruct) {
    for (const table::Field& child : type.children) CheckLossless(child);
  } else if (type.is_nested()) {
    for (InferredType& item : type.id == TypeId::kList ? element_ : fields_)
      item.CheckLossless(type.children.back().type, column);
  }
  const bool integer = type.id == TypeId::kInt || type.id == TypeId::kLong ||
                       (type.id == TypeId::kDecimal && type.scale == 0);
  if (integer && (kinds_ & kPadded) != 0) {
    Fail(sqlstate::kBadCast,
         "Column '{}' holds integers in the table, but here has values with leading zeros, such as "
         "007. If the zeros mean nothing, say so by giving its type in the 'schema'.",
         column);
  }
  if (type.is_float() && rounded_) {
    FailOnFile(
        sqlstate::kBadCast, rounded_.file,
        "{0}: column '{1}' is floating-point in the table, and would round {2}. To keep every "
        "digit, the table needs a DECIMAL column. To round, give the type in the 'schema', as in "
        "'{1} DOUBLE'.",
        rounded_.Location(), column, Excerpt(rounded_.text));
  }
}

std::vector<table::Field> InferredType::Fields(std::span<const table::Field> declared,
                                               bool all_is_text) const {
  std::vector<table::Field> result;
  NameIndex index;
  for (const table::Field& field : declared) {
    if (index.Find(field.name)) continue;
    index.Add(field.name);
    result.push_back({0, field.name, field.type});
  }
  std::vector<const InferredType*> seen;
  for (const InferredType& field : fields_) seen.push_back(&field);
  std::ranges::stable_sort(seen, {}, &InferredType::rank_);
  for (const InferredType* inferred : seen) {
    const std::string& name = inferred->name_;
    const auto position = index.Find(name);
    table::Field& field = position ? result[*position] : result.emplace_back(table::Field{0, name});
    field.type = inferred->Resolve(field.type, all_is_text);
  }
  return result;
}

Type InferredType::Resolve(const Type& declared, bool all_is_text) const {
  const bool open = declared.id == TypeId::kUnknown;
  const int nested = kinds_ & ~kBareNan;
  // If some file declares a type, the values of files that declare none are converted to that type.
  if (open && type_ && type_->id != TypeId::kUnknown)
    return (kinds_ & (kObject | kArray)) != 0 ? Type{TypeId::kVariant} : *type_;
  if (declared.id == TypeId::kStruct || (open && nested == kObject && !fields_.empty())) {
    return {.id = TypeId::kStruct, .children = Fields(declared.children, all_is_text)};
  }
  if (declared.id == TypeId::kList || (open && nested == kArray)) {
    Type element = open ? Type() : declared.children[0].type;
    if (!element_.empty()) element = element_[0].Resolve(element, all_is_text);
    return {.id = TypeId::kList, .children = {{0, "element", std::move(element)}}};
  }
  if (!open || nested == kObject) return declared;
  return TypeFor(kinds_).value_or(Type{all_is_text ? TypeId::kString : TypeId::kVariant});
}

}  // namespace tarn::files
