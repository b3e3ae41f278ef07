#include "format/delta/metadata/defaults.h"

#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "format/table/schema/literal_text.h"

namespace tarn::delta {

using table::TypeId;

std::optional<table::Literal> ParseDefault(std::string_view sql, const table::Type& type) {
  sql = Trim(sql);
  if (EqualsFolded(sql, "NULL")) return table::Literal();
  const size_t quote = sql.find('\'');
  if (quote == sql.npos)
    return type.id < TypeId::kDate ? table::ParseLiteral(sql, type) : std::nullopt;
  if (quote + 1 == sql.size() || !sql.ends_with('\'')) return std::nullopt;
  const std::string prefix = Lower(Trim(sql.substr(0, quote)));
  std::string text;
  for (size_t i = quote + 1; i + 1 < sql.size(); ++i) {
    const bool is_escape =
        sql[i] == '\\' && i + 2 < sql.size() && (sql[i + 1] == '\\' || sql[i + 1] == '\'');
    if (!is_escape && (sql[i] == '\\' || sql[i] == '\'')) return std::nullopt;
    text += sql[is_escape ? ++i : i];
  }
  if (prefix == "x")
    return type.id == TypeId::kBinary ? std::optional<table::Literal>(FromHex(text)) : std::nullopt;
  const bool is_time = type.id >= TypeId::kDate && type.id < TypeId::kString;
  if (!prefix.empty() &&
      (!is_time || (prefix != "date" && prefix != "timestamp" && prefix != "timestamp_ntz"))) {
    return std::nullopt;
  }
  // Without an offset, the value would depend on the writer's time zone.
  if (type.id == TypeId::kTimestampTz && !ParseTimestamp(text).value_or(Timestamp{}).has_offset)
    return std::nullopt;
  return table::ParseLiteral(text, type);
}

std::string FormatDefault(const table::Field& field) {
  const table::Type& type = field.type;
  std::string sql = table::FormatLiteral(field.write_default, type);
  if (type.id == TypeId::kBinary) return Format("X'{}'", ToHex(sql));
  const auto* real = std::get_if<double>(&field.write_default);
  if (type.id >= TypeId::kDate) {
    std::string quoted = type.id == TypeId::kTimestamp ? "TIMESTAMP_NTZ '" : "'";
    if (type.id == TypeId::kDate) quoted = "DATE '";
    if (type.id == TypeId::kTimestampTz) quoted = "TIMESTAMP '";
    for (const char c : sql)
      quoted += c == '\'' || c == '\\' ? std::string{'\\', c} : std::string{c};
    sql = quoted + "'";
  }
  if ((real != nullptr && !std::isfinite(*real)) ||
      ParseDefault(sql, type) != field.write_default) {
    Fail(sqlstate::kUnsupported, "Column '{}' cannot have the default {}", field.name, sql);
  }
  return sql;
}

}  // namespace tarn::delta
