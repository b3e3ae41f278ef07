#include "engine/files/scan/column.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "engine/duck/types/convert.h"
#include "engine/duck/types/types.h"
#include "engine/duck/variant/vectors.h"
#include "engine/files/options.h"
#include "format/table/schema/literal_text.h"

namespace tarn::files {
namespace {

using table::TypeId;

text::DatePattern PatternFor(const table::Field& field, const std::string& format) {
  const TypeId id = field.type.id;
  if (id < TypeId::kDate || id > TypeId::kTimestampTzNs) {
    Fail(sqlstate::kTypeMismatch, "Column '{}' is {}, but FORMAT is for dates and times",
         field.name, duck::TypeName(field.type));
  }
  text::DatePattern pattern(format);
  if (!pattern.is_epoch() && pattern.has_date() == (id == TypeId::kTime)) {
    Fail(sqlstate::kTypeMismatch, "Column '{}' is {}, but its FORMAT has {} date", field.name,
         duck::TypeName(field.type), pattern.has_date() ? "a" : "no");
  }
  return pattern;
}

// Advice for a value that is well formed, but needs a different type from the field's.
std::string TypeAdvice(const table::Field& field, std::string_view text) {
  const TypeId id = field.type.id;
  if ((id == TypeId::kInt || id == TypeId::kLong) && ParseFloat<double>(text) &&
      !ParseInteger(text)) {
    return Format(
        " If it may hold fractions, it needs another type from the start, as in WITH "
        "('schema' = '{} DOUBLE').",
        field.name);
  }
  const std::optional<Timestamp> timestamp = ParseTimestamp(text);
  if (!timestamp || id < TypeId::kTimestamp || id > TypeId::kTimestampTzNs) return "";
  if (timestamp->has_offset && (id == TypeId::kTimestamp || id == TypeId::kTimestampNs))
    return " A time with an offset needs a TIMESTAMPTZ column.";
  return Format(
      " Nanosecond timestamps span only the years 1678 to 2261, and the others end at the "
      "microsecond. To drop further digits, give 'schema' = '{} STRING' and cast it in a query.",
      field.name);
}

}  // namespace

ScanColumn ScanColumn::Provided(table::Field field, const table::Properties& properties,
                                const duck::TimeZone& zone) {
  const OptionMap options = NormalizeOptionNames(properties);
  ScanColumn column{.field = std::move(field),
                    .trims = FindFlag(options, "trim"),
                    .blank_as = FindText(options, "blank_as"),
                    .is_base64 = FindFlag(options, "base64"),
                    .is_hidden = FindFlag(options, "hidden").value_or(false),
                    .zone = &zone};
  if (const auto format = FindText(options, "format"))
    column.pattern = PatternFor(column.field, *format);
  if (const auto text = FindText(options, "default")) {
    Vector value = duck::NewVector(duck::ToDuck(column.field.type), 1);
    if (!StoreFormatted(value, 0, *text, column) &&
        !duck::StoreText(value, 0, *text, column.field.type, zone))
      Fail(sqlstate::kBadCast, "The DEFAULT does not fit: {}",
           BadValue(column.field, *text).message());
    column.default_value = value.GetValue(0);
  }
  return column;
}

bool StoreFormatted(Vector& vector, idx_t row, std::string_view text, const ScanColumn& column) {
  if (!column.pattern) return duck::StoreText(vector, row, text, column.field.type, *column.zone);
  const std::optional<Timestamp> timestamp = column.pattern->Parse(Trim(text));
  if (!timestamp) return false;
  // A count from the epoch is the same instant in every zone.
  const auto literal =
      column.pattern->is_epoch()
          ? table::TimestampToLiteral(*timestamp, column.field.type.id)
          : duck::ToTemporalLiteral(*column.zone, *timestamp, column.field.type.id);
  if (literal) duck::Store(vector, row, *literal);
  return literal.has_value();
}

Error BadValue(const table::Field& field, std::string_view text, std::string_view advice) {
  return {sqlstate::kBadCast,
          Format("column '{}' is {}, and cannot hold '{}' without loss.{}", field.name,
                 duck::TypeName(field.type), Excerpt(text),
                 advice.empty() ? TypeAdvice(field, Trim(text)) : std::string(advice))};
}

}  // namespace tarn::files
