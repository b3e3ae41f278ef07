#include "engine/duck/types/column_stats.h"

#include <cmath>

#include "base/error.h"
#include "base/time.h"
#include "engine/duck/types/types.h"

namespace tarn::duck {
namespace {

using dd::PhysicalType;
using table::ColumnStats;
using table::Field;
using table::TypeId;

int64_t CountNulls(const Vector& vector) {
  return static_cast<int64_t>(vector.size() -
                              FlatVector::Validity(vector).CountValid(vector.size()));
}

template <typename T>
ColumnStats Measure(const Vector& vector) {
  const T* values = FlatVector::GetDataUnsafe<T>(vector);
  const dd::ValidityMask& validity = FlatVector::Validity(vector);
  const idx_t count = vector.size();
  std::optional<idx_t> lowest;
  idx_t highest = 0;
  int64_t nans = 0;
  for (idx_t row = 0; row < count; ++row) {
    if (!validity.RowIsValid(row)) continue;
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(values[row])) {
        ++nans;
        continue;
      }
    }
    if (!lowest) {
      lowest = highest = row;
    } else if (values[row] > values[highest]) {
      highest = row;
    } else if (values[*lowest] > values[row]) {
      lowest = row;
    }
  }

  ColumnStats stats{.null_count = CountNulls(vector)};
  if (lowest) {
    stats.lower = ToLiteral(vector.GetValue(*lowest));
    stats.upper = ToLiteral(vector.GetValue(highest));
  }
  if constexpr (std::is_floating_point_v<T>) {
    stats.nan_count = nans;
    // Other engines order -0 below +0.
    if (stats.lower == table::Literal(0.0)) stats.lower = -0.0;
    if (stats.upper == table::Literal(0.0)) stats.upper = 0.0;
  }
  return stats;
}

// `stats` is null inside a list or a map, for which the table formats keep no statistics.
void Visit(const Vector& vector, const Field& field, const std::string& path, int64_t parent_nulls,
           StatsById* stats) {
  if (vector.size() == 0) return;
  const int64_t nulls = CountNulls(vector);
  if (field.required && nulls > parent_nulls) FailNullValue(path);
  const auto visit = [&](const Vector& child, size_t index, int64_t outer_nulls, StatsById* into) {
    const Field& inner = field.type.children[index];
    Visit(child, inner, path + "." + inner.name, outer_nulls, into);
  };
  if (field.type.id == TypeId::kStruct) {
    const auto& children = dd::StructVector::GetEntries(vector);
    for (size_t i = 0; i < children.size(); ++i) visit(children[i], i, nulls, stats);
  } else if (field.type.id == TypeId::kList) {
    visit(dd::ListVector::GetChild(vector), 0, 0, nullptr);
  } else if (field.type.id == TypeId::kMap) {
    visit(dd::MapVector::GetKeys(vector), 0, 0, nullptr);
    visit(dd::MapVector::GetValues(vector), 1, 0, nullptr);
  } else {
    const ColumnStats measured = field.type.id == TypeId::kVariant
                                     ? ColumnStats{.null_count = nulls}
                                     : MeasureColumn(vector);
    CheckRange(measured, field, path);
    if (stats != nullptr) MergeStats((*stats)[field.id], measured);
  }
}

}  // namespace

void FailNullValue(const std::string& path) {
  Fail(sqlstate::kNotNull, "Column '{}' is NOT NULL, but a row has no value for it", path);
}

// DuckDB stores infinity as the ends of the integer range, and allows the time 24:00. Tables can
// hold neither.
void CheckRange(const ColumnStats& stats, const Field& field, const std::string& path) {
  const TypeId id = field.type.id;
  if (id < TypeId::kDate || id > TypeId::kTimestampTzNs || table::IsNull(stats.lower)) return;
  Int128 limit = id == TypeId::kDate ? INT32_MAX : INT64_MAX;
  if (id == TypeId::kTime) limit = kNanosPerDay / kNanosPerMicro;
  for (const table::Literal& bound : {stats.lower, stats.upper}) {
    if (std::get<Int128>(bound) < limit && std::get<Int128>(bound) > -limit) continue;
    Fail(sqlstate::kOverflow, "Column '{}' cannot store the value '{}'", path,
         ToValue(bound, ToDuck(field.type)).ToString());
  }
}

void MergeStats(ColumnStats& into, const ColumnStats& more) {
  if (more.null_count) into.null_count = into.null_count.value_or(0) + *more.null_count;
  if (more.nan_count) into.nan_count = into.nan_count.value_or(0) + *more.nan_count;
  if (table::IsNull(more.lower)) return;
  if (table::IsNull(into.lower) || more.lower < into.lower) into.lower = more.lower;
  if (table::IsNull(into.upper) || more.upper > into.upper) into.upper = more.upper;
}

ColumnStats MeasureColumn(const Vector& vector) {
  switch (vector.GetType().InternalType()) {
    case PhysicalType::BOOL:
      return Measure<uint8_t>(vector);
    case PhysicalType::INT8:
      return Measure<int8_t>(vector);
    case PhysicalType::INT16:
      return Measure<int16_t>(vector);
    case PhysicalType::INT32:
      return Measure<int32_t>(vector);
    case PhysicalType::INT64:
      return Measure<int64_t>(vector);
    case PhysicalType::INT128:
      return Measure<dd::hugeint_t>(vector);
    case PhysicalType::FLOAT:
      return Measure<float>(vector);
    case PhysicalType::DOUBLE:
      return Measure<double>(vector);
    case PhysicalType::VARCHAR:
      return Measure<string_t>(vector);
    default:
      Fail(sqlstate::kInternal, "{} is not a primitive table type", vector.GetType().ToString());
  }
}

void MeasureAndCheck(const Vector& vector, const Field& field, StatsById& stats) {
  Visit(vector, field, field.name, 0, &stats);
}

}  // namespace tarn::duck
