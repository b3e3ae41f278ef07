#include "connector/text_values.h"

#include <algorithm>
#include <charconv>
#include <chrono>

#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::connector {
namespace {

using table::Literal;
using table::TypeId;

constexpr int64_t kMicrosPerSecond = 1'000'000;
constexpr int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;

bool Skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

template <typename T>
std::optional<T> TakeNumber(std::string_view& text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.begin());
  return value;
}

// Takes h:mm:ss[.ffffff], with any number of hours, as microseconds.
std::optional<Int128> TakeClock(std::string_view& text) {
  const auto hours = TakeNumber<uint64_t>(text);
  const auto minutes = hours && Skip(text, ":") ? TakeNumber<uint8_t>(text) : std::nullopt;
  const auto seconds = minutes && Skip(text, ":") ? TakeNumber<uint8_t>(text) : std::nullopt;
  if (!hours || !minutes || !seconds || *minutes > 59 || *seconds > 59) return std::nullopt;
  Int128 micros = ((Int128{*hours} * 60 + *minutes) * 60 + *seconds) * kMicrosPerSecond;
  if (!Skip(text, ".")) return micros;
  for (int unit = 100'000; unit > 0 && !text.empty() && IsDigit(text[0]); unit /= 10) {
    micros += Int128{text[0] - '0'} * unit;
    text.remove_prefix(1);
  }
  return micros;
}

// Takes yyyy-mm-dd as days since 1970. `year_month_day` reaches only the year 32767, so whole
// cycles of 400 years are counted apart.
std::optional<int64_t> TakeDate(std::string_view& text, bool is_bc) {
  constexpr int64_t kCycleDays = 146'097;
  const auto year = TakeNumber<uint32_t>(text);
  const auto month = year && Skip(text, "-") ? TakeNumber<uint8_t>(text) : std::nullopt;
  const auto day = month && Skip(text, "-") ? TakeNumber<uint8_t>(text) : std::nullopt;
  if (!year || !month || !day) return std::nullopt;
  const int64_t proleptic = is_bc ? 1 - int64_t{*year} : *year;
  const std::chrono::year_month_day date{std::chrono::year(static_cast<int>(proleptic % 400)),
                                         std::chrono::month(*month), std::chrono::day(*day)};
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() + proleptic / 400 * kCycleDays;
}

std::optional<Literal> ParseInstant(std::string_view text, TypeId type) {
  if (text == "infinity")
    text = type == TypeId::kDate ? "9999-12-31" : "9999-12-31 23:59:59.999999";
  if (text == "-infinity") text = "0001-01-01";
  const bool is_bc = text.ends_with(" BC");
  if (is_bc) text.remove_suffix(3);
  const std::optional<int64_t> days = TakeDate(text, is_bc);
  if (!days) return std::nullopt;
  // The ends of each range stand for infinity in DuckDB.
  if (type == TypeId::kDate)
    return text.empty() && std::abs(*days) < INT32_MAX ? std::optional(Int128{*days})
                                                       : std::nullopt;
  const std::optional<Int128> clock = Skip(text, " ") ? TakeClock(text) : Int128{0};
  if (!clock || *clock >= kMicrosPerDay || !(text.empty() || text == "+00")) return std::nullopt;
  const Int128 micros = Int128{*days} * kMicrosPerDay + *clock;
  if (micros >= INT64_MAX || micros <= -INT64_MAX) return std::nullopt;
  return micros;
}

template <typename T>
std::optional<Literal> ParseReal(std::string_view text) {
  const std::optional<T> value = TakeNumber<T>(text);
  return value && text.empty() ? std::optional<Literal>(double{*value}) : std::nullopt;
}

template <typename T>
std::optional<Literal> ParseWhole(std::string_view text) {
  const std::optional<T> value = TakeNumber<T>(text);
  return value && text.empty() ? std::optional<Literal>(Int128{*value}) : std::nullopt;
}

std::optional<Literal> ParseUuid(std::string_view text) {
  constexpr size_t kUuidBytes = 16;
  std::string digits(text);
  std::erase(digits, '-');
  std::optional<std::string> bytes = FromHex(digits);
  return bytes && bytes->size() == kUuidBytes ? std::move(bytes) : std::nullopt;
}

// Takes a quoted item. An array escapes a quote with a backslash, and a record by doubling it.
std::optional<std::string> TakeQuoted(std::string_view& text) {
  std::string item;
  for (size_t i = 1; i < text.size(); ++i) {
    const bool is_escape = text[i] == '\\' || text.substr(i).starts_with("\"\"");
    if (is_escape && ++i == text.size()) break;
    if (!is_escape && text[i] == '"') {
      text.remove_prefix(i + 1);
      return item;
    }
    item += text[i];
  }
  return std::nullopt;
}

// Takes an inner array, whole.
std::optional<std::string> TakeBraced(std::string_view& text) {
  std::string_view rest = text;
  for (size_t depth = 0; !rest.empty();) {
    if (rest[0] == '"') {
      if (!TakeQuoted(rest)) break;
      continue;
    }
    depth += rest[0] == '{' ? 1 : 0;
    depth -= rest[0] == '}' ? 1 : 0;
    rest.remove_prefix(1);
    if (depth > 0) continue;
    std::string item(text.substr(0, text.size() - rest.size()));
    text = rest;
    return item;
  }
  return std::nullopt;
}

// Splits what lies between the brackets of an array or a record.
std::optional<Items> SplitItems(std::string_view text, std::string_view null, bool takes_arrays) {
  Items items;
  do {
    const bool is_array = !null.empty() && text.starts_with('{');
    if (is_array || text.starts_with('"')) {
      std::optional<std::string> item = is_array ? TakeBraced(text) : TakeQuoted(text);
      if (!item || (is_array && !takes_arrays)) return std::nullopt;
      items.push_back(std::move(item));
    } else {
      const std::string_view item = text.substr(0, text.find(','));
      text.remove_prefix(item.size());
      items.push_back(item == null ? std::nullopt : std::optional<std::string>(item));
    }
  } while (Skip(text, ","));
  return text.empty() ? std::optional(std::move(items)) : std::nullopt;
}

// Reads text such as "1 year 2 mons -3 days +04:05:06.7".
std::optional<Items> SplitInterval(std::string_view text) {
  int64_t months = 0;
  int64_t days = 0;
  Int128 micros = 0;
  do {
    const bool is_negative = !Skip(text, "+") && Skip(text, "-");
    const int sign = is_negative ? -1 : 1;
    if (text.find(' ') == text.npos) {
      const std::optional<Int128> clock = TakeClock(text);
      if (!clock) return std::nullopt;
      micros = sign * *clock;
      break;
    }
    const std::optional<uint32_t> count = TakeNumber<uint32_t>(text);
    if (!count) return std::nullopt;
    if (Skip(text, " day")) {
      days = sign * int64_t{*count};
    } else if (const bool is_years = Skip(text, " year"); is_years || Skip(text, " mon")) {
      months += sign * int64_t{*count} * (is_years ? 12 : 1);
    } else {
      return std::nullopt;
    }
    Skip(text, "s");
  } while (Skip(text, " "));
  if (!text.empty()) return std::nullopt;
  return Items{std::to_string(months), std::to_string(days), FormatDecimal(micros, 0)};
}

// A number's digits, without its exponent and without the zeros at either end.
std::string SignificantDigits(std::string_view number) {
  std::string digits(number.substr(0, number.find_first_of("eE")));
  std::erase_if(digits, [](char c) { return !IsDigit(c); });
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits.erase(0, digits.find_first_not_of('0'));
}

// A variant has a decimal for a number of up to 38 digits, and a double for any other.
bool IsExact(std::string_view number) {
  constexpr int kDecimalDigits = 38;
  if (number.find_first_of("eE") == number.npos &&
      std::ranges::count_if(number, IsDigit) <= kDecimalDigits)
    return true;
  const std::string digits = SignificantDigits(number);
  const std::optional<double> value = TakeNumber<double>(number);
  return value && SignificantDigits(Format("{}", *value)) == digits;
}

}  // namespace

std::optional<Literal> ParseValue(std::string_view text, const table::Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      if (const std::optional<bool> flag = ParseBoolean(text)) return Int128{*flag ? 1 : 0};
      return std::nullopt;
    case TypeId::kInt:
      return ParseWhole<int32_t>(text);
    case TypeId::kLong:
      return ParseWhole<int64_t>(text);
    case TypeId::kFloat:
      return ParseReal<float>(text);
    case TypeId::kDouble:
      return ParseReal<double>(text);
    case TypeId::kDecimal:
      return ParseDecimal(text, type.width, type.scale);
    case TypeId::kDate:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return ParseInstant(text, type.id);
    case TypeId::kTime: {
      const std::optional<Int128> micros = TakeClock(text);
      return micros && text.empty() && *micros < kMicrosPerDay ? micros : std::nullopt;
    }
    case TypeId::kString:
      return IsUtf8(text) ? std::optional<Literal>(std::string(text)) : std::nullopt;
    case TypeId::kUuid:
      return ParseUuid(text);
    case TypeId::kBinary:
      // Text that is not UTF-8 can be kept as bytes.
      return Skip(text, "\\x") ? FromHex(text) : std::string(text);
    default:
      return std::nullopt;
  }
}

bool IsZeroDate(std::string_view text) {
  return text.starts_with("0000-00-00") && text.find_first_not_of("0-:. ") == text.npos;
}

std::optional<Items> SplitArray(std::string_view text, bool is_nested) {
  if (!Skip(text, "{") || !text.ends_with('}')) return std::nullopt;
  text.remove_suffix(1);
  return text.empty() ? Items() : SplitItems(text, "NULL", is_nested);
}

std::optional<Items> SplitStruct(std::string_view text, const table::Type& type) {
  std::optional<Items> items;
  if (Skip(text, "(")) {
    if (text.ends_with(')')) items = SplitItems(text.substr(0, text.size() - 1), "", false);
  } else if (table::Names(type.children) == table::Names(IntervalType().children)) {
    items = SplitInterval(text);
  }
  return items && items->size() == type.children.size() ? std::move(items) : std::nullopt;
}

table::Type IntervalType() {
  return {.id = TypeId::kStruct,
          .children = {{.name = "months", .type = {TypeId::kInt}},
                       {.name = "days", .type = {TypeId::kInt}},
                       {.name = "microseconds", .type = {TypeId::kLong}}}};
}

bool HasExactNumbers(std::string_view json) {
  for (size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '"') {
      for (++i; i < json.size() && json[i] != '"'; ++i) i += json[i] == '\\' ? 1 : 0;
    } else if (IsDigit(json[i])) {
      const std::string_view number =
          json.substr(i, json.find_first_not_of("0123456789.eE+-", i) - i);
      if (!IsExact(number)) return false;
      i += number.size() - 1;
    }
  }
  return true;
}

}  // namespace tarn::connector
