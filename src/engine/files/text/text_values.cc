#include "engine/files/text/text_values.h"

#include <bit>

#include "base/numbers.h"
#include "base/text.h"

namespace tarn::files {
namespace {

using table::TypeId;
using text::Cell;

constexpr std::string_view kSeparatorsAdvice =
    " Give its 'decimal_separator' and 'thousands_separator'.";

bool IsNumber(TypeId id) { return id >= TypeId::kInt && id <= TypeId::kDecimal; }

// Whether the point in `text` could be a thousands separator, as in 1.234.
bool MayBeGrouped(std::string_view text) {
  std::string plain;
  return text.size() > 4 && text.find('.') == text.size() - 4 &&
         text::ToPlainNumber(text, {',', "."}, plain) && text.find(',') == std::string_view::npos;
}

bool IsAmbiguousNumber(std::string_view text, const TextRules& rules) {
  return rules.has_ambiguous_points && MayBeGrouped(text);
}

// Whether `text` is a label, a marker such as n/a, or a spreadsheet's error such as #DIV/0!.
bool IsWord(std::string_view text) {
  return text.starts_with('#') || text.find_first_of("0123456789") == std::string_view::npos;
}

// Whether `text` is a number with a locale's separators, such as 1.234,5.
bool IsLocalNumber(std::string_view text) {
  std::string plain;
  if (text.empty() || !IsDigit(text.back()) ||
      text.find_first_not_of("+-0123456789") == std::string_view::npos)
    return false;
  if (text.find_first_of(".,") == std::string_view::npos &&
      text.find(' ') != std::string_view::npos)
    return false;  // Probably a telephone number.
  for (const char* thousands : {".", " ", "\u00A0", "\u202F", "'"}) {
    if (text::ToPlainNumber(text, {',', thousands}, plain)) return plain != text;
  }
  return (text::ToPlainNumber(text, {'.', ","}, plain) ||
          text::ToPlainNumber(text, {'.', "'"}, plain)) &&
         plain != text;
}

// The formats with two-digit years are never applied. They only show that a column holds dates.
constexpr std::array kDateFormats = {"d/M/yyyy",   "M/d/yyyy",   "d.M.yyyy",      "M.d.yyyy",
                                     "d-M-yyyy",   "M-d-yyyy",   "yyyy/M/d",      "yyyy.M.d",
                                     "d-MMM-yyyy", "d MMM yyyy", "MMM d[,] yyyy", "d/M/yy",
                                     "M/d/yy",     "dd.MM.yy",   "d-MMM-yy"};

const std::vector<text::DatePattern>& DatePatterns() {
  static const auto kPatterns = [] {
    std::vector<text::DatePattern> patterns;
    for (const char* date : kDateFormats)
      patterns.emplace_back(Format("{}[ h:mm[:ss] a][ H:mm[:ss[.S]]]", date));
    return patterns;
  }();
  return kPatterns;
}

// The kinds of `text` as a local date, or 0. Rules out the column's formats that `text` does not
// fit.
int KindOfDate(std::string_view text, InferredType& inferred) {
  int kind = 0;
  for (size_t i = 0; i < kDateFormats.size(); ++i) {
    if ((inferred.date_formats >> i & 1) == 0) continue;
    if (const auto timestamp = DatePatterns()[i].Parse(text);
        timestamp && timestamp->nanos % kNanosPerMicro == 0) {
      kind = InferredType::kLocalDate | (timestamp->has_time ? InferredType::kLocalTime : 0);
    } else {
      inferred.date_formats &= ~(1U << i);
    }
  }
  return kind;
}

bool Store(Vector& vector, idx_t row, std::string_view text, const ScanColumn& column,
           const TextRules& rules) {
  const TypeId id = column.field.type.id;
  if (!IsNumber(id)) return StoreFormatted(vector, row, text, column);
  text = Trim(text);
  // 4.0 is the integer 4, but 4.000 may be four thousand.
  if (IsAmbiguousNumber(text, rules) ||
      (id <= TypeId::kLong && !rules.separators && MayBeGrouped(text)))
    return false;
  if (!rules.separators || IsWord(text)) return StoreFormatted(vector, row, text, column);
  std::string plain;
  return text::ToPlainNumber(text, *rules.separators, plain) &&
         StoreFormatted(vector, row, plain, column);
}

std::string WordAdvice(const std::string& column, std::string_view word) {
  return Format(
      " If that stands for no value, give 'null' = '{}'. If the column is text, give 'schema' = "
      "'{} STRING'. If the row is not data, such as totals or units, remove it or give 'on_error' "
      "= 'skip'.",
      Excerpt(word), column);
}

std::string Advice(const ScanColumn& column, std::string_view text, const TextRules& rules) {
  const TypeId id = column.field.type.id;
  if (IsNumber(id) && IsLocalNumber(Trim(text)) &&
      (id > TypeId::kLong || text.find(',') != std::string_view::npos || text.ends_with(".000")))
    return std::string(kSeparatorsAdvice);
  if (column.pattern) return Format(" Its FORMAT is '{}'.", column.pattern->text());
  if (rules.is_from_options && id >= TypeId::kInt && id <= TypeId::kTimestampTzNs &&
      IsWord(Trim(text)))
    return WordAdvice(column.field.name, Trim(text));
  if (id >= TypeId::kDate && id <= TypeId::kTimestampTzNs && !ParseTimestamp(Trim(text)))
    return " Unless it is ISO 8601, give the column a FORMAT in the 'schema'.";
  return "";
}

// The type of a column's numbers or dates, if they outnumber the column's other values, and those
// other values are all the same text.
std::optional<table::Type> TypeIgnoringStrayText(const InferredType& seen) {
  const InferredType::ValueCounts& counts = seen.counts;
  if (!counts.first_text || counts.texts_differ || counts.typed <= counts.texts)
    return std::nullopt;
  std::optional<table::Type> type = seen.TypeFor(seen.kinds() & ~InferredType::kText);
  return type && type->id != TypeId::kString ? type : std::nullopt;
}

// The reason why a column that has only numbers, or only timestamps, was inferred as text. Empty
// for any other column.
std::string WhyText(int kinds) {
  const auto has = [&](int some) { return (kinds & some) != 0; };
  if (has(InferredType::kText | InferredType::kBoolean | InferredType::kLocalDate)) return "";
  if (has(InferredType::kDate | InferredType::kTimestamp | InferredType::kZonedTimestamp)) {
    return has(InferredType::kNanoseconds) && has(InferredType::kOutsideNanosRange)
               ? "no type holds both its digits past the microsecond and its years outside 1678 to "
                 "2261. A cast to TIMESTAMP or TIMESTAMPTZ drops those digits."
               : "";
  }
  if (has(InferredType::kLocalNumber))
    return Format("its numbers are not plain.{}", kSeparatorsAdvice);
  if (has(InferredType::kCode))
    return "values such as 12E3 may be codes. If they are numbers, give DOUBLE in the 'schema'.";
  return has(InferredType::kFraction) ? "no type holds every digit of its numbers. To round them, "
                                        "give DOUBLE in the 'schema'."
                                      : "";
}

// Parses a number of at most 18 digits, with at most `scale` digits after its point. Sets `value`
// to the number times ten to the power of `scale`.
bool ParseShort(std::string_view text, int scale, int64_t& value) {
  const bool is_negative = text[0] == '-';
  size_t at = is_negative ? 1 : 0;
  if (text.size() + scale > 18 || at == text.size()) return false;
  const auto take = [&] {
    const size_t start = at;
    for (; at < text.size() && static_cast<uint8_t>(text[at] - '0') <= 9; ++at)
      value = value * 10 + (text[at] - '0');
    return static_cast<int>(at - start);
  };
  value = 0;
  if (take() == 0) return false;
  if (scale > 0 && at < text.size() && text[at] == '.') {
    ++at;
    scale -= take();
  }
  if (at < text.size() || scale < 0) return false;
  while (scale-- > 0) value *= 10;
  if (is_negative) value = -value;
  return true;
}

// A fast path for the usual forms of the common types. A cell that the fast path declines goes
// through WriteCell.
class FastColumnWriter {
 public:
  FastColumnWriter(RowBatch& batch, size_t column, const CellRows& cells, size_t position,
                   const TextRules& rules)
      : batch_(batch), column_(column), cells_(cells), position_(position), rules_(rules) {}

  template <typename T, typename Parse>
  void Write(const Parse& parse) const {
    T* values = FlatVector::GetDataMutableUnsafe<T>(batch_.vector(column_));
    for (idx_t row = 0; row < batch_.size(); ++row) {
      const std::span<const Cell> cells = cells_.Row(row);
      if (position_ >= cells.size()) {
        batch_.SetNull(column_, row);
      } else if (const Cell& cell = cells[position_];
                 cell.raw.empty() || cell.has_escapes || !parse(cell.raw, values[row])) {
        WriteCell(batch_, column_, row, cell, rules_);
      }
    }
  }

  template <typename T>
  void WriteExact(int scale, int64_t max_value) const {
    Write<T>([&](std::string_view text, T& out) {
      int64_t value = 0;
      if (!ParseShort(text, scale, value) || value > max_value || value < -max_value) return false;
      out = static_cast<T>(value);
      return true;
    });
  }

  template <typename T, int64_t kNanosPerUnit>
  void WriteTemporal(bool is_zoned) const {
    const duck::TimeZone& zone = *batch_.columns()[column_].zone;
    const bool shifts = is_zoned && &zone != &duck::TimeZone::Utc();
    Write<T>([&](std::string_view text, T& out) {
      const std::optional<Timestamp> timestamp = ParseTimestamp(text);
      if (!timestamp || (timestamp->has_offset && !is_zoned)) return false;
      const auto nanos = static_cast<int64_t>(timestamp->nanos);
      std::optional<int64_t> units = nanos / kNanosPerUnit;
      if (shifts && !timestamp->has_offset) units = zone.ToInstant(*units);
      out = static_cast<T>(units.value_or(0));
      return units && nanos == timestamp->nanos && nanos % kNanosPerUnit == 0;
    });
  }

 private:
  RowBatch& batch_;
  size_t column_;
  const CellRows& cells_;
  size_t position_;
  const TextRules& rules_;
};

// Keeps a block's bytes alive for as long as a vector's strings point into the block.
struct HeldBytes final : dd::AuxiliaryDataHolder {
  explicit HeldBytes(std::shared_ptr<char[]> bytes) : bytes(std::move(bytes)) {}
  std::shared_ptr<char[]> bytes;
};

}  // namespace

TextRules TextRules::From(const OptionMap& options) {
  TextRules rules{.dialect = {.trims = FindFlag(options, "trim").value_or(false)},
                  .null = FindText(options, "null"),
                  .is_from_options = true};
  const auto decimal = FindCharacter(options, "decimal_separator");
  const auto thousands = FindText(options, "thousands_separator");
  if (!decimal && !thousands) return rules;
  const text::Separators separators{decimal.value_or(thousands == "." ? ',' : '.'),
                                    thousands.value_or("")};
  if ((separators.decimal != '.' && separators.decimal != ',') ||
      separators.thousands.find_first_of(Format("0123456789+-eE{}", separators.decimal)) !=
          std::string::npos) {
    Fail(sqlstate::kBadParameter,
         "The 'decimal_separator' must be a point or a comma, and the 'thousands_separator' must "
         "not contain that character, a digit, a sign or an E");
  }
  rules.separators = separators;
  return rules;
}

void WriteCell(RowBatch& batch, size_t position, idx_t row, const Cell& cell,
               const TextRules& rules) {
  const ScanColumn& column = batch.columns()[position];
  const bool is_text = column.field.type.id == TypeId::kString;
  std::string scratch;
  std::string_view text = Unescape(cell, rules.dialect, scratch);
  if (column.trims.value_or(rules.Trims(cell))) text = Trim(text);
  const bool is_blank = Trim(text).empty();
  if (is_blank && column.blank_as) {
    text = *column.blank_as;
  } else if (is_text && !column.field.required
                 ? !cell.is_quoted && (text.empty() || text == rules.null)
                 : is_blank || ((!is_text || !cell.is_quoted) && Trim(text) == rules.null)) {
    return batch.SetNull(position, row);
  }
  std::optional<Error> failure;
  try {
    if (Store(batch.vector(position), row, text, column, rules)) return;
    failure = BadValue(column.field, text, Advice(column, text, rules));
  } catch (const Error& error) {
    failure = error;
  }
  batch.RejectValue(position, row, *failure);
}

void WriteCells(RowBatch& batch, size_t position_in_batch, const CellRows& cells, size_t position,
                const TextRules& rules, const std::shared_ptr<char[]>& bytes) {
  const ScanColumn& column = batch.columns()[position_in_batch];
  const table::Type& type = column.field.type;
  const FastColumnWriter fast(batch, position_in_batch, cells, position, rules);
  const bool is_plain = !rules.null && !column.pattern;
  if (is_plain && type.id == TypeId::kString) {
    batch.vector(position_in_batch).AddAuxiliaryData(dd::make_uniq<HeldBytes>(bytes));
    return fast.Write<string_t>([](std::string_view text, string_t& out) {
      out = string_t(text.data(), text.size());
      return static_cast<uint8_t>(text.front()) > ' ' && static_cast<uint8_t>(text.back()) > ' ';
    });
  }
  const bool has_points = is_plain && !rules.separators && !rules.has_ambiguous_points;
  if (is_plain && type.id == TypeId::kLong) return fast.WriteExact<int64_t>(0, INT64_MAX);
  if (is_plain && type.id == TypeId::kInt && type.width == 0)
    return fast.WriteExact<int32_t>(0, INT32_MAX);
  if (has_points && type.id == TypeId::kDecimal && type.width > 4 && type.width <= 18) {
    const auto max_value = static_cast<int64_t>(PowerOfTen(type.width) - 1);
    return type.width > 9 ? fast.WriteExact<int64_t>(type.scale, max_value)
                          : fast.WriteExact<int32_t>(type.scale, max_value);
  }
  if (has_points && type.id == TypeId::kDouble) {
    return fast.Write<double>([](std::string_view text, double& out) {
      const std::optional<double> value = ParseFloat<double>(text);
      out = value.value_or(0);
      return value.has_value();
    });
  }
  if (is_plain && type.id == TypeId::kDate) return fast.WriteTemporal<int32_t, kNanosPerDay>(false);
  if (is_plain && (type.id == TypeId::kTimestamp || type.id == TypeId::kTimestampTz))
    return fast.WriteTemporal<int64_t, kNanosPerMicro>(type.id == TypeId::kTimestampTz);
  for (idx_t row = 0; row < batch.size(); ++row) {
    const std::span<const Cell> of_row = cells.Row(row);
    position < of_row.size() ? WriteCell(batch, position_in_batch, row, of_row[position], rules)
                             : batch.SetNull(position_in_batch, row);
  }
}

int ObserveString(std::string_view text, InferredType& inferred) {
  int kind = InferredType::OfString(text);
  if (kind == InferredType::kText && (inferred.kinds() & InferredType::kText) == 0) {
    if (const int local = KindOfDate(text, inferred); local != 0) kind = local;
  }
  inferred.See(kind);
  return kind;
}

void ObserveCell(const Cell& cell, const TextRules& rules, int64_t line, InferredType& inferred) {
  InferredType::ValueCounts& counts = inferred.counts;
  if (counts.texts_differ) return;
  const std::string_view text = Trim(cell.raw);
  if (text.empty() || text == rules.null) return;
  if (text == counts.first_text.text) {
    ++counts.texts;
    return;
  }
  if (EqualsFolded(text, "true") || EqualsFolded(text, "false"))
    return inferred.See(InferredType::kBoolean);
  std::string plain;
  const bool is_local = rules.separators && !IsWord(text);
  if (!IsAmbiguousNumber(text, rules) &&
      (!is_local || text::ToPlainNumber(text, *rules.separators, plain))) {
    const std::string_view number = is_local ? plain : text;
    if (const int kind = InferredType::OfNumberInText(number); kind != 0) {
      if ((kind & InferredType::kNonFinite) == 0) ++counts.typed;
      return inferred.SeeNumber(kind, number, line);
    }
  }
  if (IsLocalNumber(text) || (rules.separators && InferredType::OfNumber(text) != 0))
    return inferred.See(InferredType::kLocalNumber);
  if ((ObserveString(text, inferred) & InferredType::kText) == 0) {
    ++counts.typed;
  } else if (counts.texts++ == 0) {
    counts.first_text = {.text = std::string(text), .line = line};
  } else {
    counts.texts_differ = true;
  }
}

std::optional<std::string> RefineText(const InferredType& seen, bool is_all_input,
                                      ScanColumn& column) {
  if (column.field.type.id != TypeId::kString) return std::nullopt;
  const std::string& name = column.field.name;
  const int kinds = seen.kinds();
  if (const std::optional<table::Type> type = TypeIgnoringStrayText(seen)) {
    const InferredType::Example& stray = seen.counts.first_text;
    // A table would keep the column as text forever, and would store a row of totals as a key. If
    // the column gets the type of the other values, the scan rejects the stray word instead.
    if (!is_all_input && IsWord(stray.text)) {
      column.field.type = *type;
      return std::nullopt;
    }
    return Format("Column '{}' stays text only because of '{}' in {}.{}", name, Excerpt(stray.text),
                  stray.Location(), WordAdvice(name, stray.text));
  }
  if (const std::string why = WhyText(kinds); !why.empty())
    return Format("Column '{}' stays text, since {}", name, why);
  const uint32_t formats = seen.date_formats & ((1U << kDateFormats.size()) - 1);
  if ((kinds & ~InferredType::kLocalTime) != InferredType::kLocalDate || formats == 0)
    return std::nullopt;
  const bool has_time = (kinds & InferredType::kLocalTime) != 0;
  const std::string_view first = kDateFormats[std::countr_zero(formats)];
  if (!is_all_input || !std::has_single_bit(formats) ||
      first.find("yyyy") == std::string_view::npos) {
    return Format(
        "Column '{0}' stays text, since the format of its dates is not certain. Give the format, "
        "as in 'schema' = '{0} {1} FORMAT ''{2}{3}'''.",
        name, has_time ? "TIMESTAMP" : "DATE", first, has_time ? " H:mm[:ss]" : "");
  }
  column.field.type = {has_time ? TypeId::kTimestamp : TypeId::kDate};
  column.pattern = DatePatterns()[std::countr_zero(formats)];
  return std::nullopt;
}

}  // namespace tarn::files
