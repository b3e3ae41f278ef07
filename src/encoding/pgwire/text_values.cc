#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"
#include "encoding/pgwire/values.h"

namespace tarn::pgwire {
namespace {

constexpr int64_t kMicrosPerSecond = kNanosPerSecond / kNanosPerMicro;
constexpr int64_t kMicrosPerDay = kNanosPerDay / kNanosPerMicro;

std::string FormatClock(uint64_t micros) {
  const uint64_t seconds = micros / kMicrosPerSecond;
  std::string text = Format("{:02}:{:02}:{:02}.{:06}", seconds / 3600, seconds / 60 % 60,
                            seconds % 60, micros % kMicrosPerSecond);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string FormatDay(int64_t days, std::string_view time) {
  const CivilDate date = CivilFromDays(days);
  return Format("{:04}-{:02}-{:02}{}{}", date.year > 0 ? date.year : 1 - date.year, date.month,
                date.day, time, date.year > 0 ? "" : " BC");
}

std::string Infinity(int64_t value) { return value > 0 ? "infinity" : "-infinity"; }

// A visitor that prints a Datum's value in the text format.
struct TextEncoder {
  std::string operator()(bool flag) const { return flag ? "t" : "f"; }
  std::string operator()(int64_t number) const { return std::to_string(number); }
  std::string operator()(double number) const {
    if (std::isnan(number)) return "NaN";
    if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
    return type.id == DataType::kFloat ? Format("{}", static_cast<float>(number))
                                       : Format("{}", number);
  }
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(const Datum::Blob& blob) const { return "\\x" + Lower(ToHex(blob.bytes)); }
  std::string operator()(Datum::Date date) const {
    return std::abs(date.days) == INT32_MAX ? Infinity(date.days) : FormatDay(date.days, "");
  }
  std::string operator()(Datum::Time time) const { return FormatClock(time.micros); }
  std::string operator()(Datum::Timestamp time) const {
    if (std::abs(time.micros) == INT64_MAX) return Infinity(time.micros);
    const int64_t rest = time.micros % kMicrosPerDay;
    return FormatDay(
        time.micros / kMicrosPerDay - (rest < 0 ? 1 : 0),
        " " + FormatClock(rest < 0 ? rest + kMicrosPerDay : rest) + (time.is_utc ? "+00" : ""));
  }
  // As in PostgreSQL, a positive part that follows a negative part is written with a plus sign.
  std::string operator()(Datum::Interval span) const {
    std::vector<std::string> parts;
    const auto plus = [&] { return !parts.empty() && parts.back().starts_with('-') ? "+" : ""; };
    for (const auto& [count, unit] :
         {std::pair(span.months / 12, "year"), {span.months % 12, "mon"}, {span.days, "day"}}) {
      if (count == 0) continue;
      parts.push_back(
          Format("{}{} {}{}", count > 0 ? plus() : "", count, unit, count == 1 ? "" : "s"));
    }
    const auto micros = static_cast<uint64_t>(span.micros);
    if (span.micros != 0 || parts.empty())
      parts.push_back(span.micros < 0 ? "-" + FormatClock(-micros) : plus() + FormatClock(micros));
    return Join(parts, " ");
  }
  std::string operator()(const Datum::List& list) const {
    std::vector<std::string> items;
    for (const Datum& item : list.items)
      items.push_back(
          item.is_null() ? "NULL" : Quote(std::visit(TextEncoder{type.children[0]}, item.value)));
    return "{" + Join(items, ",") + "}";
  }
  template <typename Other>
  std::string operator()(const Other& other) const {
    if constexpr (requires { other.text; }) return other.text;
    Fail(sqlstate::kInternal, "This value has no PostgreSQL text format");
  }

  static std::string Quote(const std::string& item) {
    if (!item.empty() && item.find_first_of("{},\"\\ \t\r\n\f\v") == std::string::npos &&
        !EqualsFolded(item, "null")) {
      return item;
    }
    std::string quoted = "\"";
    for (const char c : item) quoted.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
    return quoted + '"';
  }

  const DataType& type;
};

[[noreturn]] void FailParse(std::string_view text, const char* kind) {
  Fail(sqlstate::kBadCast, "'{}' is not a valid {}", Excerpt(text), kind);
}

template <typename T>
T ValueOrFail(const std::optional<T>& value, std::string_view text, const char* kind) {
  if (!value) FailParse(text, kind);
  return *value;
}

// Decodes a bytea from PostgreSQL's hex format or its escape format.
std::string ParseBytea(std::string_view text) {
  if (text.starts_with("\\x")) return ValueOrFail(FromHex(text.substr(2)), text, "bytea");
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || text.substr(i, 2) == "\\\\") {
      bytes += text[i];
      i += text[i] == '\\' ? 1 : 0;
      continue;
    }
    const std::string octal(text.substr(i + 1, 3));
    if (octal.size() < 3 || octal[0] > '3' || octal.find_first_not_of("01234567") != octal.npos)
      FailParse(text, "bytea");
    bytes += static_cast<char>(std::stoi(octal, nullptr, 8));
    i += 3;
  }
  return bytes;
}

// Consumes the array item that `rest` starts with, and returns nothing for NULL. `all` is the whole
// array, for errors.
std::optional<std::string> TakeItem(std::string_view& rest, std::string_view all) {
  const bool is_quoted = rest.starts_with('"');
  std::string item;
  size_t i = is_quoted ? 1 : 0;
  for (; i < rest.size() && rest[i] != (is_quoted ? '"' : ','); ++i) {
    if (!is_quoted && (rest[i] == '{' || rest[i] == '}' || rest[i] == '"'))
      FailParse(all, "array of one dimension");
    if (rest[i] == '\\' && i + 1 < rest.size()) ++i;
    item += rest[i];
  }
  if (is_quoted ? i == rest.size() : i == 0) FailParse(all, "array");
  const bool is_null = EqualsFolded(Trim(rest.substr(0, i)), "null");
  rest = Trim(rest.substr(i + (is_quoted ? 1 : 0)));
  if (is_null) return std::nullopt;
  return is_quoted ? item : std::string(Trim(item));
}

Datum::List ParseArray(std::string_view text, const DataType& element) {
  std::string_view rest = Trim(text);
  if (!rest.starts_with('{') || !rest.ends_with('}')) FailParse(text, "array");
  rest = Trim(rest.substr(1, rest.size() - 2));
  Datum::List list;
  while (!rest.empty()) {
    if (!list.items.empty()) {
      if (!rest.starts_with(',')) FailParse(text, "array");
      rest = Trim(rest.substr(1));
    }
    const std::optional<std::string> item = TakeItem(rest, text);
    list.items.push_back(item ? ReadText(*item, element) : Datum());
  }
  return list;
}

// Rewrites a client's date or time for DuckDB's casts. JDBC adds its calendar's offset to every
// date and time, and relies on PostgreSQL to ignore the offset for a type that has no zone. JDBC
// never writes ISO 8601's T, so the offset of a timestamp that has a T is kept.
std::string NormalizeDateTime(std::string_view text, bool keeps_offset) {
  const size_t era = text.find(" BC");
  std::string result(text);
  if (era != std::string::npos) result.erase(era, 3);
  const size_t offset = result.find_first_of("+-", result.find_first_of(" :"));
  if (!keeps_offset && offset != std::string::npos)
    result = std::string(Trim(result.substr(0, offset)));
  if (era != std::string::npos) result.insert(std::min(result.find(' '), result.size()), " (BC)");
  return result;
}

}  // namespace

void AppendText(std::string& out, const Datum& datum, const DataType& type) {
  out += std::visit(TextEncoder{type}, datum.value);
}

Datum ReadText(std::string_view text, const DataType& type) {
  switch (type.id) {
    case DataType::kBoolean:
      return {ValueOrFail(ParseBoolean(Trim(text)), text, "boolean")};
    case DataType::kSmallInt:
    case DataType::kInteger:
    case DataType::kBigInt:
      return {ValueOrFail(ParseInteger(Trim(text)), text, "whole number of 64 bits")};
    case DataType::kDecimal:
      return {Datum::Decimal{std::string(Trim(text))}};
    case DataType::kBlob:
      return {Datum::Blob{ParseBytea(text)}};
    case DataType::kJson:
    case DataType::kVariant:
      return {Datum::Json{std::string(text)}};
    case DataType::kDate:
    case DataType::kTime:
      return {NormalizeDateTime(Trim(text), /*keeps_offset=*/false)};
    case DataType::kTimestamp:
      return {NormalizeDateTime(Trim(text), text.find('T') != std::string_view::npos)};
    case DataType::kTimestampTz:
      return {NormalizeDateTime(Trim(text), /*keeps_offset=*/true)};
    case DataType::kList:
      return {ParseArray(text, type.children.at(0))};
    default:
      return {std::string(text)};
  }
}

}  // namespace tarn::pgwire
