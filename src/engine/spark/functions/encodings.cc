// Conversions between strings, bytes and numbers, other than casts.

#include <re2/re2.h>

#include "base/numbers.h"
#include "base/text.h"
#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"
#include "engine/spark/values/unicode.h"

namespace tarn::spark {
namespace {

std::string UpperHex(Text bytes) { return dd::StringUtil::Upper(ToHex(bytes)); }

std::optional<OwnedBytes> Unhex(Text text) {
  const auto bytes = FromHex(std::string(text.size() % 2, '0').append(text));
  return bytes ? std::optional(OwnedBytes{*bytes}) : std::nullopt;
}

// Spark writes MIME's base64, which has lines of 76 characters.
std::string Base64(Bytes bytes) {
  constexpr size_t kBytesInLine = 57;
  std::vector<std::string> lines;
  for (size_t i = 0; i < bytes.view.size(); i += kBytesInLine)
    lines.push_back(ToBase64(bytes.view.substr(i, kBytesInLine)));
  return Join(lines, "\r\n");
}

// MIME skips any character outside its alphabet, and Java needs no padding.
OwnedBytes Unbase64(Text text) {
  std::string kept;
  std::ranges::copy_if(text, std::back_inserter(kept), [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '+' || c == '/' || c == '=';
  });
  if (!kept.ends_with('=')) kept.append((4 - kept.size() % 4) % 4, '=');
  if (auto bytes = FromBase64(kept)) return {std::move(*bytes)};
  Fail(sqlstate::kBadParameter, "'{}' is not base64", Excerpt(text));
}

std::string UrlEncode(Text text) {
  std::string encoded;
  for (const char c : text) {
    const bool is_kept =
        std::isalnum(static_cast<unsigned char>(c)) != 0 || Text("*-._").find(c) != Text::npos;
    encoded += is_kept ? std::string{c} : (c == ' ' ? "+" : "%" + UpperHex({&c, 1}));
  }
  return encoded;
}

void UrlDecode(Text text, Slot out) {
  static const RE2 kValid("(?:[^%]|%[[:xdigit:]]{2})*");
  if (!RE2::FullMatch(text, kValid))
    Fail(sqlstate::kBadParameter, "In '{}', a % is not followed by two hex digits", Excerpt(text));
  out.SetText(CheckedUtf8(PercentDecode(dd::StringUtil::Replace(std::string(text), "+", " "))));
}

void ExpectUtf8Name(Call& call) {
  if (const std::string name = call.ConstantText(1); !EqualsFolded(name, "utf-8"))
    Fail(sqlstate::kUnsupported, "The Spark dialect supports only the charset UTF-8, not '{}'",
         Excerpt(name));
}

// Puts a comma between each three digits before the point.
std::string WithCommas(std::string number) {
  const size_t first = number.starts_with('-') ? 1 : 0;
  for (size_t i = std::min(number.find('.'), number.size()); i > first + 3;)
    number.insert(i -= 3, ",");
  return number;
}

std::optional<std::string> FormatNumber(Cell value, int32_t digits) {
  if (digits < 0) return std::nullopt;
  const bool is_real = IsFloating(value.type());
  if (digits > kMaxPrecision || (is_real && !std::isfinite(value.real())))
    Fail(sqlstate::kUnsupported,
         "The Spark dialect's format_number takes finite numbers, and up to 38 digits");
  const Scaled number = is_real ? DigitsOf(value.real()) : ScaledOf(value);
  // Java rounds a double by its exact value, but never prints more than its shortest digits.
  if (is_real && number.scale > digits) return WithCommas(Format("{:.{}f}", value.real(), digits));
  const std::optional<Int128> rounded = number.To(kMaxPrecision, digits, Rounding::kHalfEven);
  if (!rounded)
    Fail(sqlstate::kUnsupported, "The Spark dialect's format_number prints up to 38 digits");
  const bool is_negative = is_real ? std::signbit(value.real()) : number.unscaled < 0;
  return WithCommas((is_negative && *rounded == 0 ? "-" : "") + FormatDecimal(*rounded, digits));
}

// One specifier of Java's format, such as %-5s or %08.2f, and the text before it.
struct Specifier {
  std::string Print(const Cell& value) const {
    std::string text = "null";
    if (!value.is_null() && conversion == "f") {
      const std::optional<Int128> rounded =
          std::isfinite(value.real()) ? DigitsOf(value.real()).To(kMaxPrecision, precision)
                                      : std::nullopt;
      if (!rounded)
        Fail(sqlstate::kUnsupported,
             "The Spark dialect's %f prints finite numbers of up to 38 digits");
      text = (std::signbit(value.real()) && *rounded == 0 ? "-" : "") +
             FormatDecimal(*rounded, precision);
    } else if (!value.is_null()) {
      text = IsString(value.type()) ? std::string(value.text()) : FormatDecimal(value.integer(), 0);
    } else if (conversion == "f" && has_precision) {
      text = text.substr(0, precision);
    }
    const auto has = [&](char flag) { return flags.find(flag) != std::string::npos; };
    if (has(',')) text = value.is_null() ? text : WithCommas(text);
    // Java measures the width in units of UTF-16.
    const int64_t size = CountCharacters(text) +
                         std::ranges::count_if(text, [](unsigned char c) { return c >= 0xF0; });
    const bool has_zeros = has('0') && !value.is_null();
    const size_t place = has('-') ? text.size() : (has_zeros && text.starts_with('-') ? 1 : 0);
    return text.insert(place, std::max<int64_t>(width - size, 0), has_zeros ? '0' : ' ');
  }

  std::string before;
  std::string flags;
  int64_t width = 0;
  bool has_precision = false;
  int precision = 6;
  std::string conversion;
};

BoundExpr BindFormatString(Call& call) {
  static const RE2 kPlain("((?:[^%]|%%)*)");
  static const RE2 kSpecifier(R"(%(,?[-0]?|[-0],)([1-9]\d{0,3})?(?:\.(\d\d?))?([sdf]))");
  const std::string format = call.ConstantText(0);
  std::vector<Specifier> specifiers;
  for (Text rest = format;;) {
    Specifier& next = specifiers.emplace_back();
    RE2::Consume(&rest, kPlain, &next.before);
    next.before = dd::StringUtil::Replace(next.before, "%%", "%");
    if (rest.empty()) break;
    std::string width;
    std::string precision;
    if (!RE2::Consume(&rest, kSpecifier, &next.flags, &width, &precision, &next.conversion) ||
        (!precision.empty() && next.conversion != "f") ||
        (width.empty() && !next.flags.empty() && next.flags != ",") ||
        (next.conversion == "s" && !next.flags.empty() && next.flags != "-")) {
      Fail(sqlstate::kUnsupported,
           "The Spark dialect's {} supports %s, %d and %f, but not all of '{}'", call.name,
           Excerpt(format));
    }
    next.width = ParseInteger(width).value_or(0);
    next.has_precision = !precision.empty();
    next.precision = static_cast<int>(ParseInteger(precision).value_or(next.precision));
    call.Require(specifiers.size() < call.size());
    const LogicalType& type = call.type(specifiers.size());
    call.Require(next.conversion == "f"
                     ? IsFloating(type)
                     : IsInteger(type) || (next.conversion == "s" && IsString(type)));
  }
  return call.Apply([specifiers](Text, Cells values) {
    std::string text = specifiers[0].before;
    for (size_t i = 1; i < specifiers.size(); ++i)
      text += specifiers[i - 1].Print(values[i - 1]) + specifiers[i].before;
    return text;
  });
}

void AddBinaryEncodings(const Topic& topic) {
  topic.Add("hex", {1}, [](Call& call) {
    if (IsString(call.type(0)) || IsBinary(call.type(0)))
      return call.Apply([](Cell value) { return UpperHex(value.text()); });
    return call.Apply([](int64_t number) { return Format("{:X}", static_cast<uint64_t>(number)); });
  });
  topic.Simple("unhex", Unhex);
  topic.Simple("bin", [](int64_t number) { return Format("{:b}", static_cast<uint64_t>(number)); });
  topic.Simple("base64", Base64);
  topic.Simple("unbase64", Unbase64);
  topic.Add("encode", {2}, [](Call& call) {
    ExpectUtf8Name(call);
    return call.Apply([](Text text) { return Bytes{text}; });
  });
  topic.Internal("decode_bytes", [](Call& call) {
    call.name = "decode";
    ExpectUtf8Name(call);
    return call.Apply([](Bytes bytes) { return CheckedUtf8(bytes.view); });
  });
}

}  // namespace

void AddEncodings(const Topic& topic) {
  AddBinaryEncodings(topic);
  topic.Simple("ascii", [](Text text) { return text.empty() ? 0 : CodePointOf(text); });
  topic.Simple("chr char", [](int64_t code) {
    std::string character;
    if (code >= 0) AppendCodePoint(static_cast<int32_t>(code % 256), character);
    return character;
  });
  topic.Simple("url_encode", UrlEncode);
  topic.Add("url_decode try_url_decode", {1}, [](Call& call) {
    call.Expect(0, LogicalType::VARCHAR);
    return MapOrNull(call, LogicalType::VARCHAR, UrlDecode);
  });
  topic.Add("format_number", {2}, [](Call& call) {
    call.Require(IsNumber(call.type(0)) && !IsString(call.type(1)));
    return call.Apply(FormatNumber);
  });
  topic.Add("format_string printf", {1, Function::kAny}, BindFormatString);
}

}  // namespace tarn::spark
