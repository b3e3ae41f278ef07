#include "format/table/files/predicate.h"

#include <algorithm>
#include <cmath>

#include "format/table/files/legacy_bounds.h"

namespace tarn::table {
namespace {

using Op = Predicate::Op;

bool IsNan(const Literal& literal) {
  const auto* real = std::get_if<double>(&literal);
  return real != nullptr && std::isnan(*real);
}

// Some writers record NaN as a bound, which says nothing about the other values.
bool IsUsableBound(const Literal& bound, const Literal& value) {
  return bound.index() == value.index() && !IsNan(bound);
}

bool MayHold(Op op, const Literal& value, const ColumnStats& stats, bool all_null) {
  if (op == Op::kIsNull) return stats.null_count != 0;
  if (all_null) return false;
  if (op == Op::kNotNull || IsNull(value) || IsNan(value)) return true;
  const bool has_lower = IsUsableBound(stats.lower, value);
  const bool has_upper = IsUsableBound(stats.upper, value);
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

// Whether a row that satisfies `leaf` can be in a partition within `range`.
bool MayHoldPartition(const Predicate& leaf, const Transform& transform,
                      const PartitionRange& range) {
  const auto may_hold = [&](Op op, const Literal& value) {
    return MayHold(op, value, range.stats, range.all_null);
  };
  if (transform.kind == Transform::kVoid || !transform.Accepts(leaf.type)) return true;
  if (transform.kind == Transform::kIdentity || IsNull(leaf.value)) {
    return may_hold(leaf.op, leaf.value);
  }
  if (transform.kind == Transform::kBucket && leaf.op != Op::kEqual) return !range.all_null;
  Literal bound = leaf.value;
  if (auto* integer = std::get_if<Int128>(&bound)) {
    if (leaf.op == Op::kLess && *integer != INT64_MIN) --*integer;
    if (leaf.op == Op::kGreater && *integer != INT64_MAX) ++*integer;
  }
  const std::optional<Literal> lowest = transform.Of(bound, leaf.type);
  if (!lowest) return true;
  Literal highest = *lowest;
  // Early versions of Iceberg rounded times before 1970 up rather than down.
  if (transform.kind >= Transform::kYear && std::get<Int128>(highest) < 0) {
    ++std::get<Int128>(highest);
  }
  const bool below = leaf.op == Op::kLess || leaf.op == Op::kLessOrEqual;
  const bool above = leaf.op == Op::kGreater || leaf.op == Op::kGreaterOrEqual;
  return (below || may_hold(Op::kGreaterOrEqual, *lowest)) &&
         (above || may_hold(Op::kLessOrEqual, highest));
}

template <typename RangeAt>
bool MayHoldPartitions(const Predicate& leaf, const PartitionSpec& spec, size_t count,
                       const RangeAt& range_at) {
  for (size_t i = 0; i < std::min(spec.fields.size(), count); ++i) {
    const PartitionField& field = spec.fields[i];
    if (field.source_id == leaf.field_id && !MayHoldPartition(leaf, field.transform, range_at(i))) {
      return false;
    }
  }
  return true;
}

template <typename TestLeaf>
bool Evaluate(const Predicate& predicate, const TestLeaf& test) {
  const auto evaluate = [&](const Predicate& child) { return Evaluate(child, test); };
  if (predicate.op == Op::kAnd) return std::ranges::all_of(predicate.children, evaluate);
  if (predicate.op == Op::kOr) return std::ranges::any_of(predicate.children, evaluate);
  return test(predicate);
}

PartitionRange RangeOf(const Literal& value) {
  return {.stats = {.lower = value,
                    .upper = value,
                    .null_count = IsNull(value) ? 1 : 0,
                    .nan_count = IsNan(value) ? 1 : 0},
          .all_null = IsNull(value)};
}

}  // namespace

bool MayMatch(const Predicate& predicate, const DataFile& file) {
  return Evaluate(predicate, [&](const Predicate& leaf) {
    const auto found = file.stats.find(leaf.field_id);
    if (found != file.stats.end()) {
      const auto widened = WidenForLegacyCalendar(found->second, leaf.type);
      const ColumnStats& stats = widened ? *widened : found->second;
      if (!MayHold(leaf.op, leaf.value, stats, file.IsAllNull(stats))) return false;
    }
    return !file.spec || MayHoldPartitions(leaf, *file.spec, file.partition.size(),
                                           [&](size_t i) { return RangeOf(file.partition[i]); });
  });
}

bool MayHold(std::span<const PartitionRange> ranges, const Partition& partition) {
  for (size_t i = 0; i < std::min(ranges.size(), partition.size()); ++i) {
    const Op op = IsNull(partition[i]) ? Op::kIsNull : Op::kEqual;
    if (!MayHold(op, partition[i], ranges[i].stats, ranges[i].all_null)) return false;
  }
  return true;
}

Predicate Union(Predicate a, const Predicate& b) {
  if (a.op != Op::kOr) a = {.op = Op::kOr, .children = {std::move(a)}};
  if (b.op != Op::kOr) a.children.push_back(b);
  if (b.op == Op::kOr) a.children.insert(a.children.end(), b.children.begin(), b.children.end());
  return a;
}

bool MayMatch(const Predicate& predicate, const PartitionSpec& spec,
              std::span<const PartitionRange> ranges) {
  return Evaluate(predicate, [&](const Predicate& leaf) {
    return MayHoldPartitions(leaf, spec, ranges.size(), [&](size_t i) { return ranges[i]; });
  });
}

}  // namespace tarn::table
