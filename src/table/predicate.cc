#include "table/predicate.h"

#include <algorithm>
#include <cmath>

namespace tarn::table {
namespace {

using Op = Predicate::Op;

bool IsNan(const Literal& literal) {
  const auto* real = std::get_if<double>(&literal);
  return real != nullptr && std::isnan(*real);
}

// Some writers record NaN as a bound, which says nothing about the other values.
bool Bounds(const Literal& bound, const Literal& value) {
  return bound.index() == value.index() && !IsNan(bound);
}

bool MayCompare(Op op, const Literal& value, const ColumnStats& stats) {
  if (IsNull(value) || IsNan(value)) return true;
  const bool has_lower = Bounds(stats.lower, value);
  const bool has_upper = Bounds(stats.upper, value);
  const bool may_hold_nan = std::holds_alternative<double>(value) && stats.nan_count != 0;
  switch (op) {
    case Op::kLess:
      return !has_lower || stats.lower < value;
    case Op::kLessOrEqual:
      return !has_lower || stats.lower <= value;
    case Op::kGreater:
      return may_hold_nan || !has_upper || stats.upper > value;
    case Op::kGreaterOrEqual:
      return may_hold_nan || !has_upper || stats.upper >= value;
    default:
      return (!has_lower || stats.lower <= value) && (!has_upper || stats.upper >= value);
  }
}

}  // namespace

bool MayMatch(const Predicate& predicate, const DataFile& file) {
  const auto may_match = [&](const Predicate& child) { return MayMatch(child, file); };
  if (predicate.op == Op::kAnd) return std::ranges::all_of(predicate.children, may_match);
  if (predicate.op == Op::kOr) return std::ranges::any_of(predicate.children, may_match);

  const auto found = file.stats.find(predicate.field_id);
  if (found == file.stats.end()) return true;
  const ColumnStats& stats = found->second;
  if (predicate.op == Op::kIsNull) return stats.null_count != 0;
  if (stats.null_count == file.row_count) return false;
  return predicate.op == Op::kNotNull || MayCompare(predicate.op, predicate.value, stats);
}

}  // namespace tarn::table
