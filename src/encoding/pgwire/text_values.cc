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

std::string Clock(uint64_t micros) {
  const uint64_t seconds = micros / kMicrosPerSecond;
  std::string text = Format("{:02}:{:02}:{:02}.{:06}", seconds / 3600, seconds / 60 % 60,
                            seconds % 60, micros % kMicrosPerSecond);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string Day(int64_t days, std::string_view time) {
  const CivilDate date = CivilFromDays(days);
  return Format("{:04}-{:02}-{:02}{}{}", date.year > 0 ? date.year : 1 - date.year, date.month,
                date.day, time, date.year > 0 ? "" : " BC");
}

std::string Infinity(int64_t value) { return value > 0 ? "infinity" : "-infinity"; }

struct Printer {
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
    return std::abs(date.days) == INT32_MAX ? Infinity(date.days) : Day(date.days, "");
  }
  std::string operator()(Datum::Time time) const { return Clock(time.micros); }
  std::string operator()(Datum::Timestamp time) const {
    if (std::abs(time.micros) == INT64_MAX) return Infinity(time.micros);
    const int64_t rest = time.micros % kMicrosPerDay;
    return Day(time.micros / kMicrosPerDay - (rest < 0 ? 1 : 0),
               " " + Clock(rest < 0 ? rest + kMicrosPerDay : rest) + (time.is_utc ? "+00" : ""));
  }
  // A part that follows a negative one says its sign.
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
      parts.push_back(span.micros < 0 ? "-" + Clock(-micros) : plus() + Clock(micros));
    return Join(parts, " ");
  }
  std::string operator()(const Datum::List& list) const {
    std::vector<std::string> items;
    for (const Datum& item : list.items)
      items.push_back(item.is_null() ? "NULL"
                                     : Quote(std::visit(Printer{type.children[0]}, item.value)));
    return "{" + Join(items, ",") + "}";
  }
  template <typename Other>
  std::string operator()(const Other& other) const {
    if constexpr (requires { other.text; }) return other.text;
    Fail(sqlstate::kInternal, "This value has no text form of PostgreSQL's");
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

[[noreturn]] void Refuse(std::string_view text, const char* kind) {
  Fail(sqlstate::kBadCast, "'{}' is no {}", Excerpt(text), kind);
}

template <typename T>
T Need(const std::optional<T>& value, std::string_view text, const char* kind) {
  if (!value) Refuse(text, kind);
  return *value;
}

std::string Bytes(std::string_view text) {
  if (text.starts_with("\\x")) return Need(FromHex(text.substr(2)), text, "bytea");
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || text.substr(i, 2) == "\\\\") {
      bytes += text[i];
      i += text[i] == '\\' ? 1 : 0;
      continue;
    }
    const std::string octal(text.substr(i + 1, 3));
    if (octal.size() < 3 || octal[0] > '3' || octal.find_first_not_of("01234567") != octal.npos)
      Refuse(text, "bytea");
    bytes += static_cast<char>(std::stoi(octal, nullptr, 8));
    i += 3;
  }
  return bytes;
}

// Takes the item that `rest` starts with.
std::optional<std::string> TakeItem(std::string_view& rest, std::string_view all) {
  const bool is_quoted = rest.starts_with('"');
  std::string item;
  size_t i = is_quoted ? 1 : 0;
  for (; i < rest.size() && rest[i] != (is_quoted ? '"' : ','); ++i) {
    if (!is_quoted && (rest[i] == '{' || rest[i] == '}' || rest[i] == '"'))
      Refuse(all, "array of one dimension");
    if (rest[i] == '\\' && i + 1 < rest.size()) ++i;
    item += rest[i];
  }
  if (is_quoted ? i == rest.size() : i == 0) Refuse(all, "array");
  const bool is_null = EqualsFolded(Trim(rest.substr(0, i)), "null");
  rest = Trim(rest.substr(i + (is_quoted ? 1 : 0)));
  if (is_null) return std::nullopt;
  return is_quoted ? item : std::string(Trim(item));
}

Datum::List Items(std::string_view text, const DataType& element) {
  std::string_view rest = Trim(text);
  if (!rest.starts_with('{') || !rest.ends_with('}')) Refuse(text, "array");
  rest = Trim(rest.substr(1, rest.size() - 2));
  Datum::List list;
  while (!rest.empty()) {
    if (!list.items.empty()) {
      if (!rest.starts_with(',')) Refuse(text, "array");
      rest = Trim(rest.substr(1));
    }
    const std::optional<std::string> item = TakeItem(rest, text);
    list.items.push_back(item ? ReadText(*item, element) : Datum());
  }
  return list;
}

// JDBC adds its calendar's offset to every date and time, and relies on PostgreSQL to ignore that
// for a type that has no zone. It never writes ISO 8601's T, so such text means its offset.
std::string LocalMoment(std::string_view text, bool keeps_offset) {
  const size_t era = text.find(" BC");
  std::string moment(text);
  if (era != std::string::npos) moment.erase(era, 3);
  const size_t offset = moment.find_first_of("+-", moment.find_first_of(" :"));
  if (!keeps_offset && offset != std::string::npos)
    moment = std::string(Trim(moment.substr(0, offset)));
  if (era != std::string::npos) moment.insert(std::min(moment.find(' '), moment.size()), " (BC)");
  return moment;
}

}  // namespace

void AppendText(std::string& out, const Datum& datum, const DataType& type) {
  out += std::visit(Printer{type}, datum.value);
}

Datum ReadText(std::string_view text, const DataType& type) {
  switch (type.id) {
    case DataType::kBoolean:
      return {Need(ParseBoolean(Trim(text)), text, "boolean")};
    case DataType::kSmallInt:
    case DataType::kInteger:
    case DataType::kBigInt:
      return {Need(ParseInteger(Trim(text)), text, "whole number of 64 bits")};
    case DataType::kDecimal:
      return {Datum::Decimal{std::string(Trim(text))}};
    case DataType::kBlob:
      return {Datum::Blob{Bytes(text)}};
    case DataType::kJson:
    case DataType::kVariant:
      return {Datum::Json{std::string(text)}};
    case DataType::kDate:
    case DataType::kTime:
      return {LocalMoment(Trim(text), false)};
    case DataType::kTimestamp:
      return {LocalMoment(Trim(text), text.find('T') != std::string_view::npos)};
    case DataType::kTimestampTz:
      return {LocalMoment(Trim(text), true)};
    case DataType::kList:
      return {Items(text, type.children.at(0))};
    default:
      return {std::string(text)};
  }
}

}  // namespace tarn::pgwire
