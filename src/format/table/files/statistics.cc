#include "format/table/files/statistics.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"

namespace tarn::table {
namespace {

constexpr int kFormatVersion = 1;

// The name or id that identifies the column in data files. Renaming the column does not change it.
std::string KeyOf(const Field& column) {
  return column.stored_name.empty() ? std::to_string(column.id) : column.stored_name;
}

}  // namespace

std::optional<Statistics> Statistics::Of(const Table& table) {
  const auto property = table.properties().find(kStatisticsKey);
  if (property == table.properties().end()) return std::nullopt;
  try {
    const Json json = ParseJson(property->second);
    if (Get<int>(json, "version") != kFormatVersion) return std::nullopt;
    Statistics statistics{.rows = Get<int64_t>(json, "rows")};
    for (const Json& column : ArrayMember(json, "columns")) {
      statistics.columns[Get<std::string>(column, "field")] = {
          .distinct = Get<int64_t>(column, "distinct"),
          .nulls = Get<int64_t>(column, "nulls"),
          .max_bytes = Get<int64_t>(column, "max-bytes"),
          .total_bytes = Get<int64_t>(column, "total-bytes")};
    }
    return statistics;
  } catch (const Error&) {
    return std::nullopt;  // Statistics only guide plans, so damage must not stop a query.
  }
}

Change Statistics::ToChange() const {
  Json json = {{"version", kFormatVersion}, {"rows", rows}, {"columns", Json::array()}};
  for (const auto& [key, column] : columns) {
    json["columns"].push_back({{"field", key},
                               {"distinct", column.distinct},
                               {"nulls", column.nulls},
                               {"max-bytes", column.max_bytes},
                               {"total-bytes", column.total_bytes}});
  }
  // Statistics are estimates, so they stay valid when another writer changes rows.
  return {.operation = "ANALYZE",
          .metadata = {.properties = {{kStatisticsKey, json.dump()}}},
          .read = Predicate::False()};
}

const Statistics::Column* Statistics::Find(const Field& column) const {
  const auto found = columns.find(KeyOf(column));
  return found == columns.end() ? nullptr : &found->second;
}

void Statistics::Set(const Field& column, const Column& stats) { columns[KeyOf(column)] = stats; }

std::optional<int64_t> Statistics::Distinct(const Field& column, int64_t rows_now) const {
  const Column* known = Find(column);
  if (known == nullptr || known->distinct <= 0 || known->distinct > rows) return std::nullopt;
  // A column whose values seldom repeat gains new values as the table grows. A column with few
  // distinct values does not.
  const bool grows = known->distinct > rows / 10;
  const double share = static_cast<double>(known->distinct) / static_cast<double>(rows);
  const int64_t estimate =
      grows ? static_cast<int64_t>(share * static_cast<double>(rows_now)) : known->distinct;
  return std::max<int64_t>(std::min(estimate, rows_now), 1);
}

}  // namespace tarn::table
