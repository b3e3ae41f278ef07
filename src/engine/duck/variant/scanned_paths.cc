#include "engine/duck/variant/scanned_paths.h"

#include <duckdb/storage/statistics/struct_stats.hpp>

#include "engine/duck/variant/vectors.h"

namespace tarn::duck {
namespace {

using Route = std::vector<idx_t>;

Route WithStep(Route route, idx_t step) {
  route.push_back(step);
  return route;
}

const dd::BaseStatistics* StatsAt(const dd::BaseStatistics* stats, std::span<const idx_t> route) {
  if (stats == nullptr || route.empty()) return stats;
  return StatsAt(&dd::StructStats::GetChildStats(*stats, route[0]), route.subspan(1));
}

// A column's bounds apply to a path only if the column has the path's type, or converts to that
// type without rounding.
bool MayHold(const ScannedPath& path, const dd::BaseStatistics& stats) {
  const LogicalType& stored = stats.GetType();
  if (stored != path.type && !(stored.IsIntegral() && path.type.IsIntegral())) return true;
  return std::ranges::all_of(path.conditions, [&](const auto& condition) {
    const auto constant = condition.second.DefaultTryCastAs(stored);
    if (!constant) return true;
    const dd::ExpressionFilter filter(dd::BoundComparisonExpression::Create(
        condition.first, dd::make_uniq<dd::BoundReferenceExpression>(stored, 0),
        dd::make_uniq<dd::BoundConstantExpression>(*constant)));
    const dd::FilterPropagateResult result = filter.CheckStatistics(stats);
    return result != dd::FilterPropagateResult::FILTER_ALWAYS_FALSE &&
           result != dd::FilterPropagateResult::FILTER_FALSE_OR_NULL;
  });
}

}  // namespace

const LogicalType& TypeAt(const LogicalType& type, std::span<const idx_t> route) {
  const LogicalType* reached = &type;
  for (const idx_t field : route) reached = &dd::StructType::GetChildType(*reached, field);
  return *reached;
}

LogicalType ScannedType(std::span<const ScannedPath> paths) {
  dd::child_list_t<LogicalType> fields;
  for (const ScannedPath& path : paths) {
    fields.emplace_back(Format("converted{}", fields.size()),
                        KindOf(path.type) ? path.type : LogicalType::BOOLEAN);
    fields.emplace_back(Format("others{}", fields.size()), VariantType());
  }
  return LogicalType::STRUCT(std::move(fields));
}

PathsInFile::PathsInFile(const LogicalType& stored, Route route, std::span<const ScannedPath> paths,
                         const dd::BaseStatistics* stats)
    : route_(std::move(route)),
      is_marked_(IsMarkedVariant(TypeAt(stored, route_))),
      is_trusted_(IsTrustedVariant(TypeAt(stored, route_))) {
  for (const ScannedPath& path : paths) plans_.push_back(Descend(stored, path, stats));
}

size_t PathsInFile::Read(Route group, idx_t part, Route leaf_route) {
  Input input{.route = WithStep(std::move(group), part), .leaf_route = std::move(leaf_route)};
  const size_t position = std::ranges::find(inputs_, input) - inputs_.begin();
  if (position == inputs_.size()) inputs_.push_back(std::move(input));
  return position;
}

void PathsInFile::CheckWhileReading(const LogicalType& stored, const Route& group) {
  const StoredParts parts(TypeAt(stored, group));
  const size_t value = Read(group, parts.value.value());
  if (std::ranges::count(checked_, value, &CheckedObject::value) > 0) return;
  const LogicalType& object = TypeAt(stored, WithStep(group, parts.typed.value()));
  Route first_leaf;
  while (TypeAt(object, first_leaf).id() == LogicalTypeId::STRUCT) first_leaf.push_back(0);
  checked_.push_back(
      {.metadata = Read(route_, StoredParts(TypeAt(stored, route_)).metadata.value()),
       .value = value,
       .typed = Read(group, *parts.typed, std::move(first_leaf)),
       .checker = ResidualChecker(ShreddedKeys(object, is_marked_))});
}

PathsInFile::Plan PathsInFile::Descend(const LogicalType& stored, const ScannedPath& path,
                                       const dd::BaseStatistics* stats) {
  Plan plan{
      .rest = path.path, .is_whole = path.path.empty(), .converts = KindOf(path.type).has_value()};
  Route group = route_;
  StoredParts parts(TypeAt(stored, group));
  const std::optional<idx_t> metadata = parts.metadata;
  if (!metadata) variant::FailMalformed("it has no metadata");
  const auto typed = [&] {
    return parts.typed ? TypeAt(stored, WithStep(group, *parts.typed)) : LogicalType();
  };
  const auto has_values = [&] {
    if (!parts.value) return false;
    const dd::BaseStatistics* of_value = StatsAt(stats, WithStep(group, *parts.value));
    return of_value == nullptr || of_value->CanHaveNoNull();
  };
  bool is_checked = false;
  while (!plan.rest.empty() && typed().id() == LogicalTypeId::STRUCT) {
    if (!is_trusted_ && has_values()) {
      CheckWhileReading(stored, group);
      is_checked = true;
    }
    const std::vector<std::string> keys = ShreddedKeys(typed(), is_marked_);
    const auto* key = std::get_if<std::string>(plan.rest.data());
    const auto found = key != nullptr ? std::ranges::find(keys, *key) : keys.end();
    if (found == keys.end()) break;
    group.insert(group.end(), {parts.typed.value(), static_cast<idx_t>(found - keys.begin())});
    plan.rest.erase(plan.rest.begin());
    parts = StoredParts(TypeAt(stored, group));
  }

  if (has_values()) plan.value = Read(group, *parts.value);
  // A path cannot continue through a primitive `typed_value`, but that column is still read to
  // check that no row has both a `typed_value` and a `value`.
  const bool may_conflict = !is_trusted_ && plan.value && typed().id() != LogicalTypeId::STRUCT;
  if (parts.typed && (plan.rest.empty() || typed().id() == LogicalTypeId::LIST || may_conflict))
    plan.typed = Read(group, *parts.typed);
  // The empty path needs the metadata column to distinguish a variant null from a SQL null.
  if (!plan.typed || plan.value || !KindOf(typed()) || plan.is_whole) {
    plan.metadata = Read(route_, *metadata);
    return plan;
  }
  plan.is_converted = typed() == path.type;
  // If the rows have yet to be checked, the bounds may not cover every value of the field.
  if (stats != nullptr && !is_checked)
    may_match_ &= MayHold(path, *StatsAt(stats, inputs_[*plan.typed].route));
  return plan;
}

void PathsInFile::Evaluate(std::span<const Vector* const> inputs, Vector& result) const {
  for (const CheckedObject& object : checked_) {
    MetadataReader all_metadata(*inputs[object.metadata]);
    const auto typed = inputs[object.typed]->Validity();
    for (const auto& rest : inputs[object.value]->Values<string_t>()) {
      if (!rest.IsValid()) continue;
      const variant::VariantMetadata* metadata = all_metadata.At(rest.GetIndex());
      if (metadata == nullptr) variant::FailMalformed("it has no metadata");
      object.checker.Check(variant::Value(View(rest.GetValue())), typed.IsValid(rest.GetIndex()),
                           *metadata);
    }
  }
  FlatVector::SetSize(result, inputs[0]->size());
  auto& outputs = dd::StructVector::GetEntries(result);
  for (size_t i = 0; i < plans_.size(); ++i)
    Follow(plans_[i], inputs, outputs[2 * i], outputs[2 * i + 1]);
}

void PathsInFile::Follow(const Plan& plan, std::span<const Vector* const> inputs, Vector& converted,
                         Vector& unconverted) const {
  const idx_t count = inputs[0]->size();
  const auto input = [&](std::optional<size_t> position) {
    return position ? inputs[*position] : nullptr;
  };
  if (plan.is_converted) {
    converted.Reference(*input(plan.typed));
    return dd::ConstantVector::SetNull(unconverted, dd::count_t(count));
  }

  Unshredder values(input(plan.value), input(plan.typed), is_marked_);
  std::optional<MetadataReader> all_metadata;
  if (plan.metadata) all_metadata.emplace(*input(plan.metadata));
  const variant::VariantMetadata no_keys(variant::kNoKeys);
  variant::PathFinder finder(plan.rest);
  PrimitiveWriter writer(converted);
  dd::ValidityMask& is_converted = FlatVector::ValidityMutable(converted);
  dd::ValidityMask& is_unconverted = FlatVector::ValidityMutable(unconverted);
  is_unconverted.SetAllInvalid(count);
  for (idx_t row = 0; row < count; ++row) {
    const variant::VariantMetadata* metadata = all_metadata ? all_metadata->At(row) : &no_keys;
    std::string_view found;
    if (metadata != nullptr) {
      const std::optional<std::string_view> whole = values.BytesAt(row, *metadata);
      if (whole || plan.is_whole)
        found = finder.Locate(*metadata, whole.value_or(variant::kNullValue));
    }
    if (found.empty()) {
      is_converted.SetInvalid(row);
      continue;
    }
    const variant::Value value(found);
    if (plan.converts && writer.Store(value, row)) continue;
    is_converted.SetInvalid(row);
    if (plan.converts && value.kind() == variant::VariantKind::kNull) continue;
    FlatVector::GetDataMutableUnsafe<string_t>(unconverted)[row] =
        AddNestedVariant(unconverted, {*metadata, value});
    is_unconverted.SetValid(row);
  }
}

}  // namespace tarn::duck
