#include "sql/resolver/versions.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/time.h"
#include "engine/session/tables.h"
#include "format/table/history/versions.h"

namespace tarn::sql {

int64_t ToVersionNumber(const Value& value) {
  const bool plausible = value.type().IsIntegral() || value.type().id() == LogicalTypeId::VARCHAR;
  if (const auto number = plausible ? ParseInteger(value.ToString()) : std::nullopt) return *number;
  Fail(sqlstate::kBadParameter, "A version is a whole number, not {}", value.ToSQLString());
}

int64_t ToMillis(ClientContext& context, const Value& value, bool round_up) {
  if (value.IsNull() || value.type().IsNumeric()) {
    Fail(sqlstate::kBadParameter, "A timestamp is needed, not {}", value.ToSQLString());
  }
  const auto micros = value.CastAs(context, LogicalType::TIMESTAMP_TZ).GetValueUnsafe<int64_t>();
  const int64_t rest = micros % 1000;
  if (round_up) return micros / 1000 + (rest > 0 ? 1 : 0);
  const int64_t millis = micros / 1000 - (rest < 0 ? 1 : 0);
  const bool is_now =
      millis >= engine::TablesOf(context).statement_started_ms() && millis <= NowMillis();
  return is_now ? table::kPresentMs : millis;
}

const table::Version& VersionNamed(const table::Table& table, const Value& value) {
  if (!value.IsNull() && value.type().id() == LogicalTypeId::VARCHAR) {
    const std::string name = value.ToString();
    if (table.FindRef(name) != nullptr || !ParseInteger(name)) return table::GetRef(table, name);
  }
  return table::GetVersion(table, ToVersionNumber(value));
}

}  // namespace tarn::sql
