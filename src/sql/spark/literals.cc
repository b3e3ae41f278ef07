// Spark's literals: numbers with their suffixes, typed strings, and intervals.

#include <re2/re2.h>

#include "base/numbers.h"
#include "base/text.h"
#include "engine/spark/values/numbers.h"
#include "sql/spark/rules.h"

namespace tarn::sql {
namespace {

using spark::IntervalFields;

ParsedExpr TypedLiteral(const std::string& text, const LogicalType& type) {
  return spark::Deferred("literal", dd::ConstantExpression::String(text),
                         duck::Constant(Value(type)));
}

// A decimal literal has just the digits that were written, apart from leading zeros.
LogicalType DecimalTypeOf(const Syntax& place, const std::string& digits) {
  const std::optional<spark::Scaled> number = spark::ReadDecimal(digits);
  const int64_t scale = number ? std::max<int64_t>(number->scale, 0) : INT64_MAX;
  for (int64_t precision = std::max<int64_t>(scale, 1); precision <= spark::kMaxPrecision;
       ++precision) {
    if (number->To(precision, scale)) return LogicalType::DECIMAL(precision, scale);
  }
  place.Fail(sqlstate::kOverflow, "The number {} has more than {} digits", Excerpt(digits),
             spark::kMaxPrecision);
}

Term ParseNumber(const Syntax& number) {
  static const std::map<std::string, LogicalTypeId> kSuffixes = {{"y", LogicalTypeId::TINYINT},
                                                                 {"s", LogicalTypeId::SMALLINT},
                                                                 {"l", LogicalTypeId::BIGINT},
                                                                 {"f", LogicalTypeId::FLOAT},
                                                                 {"d", LogicalTypeId::DOUBLE}};
  std::string digits = Lower(Join(number.Words(), ""));
  const std::string suffix = digits.substr(digits.find_last_of("0123456789.") + 1);
  digits.resize(digits.size() - suffix.size());
  if (suffix.empty() && ParseInteger(digits))
    return {dd::ConstantExpression::Integer(*ParseInteger(digits)), digits};
  const bool has_exponent = suffix.empty() && digits.find('e') != std::string::npos;
  const LogicalType type = has_exponent                 ? LogicalTypeId::DOUBLE
                           : kSuffixes.contains(suffix) ? kSuffixes.at(suffix)
                                                        : DecimalTypeOf(number, digits);
  const double limit = type.id() == LogicalTypeId::FLOAT ? std::numeric_limits<float>::max()
                                                         : std::numeric_limits<double>::max();
  if (spark::IsFloating(type) && std::abs(spark::ReadReal<double>(digits).value()) > limit)
    number.Fail(sqlstate::kOverflow, "The number {} does not fit {}", Excerpt(digits),
                spark::TypeName(type));
  return {TypedLiteral(digits, type), digits};
}

Term ParseTypedString(const Syntax& literal) {
  const std::string kind = literal.Get("SparkLiteralType").Word();
  const std::string text = literal.Get("TarnText").Word();
  const std::string name = Format("{} '{}'", dd::StringUtil::Upper(kind), text);
  if (kind == "x") {
    const std::optional<std::string> bytes = FromHex(std::string(text.size() % 2, '0') + text);
    if (!bytes) literal.Fail(sqlstate::kSyntax, "'{}' is not hexadecimal", Excerpt(text));
    return {duck::Constant(Value::BLOB_RAW(*bytes)), name};
  }
  return {TypedLiteral(text, kind == "date"            ? LogicalType::DATE
                             : kind == "timestamp_ntz" ? LogicalType::TIMESTAMP
                                                       : LogicalType::TIMESTAMP_TZ),
          name};
}

// Adds up the parts of an interval literal.
class IntervalBuilder {
 public:
  explicit IntervalBuilder(const Syntax& place) : place_(place) {}

  // Adds a part such as 3 DAYS.
  void Add(std::string_view count, std::string_view unit_name) {
    const auto [field, size] = UnitNamed(unit_name);
    const std::optional<spark::Scaled> number = spark::ReadDecimal(Trim(count));
    const int scale = size == spark::kSecond ? 6 : 0;
    const std::optional<Int128> whole =
        number && number->scale <= scale && count.find_first_of("eE") == std::string_view::npos
            ? number->To(18, scale)
            : std::nullopt;
    if (!whole) Refuse();
    total_ += *whole * (scale == 0 ? size : 1);
    fields_ = {std::min(fields_.value_or(IntervalFields{field, field}).first, field),
               std::max(fields_.value_or(IntervalFields{field, field}).last, field)};
  }

  // Adds text such as '1 day 2 hours'.
  void AddWords(std::string_view text) {
    static const RE2 kStart(R"((?i)\s*(?:interval\s+)?)");
    static const RE2 kPart(R"(([-+]?[\d.]+)\s+([a-zA-Z]+)(?:\s+|$))");
    RE2::Consume(&text, kStart);
    for (std::string count, unit; RE2::Consume(&text, kPart, &count, &unit);) Add(count, unit);
    if (!text.empty() || !fields_) Refuse();
  }

  // Adds text such as '1 02:03', for DAY TO MINUTE.
  void AddRange(std::string_view text, std::string_view first_name, std::string_view last_name) {
    static const RE2 kFirst(R"(\s*([-+]?)(\d+))");
    static const RE2 kNext(R"(([- :])(\d\d?(?:\.\d+)?))");
    const IntervalFields::Field last = UnitNamed(last_name).first;
    int field = UnitNamed(first_name).first;
    std::string sign;
    std::string digits;
    if (field >= last || !RE2::Consume(&text, kFirst, &sign, &digits)) Refuse();
    Add(sign + digits, first_name);
    for (std::string separator; ++field <= last;) {
      const bool is_month = field == IntervalFields::kMonth;
      const bool is_hour = field == IntervalFields::kHour;
      if (!RE2::Consume(&text, kNext, &separator, &digits) ||
          separator != (is_month ? "-" : (is_hour ? " " : ":")) ||
          std::stoi(digits) >= (is_month ? 12 : (is_hour ? 24 : 60)))
        Refuse();
      Add(sign + digits, IntervalFields::kNames.at(field));
    }
    if (!Trim(text).empty()) Refuse();
  }

  Term Finish() const {
    if (fields_->first <= IntervalFields::kMonth && !fields_->counts_months())
      place_.Fail(sqlstate::kUnsupported,
                  "An interval of Spark's has years and months, or shorter units, but not both");
    if (total_ != static_cast<int64_t>(total_)) Refuse();
    const auto count = static_cast<int64_t>(total_);
    return {spark::Deferred("interval", dd::ConstantExpression::Integer(count),
                            dd::ConstantExpression::Integer(fields_->first),
                            dd::ConstantExpression::Integer(fields_->last)),
            spark::PrintInterval(count, *fields_)};
  }

 private:
  [[noreturn]] void Refuse() const {
    place_.Fail(sqlstate::kBadParameter, "The Spark dialect cannot read this interval");
  }

  // The field that a unit belongs to, and its months or microseconds.
  std::pair<IntervalFields::Field, int64_t> UnitNamed(std::string_view name) const {
    if (name.ends_with('s') || name.ends_with('S')) name.remove_suffix(1);
    if (EqualsFolded(name, "week")) return {IntervalFields::kDay, 7 * spark::kDay};
    if (EqualsFolded(name, "millisecond")) return {IntervalFields::kSecond, 1'000};
    if (EqualsFolded(name, "microsecond")) return {IntervalFields::kSecond, 1};
    for (size_t i = 0; i < IntervalFields::kNames.size(); ++i) {
      const auto field = static_cast<IntervalFields::Field>(i);
      if (EqualsFolded(name, IntervalFields::kNames.at(i)))
        return {field, IntervalFields::SizeOf(field)};
    }
    Refuse();
  }

  Syntax place_;
  Int128 total_ = 0;
  std::optional<IntervalFields> fields_;
};

// The number or the string of a part, with the sign that stands before it.
std::string SignedText(const Syntax& amount) {
  const std::vector<std::string> words = amount.Words();
  std::string text(Trim(words.back()));
  if (words.size() == 1 || words[0] == "+") return text;
  return text.starts_with('-') ? text.substr(1) : "-" + text;
}

Term ParseInterval(const Syntax& interval) {
  IntervalBuilder builder(interval);
  if (const auto range = interval.Find("SparkIntervalRange")) {
    const std::vector<Syntax> units = range->All("SparkUnit");
    builder.AddRange(SignedText(range->Get("SparkAmount")), units[0].Word(), units[1].Word());
  }
  for (const Syntax& part : interval.All("SparkIntervalPart"))
    builder.Add(SignedText(part.Get("SparkAmount")), part.Get("SparkUnit").Word());
  if (const auto text = interval.Find("TarnText")) builder.AddWords(text->Word());
  return builder.Finish();
}

Term ParseAnyLiteral(const Syntax& literal) {
  const std::string& rule = literal.result().Name();
  if (rule == "SparkSignedNumber") return ParseNumber(literal);
  if (rule == "SparkTypedString") return ParseTypedString(literal);
  if (rule == "SparkInterval") return ParseInterval(literal);
  const std::string word = literal.Word();
  if (rule == "TarnText") return {dd::ConstantExpression::String(word), word};
  if (word == "null") return {dd::ConstantExpression::Null(), "NULL"};
  return {dd::ConstantExpression::Boolean(word == "true"), word};
}

}  // namespace

Term ParseLiteral(const Syntax& literal) {
  Term term = ParseAnyLiteral(Chosen(literal));
  return {Located(literal, std::move(term.expr)), std::move(term.name)};
}

void AddSparkLiterals(Grammar& grammar) {
  AddWordRule(grammar, "SparkMinus", "-");
  AddWordRule(grammar, "SparkSign", "+ -");
  AddWordRule(grammar, "SparkConstantWord", "null true false");
  AddWordRule(grammar, "SparkLiteralType", "date timestamp timestamp_ltz timestamp_ntz x");
  AddWordRule(grammar, "SparkUnit",
              "year years month months week weeks day days hour hours minute minutes second "
              "seconds millisecond "
              "milliseconds microsecond microseconds");
  grammar.Add("SparkSignedNumber <- SparkMinus? SparkNumber");
  grammar.Add("SparkTypedString <- SparkLiteralType TarnText");
  grammar.Add("SparkAmount <- SparkSign? (SparkNumber / TarnText)");
  grammar.Add("SparkIntervalRange <- SparkAmount SparkUnit 'TO' SparkUnit");
  grammar.Add("SparkIntervalPart <- SparkAmount SparkUnit");
  grammar.Add("SparkInterval <- 'INTERVAL' (SparkIntervalRange / SparkIntervalPart+ / TarnText)");
  grammar.Add(
      "SparkLiteral <- SparkSignedNumber / TarnText / SparkConstantWord / SparkTypedString / "
      "SparkInterval");
}

}  // namespace tarn::sql
