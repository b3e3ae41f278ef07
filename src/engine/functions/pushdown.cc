// Pushes variant paths down into scans. Before DuckDB's optimiser runs, each chain of paths and
// casts is fused into one call, and each such call on a scanned column moves into the scan.

#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "engine/duck/variant/reader.h"
#include "engine/duck/variant/stored.h"
#include "engine/duck/variant/vectors.h"
#include "engine/functions/extraction.h"
#include "engine/functions/registration.h"

namespace tarn::functions {
namespace {

using dd::ExpressionClass;
using Call = dd::BoundFunctionExpression;
using Operator = dd::LogicalOperatorType;

void ForEachExpression(dd::LogicalOperator& plan, const std::function<void(BoundExpr&)>& visit) {
  dd::LogicalOperatorVisitor::EnumerateExpressions(plan, [&](BoundExpr* expr) { visit(*expr); });
}

// Fuses each chain of extractions and casts in `expr` into one call. Even a lone cast becomes a
// call, because the optimiser would otherwise remove the cast and compare the variant itself.
void Fuse(ClientContext& context, BoundExpr& expr) {
  dd::ExpressionIterator::EnumerateChildren(*expr, [&](BoundExpr& child) { Fuse(context, child); });
  if (expr->GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return;
  auto& call = expr->Cast<Call>();
  const Extraction* own = ExtractionOf(call);
  const bool is_cast = dd::BoundCastExpression::IsCast(call) &&
                       duck::IsVariant(dd::BoundCastExpression::SourceType(call)) &&
                       call.GetReturnType().id() != LogicalTypeId::VARIANT;
  if (!is_cast && (own == nullptr || !own->path)) return;
  variant::Path path = is_cast ? variant::Path() : own->path.value();
  const Coercion coercion = is_cast
                                ? Coercion{.type = call.GetReturnType(),
                                           .is_cast = true,
                                           .gives_null = dd::BoundCastExpression::IsTryCast(call)}
                                : own->coercion;

  BoundExpr* input = call.GetChildrenMutable().data();
  if (const Extraction* inner = ExtractionOf(**input); inner != nullptr && inner->path) {
    path.insert(path.begin(), inner->path->begin(), inner->path->end());
    input = (*input)->Cast<Call>().GetChildrenMutable().data();
  } else if (!is_cast) {
    return;
  }
  const Identifier alias = expr->GetAlias();
  expr = Extract(context, std::move(*input), path, coercion);
  expr->SetAlias(alias);
}

// The function that returns the values of one pushed-down path. It converts the values that the
// scan left as variants.
struct FinishPath final : duck::ScannedPathUse {
  dd::unique_ptr<dd::FunctionData> Copy() const override {
    return dd::make_uniq<FinishPath>(*this);
  }
  bool Equals(const dd::FunctionData& other) const override {
    return position == other.Cast<FinishPath>().position &&
           coercion == other.Cast<FinishPath>().coercion;
  }

  static void Execute(DataChunk& input, dd::ExpressionState& state, Vector& result) {
    const auto& self = state.expr.Cast<Call>().BindInfo()->Cast<FinishPath>();
    const Vector& converted = duck::FieldOf(input.data[0], 2 * self.position);
    const Vector& unconverted = duck::FieldOf(input.data[0], 2 * self.position + 1);
    if (duck::IsVariant(self.coercion.type)) return result.Reference(unconverted);
    const bool converts = converted.GetType() == self.coercion.type;
    if (converts && !dd::VectorOperations::HasNotNull(unconverted))
      return result.Reference(converted);

    if (converts) dd::VectorOperations::Copy(converted, result, input.size(), 0, 0);
    FlatVector::SetSize(result, input.size());
    Coercer coercer(state.GetContext(), self.coercion, result);
    for (const auto& other : unconverted.Values<string_t>()) {
      if (other.IsValid()) {
        FlatVector::ValidityMutable(result).SetValid(other.GetIndex());
        coercer.Store(duck::ViewVariant(other.GetValue()), other.GetIndex(), self.path);
      } else if (!converts) {
        FlatVector::SetNull(result, other.GetIndex(), true);
      }
    }
  }

  variant::Path path;
  Coercion coercion;
};

// Whether `plan` outputs the columns of its children under the same bindings.
bool PassesColumns(const dd::LogicalOperator& plan) {
  constexpr Operator kPassing[] = {Operator::LOGICAL_FILTER,   Operator::LOGICAL_COMPARISON_JOIN,
                                   Operator::LOGICAL_ANY_JOIN, Operator::LOGICAL_CROSS_PRODUCT,
                                   Operator::LOGICAL_LIMIT,    Operator::LOGICAL_WINDOW,
                                   Operator::LOGICAL_UNNEST};
  return std::ranges::count(kPassing, plan.type) > 0;
}

// Moves extractions that have a constant path into the scans that read their variants.
class PathPushdown {
 public:
  void Visit(dd::LogicalOperator& plan) {
    for (const auto& child : plan.children) Visit(*child);
    if (!PassesColumns(plan) && plan.type != Operator::LOGICAL_PROJECTION &&
        plan.type != Operator::LOGICAL_AGGREGATE_AND_GROUP_BY)
      return;
    ForEachExpression(plan, [&](BoundExpr& expr) { Push(plan, expr); });
  }

  // Call this last: the type of a scan's path column is final only once all paths have been added.
  void SetTypes() {
    for (const auto& [reference, scan, column] : references_) {
      reference->SetReturnType(scan->GetColumnType(scan->GetColumnIds()[column]));
    }
  }

 private:
  // A path that a scan evaluates. `binding` refers to the path's column at the current operator.
  struct Pushed {
    dd::LogicalGet* scan;
    duck::VariantReader::PathSlot slot;
    dd::ColumnBinding binding;
  };

  BoundExpr Refer(const Pushed& pushed) {
    auto reference = dd::make_uniq<dd::BoundColumnRefExpression>(
        pushed.scan->GetColumnName(pushed.scan->GetColumnIds()[pushed.slot.column]),
        LogicalType::INVALID, pushed.binding);
    references_.emplace_back(reference.get(), pushed.scan, pushed.slot.column);
    return reference;
  }

  // Traces `variants`, an expression of `plan`, through projections down to a scan, and adds `path`
  // to that scan. `fields` are the struct fields that lead from the expression to the variant.
  std::optional<Pushed> Trace(dd::LogicalOperator& plan, const dd::Expression& variants,
                              std::vector<idx_t> fields, const duck::ScannedPath& path) {
    dd::vector<dd::StructExtractPathEntry> steps;
    const dd::Expression& root = dd::PeelStructExtractPath(variants, steps);
    if (root.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) return std::nullopt;
    const auto& column = root.Cast<dd::BoundColumnRefExpression>();
    for (auto step = steps.rbegin(); step != steps.rend(); ++step)
      fields.insert(fields.begin(), step->child_idx);
    dd::LogicalOperator* source =
        column.Depth() == 0 ? Find(plan, column.Binding().table_index) : nullptr;
    if (source == nullptr) return std::nullopt;

    if (source->type == Operator::LOGICAL_GET) {
      auto& scan = source->Cast<dd::LogicalGet>();
      duck::VariantReader* reader = duck::VariantReader::Of(scan);
      if (reader == nullptr) return std::nullopt;
      const auto slot = reader->AddPath(
          scan, scan.GetColumnIds()[column.Binding().column_index].GetPrimaryIndex(), fields, path);
      return Pushed{.scan = &scan, .slot = slot, .binding = {scan.table_index, slot.column}};
    }
    std::optional<Pushed> pushed =
        Trace(*source, *source->expressions[column.Binding().column_index], fields, path);
    if (!pushed) return std::nullopt;
    const auto [entry, is_new] =
        carried_.try_emplace({source, pushed->binding.table_index, pushed->binding.column_index},
                             source->expressions.size());
    if (is_new) source->expressions.push_back(Refer(*pushed));
    pushed->binding = {column.Binding().table_index, dd::ProjectionIndex(entry->second)};
    return pushed;
  }

  // Finds the scan or the projection that has `index`, provided that a column added to it would
  // reach `plan`.
  static dd::LogicalOperator* Find(dd::LogicalOperator& plan, dd::TableIndex index) {
    for (const auto& child : plan.children) {
      if (child->type == Operator::LOGICAL_GET || child->type == Operator::LOGICAL_PROJECTION) {
        if (child->GetTableIndex()[0] == index) return child.get();
      } else if (dd::LogicalOperator* found =
                     PassesColumns(*child) ? Find(*child, index) : nullptr) {
        return found;
      }
    }
    return nullptr;
  }

  void Push(dd::LogicalOperator& plan, BoundExpr& expr) {
    const Extraction* extraction = ExtractionOf(*expr);
    const std::optional<Pushed> pushed = extraction != nullptr && extraction->path
                                             ? Trace(plan, *expr->Cast<Call>().GetChildren()[0], {},
                                                     {*extraction->path, extraction->coercion.type})
                                             : std::nullopt;
    if (!pushed)
      return dd::ExpressionIterator::EnumerateChildren(
          *expr, [&](BoundExpr& child) { Push(plan, child); });

    auto finish = dd::make_uniq<FinishPath>();
    finish->position = pushed->slot.position;
    finish->path = extraction->path.value();
    finish->coercion = extraction->coercion;
    dd::ScalarFunction function(Identifier(variant::FormatPath(finish->path)), {LogicalType::ANY},
                                finish->coercion.type, FinishPath::Execute);
    function.SetFallible();
    dd::vector<BoundExpr> arguments;
    arguments.push_back(Refer(*pushed));
    const Identifier alias = expr->GetAlias();
    expr = dd::make_uniq<Call>(dd::BoundScalarFunction(function), std::move(arguments),
                               std::move(finish));
    expr->SetAlias(alias);
  }

  std::vector<std::tuple<dd::Expression*, const dd::LogicalGet*, idx_t>> references_;
  // The position at which a projection passes on a path column, by projection and input binding.
  std::map<std::tuple<const dd::LogicalOperator*, dd::TableIndex, idx_t>, idx_t> carried_;
};

void FuseAll(ClientContext& context, dd::LogicalOperator& plan) {
  for (const auto& child : plan.children) FuseAll(context, *child);
  ForEachExpression(plan, [&](BoundExpr& expr) { Fuse(context, expr); });
}

}  // namespace

void RegisterPushdown(dd::DatabaseInstance& db) {
  dd::OptimizerExtension extension;
  extension.pre_optimize_function = [](dd::OptimizerExtensionInput& input,
                                       dd::unique_ptr<dd::LogicalOperator>& plan) {
    FuseAll(input.context, *plan);
    PathPushdown pushdown;
    pushdown.Visit(*plan);
    pushdown.SetTypes();
  };
  dd::OptimizerExtension::Register(db.config, std::move(extension));
}

}  // namespace tarn::functions
