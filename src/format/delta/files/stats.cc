#include "format/delta/files/stats.h"

#include <cmath>

#include "base/error.h"
#include "base/limits.h"
#include "base/numbers.h"
#include "base/text.h"
#include "format/table/files/bounds.h"
#include "format/table/schema/literal_text.h"

namespace tarn::delta {
namespace {

using table::Field;
using table::Literal;
using table::Type;
using table::TypeId;

constexpr std::string_view kUpperBoundTag = "tarn.max.";
constexpr size_t kStringCharacters = 32;
constexpr Int128 kMicrosPerMilli = 1000;

bool IsTimestamp(const Type& type) {
  return type.id == TypeId::kTimestamp || type.id == TypeId::kTimestampTz;
}

// Widens a decimal bound by the rounding error of a double. Some writers pass decimals through a
// double, and so does Tarn's JSON parser.
Literal DecimalBound(double value, const Type& type, bool is_upper) {
  // delta-rs passes a whole number through a 64-bit integer, which saturates at this value.
  if (std::abs(value) == 0x1p63) return {};
  const long double scaled = value * std::pow(10.0L, type.scale);
  const long double slack = std::abs(scaled) * 1e-14L;
  const auto limit = static_cast<long double>(PowerOfTen(type.width));
  if (!(std::abs(scaled) + slack < limit)) return {};
  if (slack < 0.25L) return static_cast<Int128>(std::round(scaled));
  return static_cast<Int128>(is_upper ? scaled + slack : scaled - slack);
}

// A string's upper bound may be only a prefix of the greatest value, perhaps with a high character
// appended. Returns a bound that is above every string with that prefix.
Literal StringUpperBound(std::string text) {
  for (const std::string_view high_character : {"\x7F", "\xEF\xBF\xBD", "\xF4\x8F\xBF\xBF"}) {
    while (text.ends_with(high_character)) text.resize(text.size() - high_character.size());
  }
  return text + '\xFF';
}

Literal ReadBound(const Json* json, const Type& type, bool is_upper) {
  if (json == nullptr || json->is_structured() || type.id == TypeId::kBinary) return {};
  if (type.id == TypeId::kString) {
    if (!json->is_string()) return {};
    return is_upper ? StringUpperBound(json->get<std::string>())
                    : Literal(json->get<std::string>());
  }
  if (json->is_number() && type.id == TypeId::kDecimal)
    return DecimalBound(json->get<double>(), type, is_upper);
  if (json->is_number() && type.is_float()) {
    return type.id == TypeId::kFloat ? double{json->get<float>()} : json->get<double>();
  }
  if (json->is_number_unsigned() && (type.id == TypeId::kInt || type.id == TypeId::kLong) &&
      json->get<uint64_t>() <= (type.id == TypeId::kInt ? INT32_MAX : INT64_MAX)) {
    return Int128{json->get<int64_t>()};  // The commonest case skips printing and parsing.
  }
  Literal bound =
      table::ParseLiteral(json->is_string() ? json->get<std::string>() : json->dump(), type)
          .value_or(Literal());
  if (auto* micros = std::get_if<Int128>(&bound); micros != nullptr && IsTimestamp(type)) {
    if (is_upper) *micros += kMicrosPerMilli - 1;
    if (!is_upper && *micros <= 0) *micros -= kMicrosPerMilli - 1;
  }
  return bound;
}

// The "minValues", "maxValues" and "nullCount" of one field or struct. Each is null if absent.
struct Sections {
  Sections Inside(const std::string& name) const {
    const auto inside = [&](const Json* json) {
      return json != nullptr && json->is_object() ? FindMember(*json, name) : nullptr;
    };
    return {inside(lower), inside(upper), inside(nulls)};
  }

  const Json* lower;
  const Json* upper;
  const Json* nulls;
};

void ReadFields(std::span<const Field> fields, const Sections& outer,
                const Annotations& annotations, std::map<int, table::ColumnStats>& out) {
  for (const Field& field : fields) {
    const Sections own = outer.Inside(field.StoredName());
    if (field.type.id == TypeId::kStruct) ReadFields(field.type.children, own, annotations, out);
    if (field.type.is_nested()) continue;
    table::ColumnStats& stats = out[field.id];
    if (own.nulls != nullptr && own.nulls->is_number_integer())
      stats.null_count = own.nulls->get<int64_t>();
    // Skip the bounds of a double that may have been widened from a float: a float's shortest
    // digits give a different number when they are parsed as a double.
    const auto annotation = annotations.find(field.id);
    if (field.type.id == TypeId::kDouble &&
        (annotation == annotations.end() || annotation->second.contains("delta.typeChanges"))) {
      continue;
    }
    stats.lower = ReadBound(own.lower, field.type, false);
    stats.upper = ReadBound(own.upper, field.type, true);
  }
}

Json SectionTemplate(std::span<const Field> fields) {
  Json section = Json::object();
  for (const Field& field : fields)
    section[field.StoredName()] =
        field.type.is_nested() ? SectionTemplate(field.type.children) : Json();
  return section;
}

// A bound as JSON text. Nothing if the text would not parse back to the bound.
std::optional<std::string> BoundText(Literal bound, const Type& type, bool is_upper) {
  if (type.id == TypeId::kBoolean || type.id == TypeId::kBinary) return std::nullopt;
  bound = is_upper ? table::ShortUpperBound(bound, type, kStringCharacters)
                   : table::ShortLowerBound(bound, type, kStringCharacters);
  if (table::IsNull(bound)) return std::nullopt;
  if (const auto* real = std::get_if<double>(&bound)) {
    return std::isfinite(*real) ? std::optional(Json(*real).dump()) : std::nullopt;
  }
  if (IsTimestamp(type)) {
    Int128& micros = std::get<Int128>(bound);
    if (is_upper) micros += kMicrosPerMilli - 1;
    micros -= (micros % kMicrosPerMilli + kMicrosPerMilli) % kMicrosPerMilli;
  }
  std::string text = table::FormatLiteral(bound, type);
  if (table::ParseLiteral(text, type) != bound) return std::nullopt;
  if (IsTimestamp(type))
    text = text.substr(0, text.find('.') + 4) + (type.id == TypeId::kTimestampTz ? "Z" : "");
  return type.id >= TypeId::kDate ? Json(text).dump() : text;
}

// Builds one section of the statistics, such as "minValues". The section is built as text, because
// a decimal can have more digits than a Json number holds. `text_of` is called with each leaf field
// and that field's value in `parsed`, or null.
template <typename TextOf>
std::string Section(std::span<const Field> fields, const Json* parsed, const TextOf& text_of) {
  std::vector<std::string> members;
  for (const Field& field : fields) {
    const Json* own = Sections{parsed}.Inside(field.StoredName()).lower;
    const std::optional<std::string> text = field.type.id == TypeId::kStruct
                                                ? Section(field.type.children, own, text_of)
                                                : text_of(field, own);
    if (text && text != "{}") members.push_back(Json(field.StoredName()).dump() + ":" + *text);
  }
  return "{" + Join(members, ",") + "}";
}

}  // namespace

Json StatsOf(const Json& action) {
  if (const auto text = GetOptional<std::string>(action, "stats")) {
    // Statistics are only hints, so invalid JSON is ignored. Some writers emit a bare NaN.
    try {
      if (Json stats = ParseJson(*text); stats.is_object()) return stats;
    } catch (const Error&) {
      return Json::object();
    }
  }
  const Json* parsed = FindMember(action, "stats_parsed");
  return parsed != nullptr && parsed->is_object() ? *parsed : Json::object();
}

std::optional<int64_t> RowCount(const Json& stats) {
  const auto rows = GetOptional<int64_t>(stats, "numRecords");
  if (rows > limits::kFileRows)
    Fail(sqlstate::kCorrupt, "a file is said to have {} rows; the most is {}", *rows,
         limits::kFileRows);
  return rows < 0 ? std::nullopt : rows;
}

Json StatsTemplate(std::span<const Field> columns) {
  const Json section = SectionTemplate(columns);
  return {{"numRecords", nullptr},
          {"minValues", section},
          {"maxValues", section},
          {"nullCount", section}};
}

std::map<int, table::ColumnStats> ReadColumnStats(const Json& action, const Json& stats,
                                                  std::span<const Field> columns,
                                                  const Annotations& annotations) {
  std::map<int, table::ColumnStats> by_id;
  ReadFields(columns,
             {FindMember(stats, "minValues"), FindMember(stats, "maxValues"),
              FindMember(stats, "nullCount")},
             annotations, by_id);
  const Json* tags = FindMember(action, "tags");
  for (const Field& column : columns) {
    if (tags == nullptr || column.type.id != TypeId::kBinary) continue;
    const auto hex =
        GetOptional<std::string>(*tags, std::string(kUpperBoundTag) + column.StoredName());
    if (const auto bytes = hex ? FromHex(*hex) : std::nullopt) by_id[column.id].upper = *bytes;
  }
  return by_id;
}

void WriteStats(const table::DataFile& file, std::span<const Field> columns, Json& action) {
  const auto section = [&](const auto& text_of) {
    return Section(columns, nullptr, [&](const Field& field, const Json*) {
      const auto stats = file.stats.find(field.id);
      return stats != file.stats.end() ? text_of(stats->second, field.type) : std::nullopt;
    });
  };
  const auto bounds = [&](bool is_upper) {
    return section([&](const table::ColumnStats& stats, const Type& type) {
      // Readers treat NaN as the greatest value, so a column that has a NaN gets no bounds.
      return stats.nan_count > 0 ? std::nullopt
                                 : BoundText(is_upper ? stats.upper : stats.lower, type, is_upper);
    });
  };
  const std::string nulls = section([](const table::ColumnStats& stats, const Type&) {
    return std::optional(std::to_string(stats.null_count.value()));
  });
  action["stats"] = Format(
      R"({{"numRecords":{},"minValues":{},"maxValues":{},"nullCount":{},"tightBounds":true}})",
      file.row_count, bounds(false), bounds(true), nulls);
  for (const Field& column : columns) {
    const auto stats = file.stats.find(column.id);
    if (column.type.id != TypeId::kBinary || stats == file.stats.end()) continue;
    const Literal upper =
        table::ShortUpperBound(stats->second.upper, column.type, kStringCharacters);
    if (!table::IsNull(upper))
      action["tags"][std::string(kUpperBoundTag) + column.StoredName()] =
          ToHex(std::get<std::string>(upper));
  }
}

std::string StatsWithWideBounds(const Json& action, int64_t row_count) {
  const Json stats = FindMember(action, "stats") != nullptr ? StatsOf(action) : Json::object();
  if (FindMember(stats, "numRecords") == nullptr)
    return Format(R"({{"numRecords":{},"tightBounds":false}})", row_count);
  // The text is edited, since parsing it would round decimals.
  std::string text(Trim(Get<std::string>(action, "stats")));
  const std::optional<bool> tight = GetOptional<bool>(stats, "tightBounds");
  if (!stats.contains("tightBounds"))
    return text.insert(text.size() - 1, R"(,"tightBounds":false)");
  if (tight == false) return text;
  for (const std::string_view form : {R"("tightBounds":true)", R"("tightBounds":null)"}) {
    const size_t at = text.find(form);
    if (at != text.npos && at == text.rfind(form))
      return text.replace(at + form.size() - 4, 4, "false");
  }
  return Format(R"({{"numRecords":{},"tightBounds":false}})", row_count);
}

Json WithTextStats(Json action, std::span<const Field> columns) {
  if (FindMember(action, "stats") != nullptr || FindMember(action, "stats_parsed") == nullptr)
    return action;
  const Json stats = StatsOf(action);
  const std::optional<int64_t> rows = RowCount(stats);
  if (!rows) return action;
  // Decimals have passed through a double, so the bounds are widened as they are for reading.
  const auto bounds = [&](const char* key, bool is_upper) {
    return Section(columns, FindMember(stats, key), [&](const Field& field, const Json* bound) {
      if (bound != nullptr && bound->is_string() && field.type.id == TypeId::kString)
        return std::optional(bound->dump());
      return field.type.is_nested()
                 ? std::nullopt
                 : BoundText(ReadBound(bound, field.type, is_upper), field.type, is_upper);
    });
  };
  const std::string nulls =
      Section(columns, FindMember(stats, "nullCount"), [](const Field&, const Json* count) {
        return count != nullptr && count->is_number_integer() ? std::optional(count->dump())
                                                              : std::nullopt;
      });
  const auto member = [](const char* key, const std::string& section) {
    return section == "{}" ? "" : Format(R"("{}":{},)", key, section);
  };
  action["stats"] =
      Format(R"({{"numRecords":{},{}{}{}"tightBounds":false}})", *rows,
             member("minValues", bounds("minValues", false)),
             member("maxValues", bounds("maxValues", true)), member("nullCount", nulls));
  return action;
}

}  // namespace tarn::delta
