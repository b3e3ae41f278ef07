#include "engine/changes/change_types.h"

#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/expression/bound_case_expression.hpp>
#include <duckdb/planner/expression/bound_comparison_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <duckdb/planner/operator/logical_cte.hpp>
#include <duckdb/planner/operator/logical_cteref.hpp>
#include <duckdb/planner/operator/logical_set_operation.hpp>

#include "base/error.h"
#include "base/text.h"
#include "engine/changes/feed.h"

namespace tarn::engine {
namespace {

using Operator = dd::LogicalOperatorType;
using Kind = dd::ExpressionType;

// The dialects whose words a column may hold: a bit for each position in ChangeType::words. Zero
// means that the column does not hold change types.
using Dialects = unsigned;
constexpr size_t kDialects = 2;

BoundExpr Text(std::string_view text) {
  return dd::make_uniq<dd::BoundConstantExpression>(Value(std::string(text)));
}

// An expression that gives the value of `column` in `dialect`, whichever dialect the value is in.
BoundExpr InDialect(const dd::Expression& column, size_t dialect) {
  BoundExpr result = column.Copy();
  for (const ChangeType& type : kChangeTypes) {
    result = dd::make_uniq<dd::BoundCaseExpression>(
        dd::BoundComparisonExpression::Create(Kind::COMPARE_EQUAL, column.Copy(),
                                              Text(type.words[1 - dialect])),
        Text(type.words[dialect]), std::move(result));
  }
  return result;
}

// Rewrites a condition whose only inputs are constants and one column of change types.
class ChangeTypeCondition {
 public:
  ChangeTypeCondition(ClientContext& context, dd::Expression& condition, BoundExpr& column,
                      Dialects dialects)
      : context_(context), condition_(condition), column_(column), dialects_(dialects) {}

  // For = and IN. `operand` is the column or a function of it, and is compared with `constants`.
  void Translate(BoundExpr& operand, const std::vector<BoundExpr*>& constants) {
    const size_t native = dialects_ == 2 ? 1 : 0;
    for (BoundExpr* constant : constants) {
      const Value value = Evaluate(**constant);
      if (value.type().id() != LogicalTypeId::LIST || value.IsNull()) {
        *constant = dd::make_uniq<dd::BoundConstantExpression>(Translated(*operand, value, native));
        continue;
      }
      dd::vector<Value> items = dd::ListValue::GetChildren(value);
      for (Value& item : items) item = Translated(*operand, item, native);
      *constant = dd::make_uniq<dd::BoundConstantExpression>(
          Value::LIST(dd::ListType::GetChildType(value.type()), std::move(items)));
    }
    if (dialects_ == 3) column_ = InDialect(*column_, native);
  }

  // For LIKE and other conditions. If the condition tells the change types apart in only one
  // dialect, the column is translated into that dialect.
  void TranslatePattern() {
    std::array<size_t, kDialects> matches{};
    for (size_t dialect = 0; dialect < kDialects; ++dialect) {
      for (const ChangeType& type : kChangeTypes)
        matches[dialect] += With(condition_, type.words[dialect]) == Value(true) ? 1 : 0;
    }
    const auto distinguishes = [&](size_t i) { return matches[i] % kChangeTypes.size() != 0; };
    for (size_t dialect = 0; dialect < kDialects; ++dialect) {
      if (distinguishes(dialect) && !distinguishes(1 - dialect) && dialects_ != 1U << dialect)
        column_ = InDialect(*column_, dialect);
    }
  }

 private:
  Value Evaluate(const dd::Expression& expr) const {
    return dd::ExpressionExecutor::EvaluateScalar(context_, expr);
  }

  // The value of `expr` when the column is `word`. `expr` is the column, or contains it.
  Value With(const dd::Expression& expr, std::string_view word) const {
    if (&expr == column_.get()) return Value(std::string(word));
    BoundExpr column = std::exchange(column_, Text(word));
    Value value;
    dd::ExpressionExecutor::TryEvaluateScalar(context_, expr, value);
    column_ = std::move(column);
    return value.IsNull() ? Value(false) : value;
  }

  Value Translated(const dd::Expression& operand, const Value& constant, size_t native) const {
    if (constant.IsNull()) return constant;
    std::array<std::vector<std::string>, kDialects> words;
    for (const size_t dialect : {native, 1 - native}) {
      for (const ChangeType& type : kChangeTypes) {
        words[dialect].push_back(With(operand, type.words[dialect]).ToString());
        if (words[dialect].back() == constant.ToString()) return With(operand, type.words[native]);
      }
    }
    Fail(sqlstate::kBadParameter, "'{}' is not a _change_type. The change types are {}; or {}.",
         Excerpt(constant.ToString()), Join(words[0], ", "), Join(words[1], ", "));
  }

  ClientContext& context_;
  dd::Expression& condition_;
  BoundExpr& column_;
  Dialects dialects_;
};

// Follows the columns of change types from the feeds up through a plan, and rewrites the conditions
// on them.
class Translator {
 public:
  explicit Translator(ClientContext& context) : context_(context) {}

  void Visit(dd::LogicalOperator& plan) {
    for (size_t i = 0; i < plan.children.size(); ++i) {
      Visit(*plan.children[i]);
      if (i == 0 && plan.type == Operator::LOGICAL_MATERIALIZED_CTE)
        ctes_[plan.Cast<dd::LogicalCTE>().table_index.index] = Outputs(*plan.children[0]);
    }
    const std::vector<Dialects> outputs = PassedThrough(plan);
    const auto bindings =
        outputs.empty() ? dd::vector<dd::ColumnBinding>() : plan.GetColumnBindings();
    for (size_t i = 0; i < std::min(outputs.size(), bindings.size()); ++i) {
      if (outputs[i] != 0) columns_[bindings[i]] = outputs[i];
    }
    if (columns_.empty()) return;
    dd::LogicalOperatorVisitor::EnumerateExpressions(plan, [&](BoundExpr* expr) { Visit(**expr); });
  }

 private:
  Dialects Of(const dd::ColumnBinding& binding) const {
    const auto found = columns_.find(binding);
    return found != columns_.end() ? found->second : 0;
  }
  Dialects Of(const dd::Expression& expr) const {
    return expr.GetExpressionClass() == dd::ExpressionClass::BOUND_COLUMN_REF
               ? Of(expr.Cast<dd::BoundColumnRefExpression>().Binding())
               : 0;
  }

  std::vector<Dialects> Outputs(dd::LogicalOperator& plan) const {
    std::vector<Dialects> outputs;
    for (const dd::ColumnBinding& binding : plan.GetColumnBindings())
      outputs.push_back(Of(binding));
    return outputs;
  }

  // The dialects of the leading output columns of an operator that gives its columns new bindings.
  // Empty for other operators.
  std::vector<Dialects> PassedThrough(dd::LogicalOperator& plan) const {
    std::vector<Dialects> outputs;
    if (const Feed* feed = FeedOf(plan)) {
      const Dialects native =
          feed->table->feed_dialect().insert == kChangeTypes[0].words[0] ? 1 : 2;
      for (const dd::ColumnIndex& column : plan.Cast<dd::LogicalGet>().GetColumnIds())
        outputs.push_back(IsChangeType(*feed, column) ? native : 0);
    } else if (plan.type == Operator::LOGICAL_PROJECTION) {
      for (const BoundExpr& expr : plan.expressions) outputs.push_back(Of(*expr));
    } else if (plan.type == Operator::LOGICAL_AGGREGATE_AND_GROUP_BY) {
      for (const BoundExpr& expr : plan.Cast<dd::LogicalAggregate>().groups)
        outputs.push_back(Of(*expr));
    } else if (plan.type == Operator::LOGICAL_CTE_REF) {
      const auto cte = ctes_.find(plan.Cast<dd::LogicalCTERef>().cte_index.index);
      if (cte != ctes_.end()) outputs = cte->second;
    } else if (plan.type == Operator::LOGICAL_UNION || plan.type == Operator::LOGICAL_EXCEPT ||
               plan.type == Operator::LOGICAL_INTERSECT) {
      outputs = Outputs(*plan.children[0]);
      for (const auto& child : plan.children) {
        const std::vector<Dialects> others = Outputs(*child);
        for (size_t i = 0; i < std::min(outputs.size(), others.size()); ++i)
          outputs[i] = outputs[i] != 0 && others[i] != 0 ? outputs[i] | others[i] : 0;
      }
    }
    return outputs;
  }

  // The column of change types in `operand`, which must be that column or a text function of it
  // alone, such as lower(). Otherwise null.
  BoundExpr* ColumnIn(BoundExpr& operand) const {
    if (Of(*operand) != 0) return &operand;
    if (operand->GetExpressionClass() != dd::ExpressionClass::BOUND_FUNCTION ||
        operand->GetReturnType() != LogicalType::VARCHAR)
      return nullptr;
    const std::vector<BoundExpr*> arguments = ChildrenOf(*operand);
    return arguments.size() == 1 && Of(**arguments[0]) != 0 ? arguments[0] : nullptr;
  }

  static std::vector<BoundExpr*> ChildrenOf(dd::Expression& expr) {
    std::vector<BoundExpr*> children;
    dd::ExpressionIterator::EnumerateChildren(
        expr, [&](BoundExpr& child) { children.push_back(&child); });
    return children;
  }

  void Visit(dd::Expression& expr) {
    std::vector<BoundExpr*> constants = ChildrenOf(expr);
    const auto varying =
        std::ranges::find_if(constants, [](auto* c) { return !(*c)->IsFoldable(); });
    BoundExpr* operand = varying != constants.end() ? *varying : nullptr;
    BoundExpr* column = operand != nullptr ? ColumnIn(*operand) : nullptr;
    if (column != nullptr) constants.erase(varying);
    if (column == nullptr || constants.empty() || expr.GetReturnType() != LogicalType::BOOLEAN ||
        !std::ranges::all_of(constants, [](auto* c) { return (*c)->IsFoldable(); })) {
      for (BoundExpr* child : ChildrenOf(expr)) Visit(**child);
      return;
    }
    constexpr std::array kEqualities = {
        Kind::COMPARE_EQUAL,  Kind::COMPARE_NOTEQUAL,      Kind::COMPARE_IN,
        Kind::COMPARE_NOT_IN, Kind::COMPARE_DISTINCT_FROM, Kind::COMPARE_NOT_DISTINCT_FROM};
    ChangeTypeCondition condition(context_, expr, *column, Of(**column));
    const bool is_in_list = (*constants[0])->GetReturnType().id() == LogicalTypeId::LIST;
    is_in_list || std::ranges::count(kEqualities, expr.GetExpressionType()) > 0
        ? condition.Translate(*operand, constants)
        : condition.TranslatePattern();
  }

  ClientContext& context_;
  dd::column_binding_map_t<Dialects> columns_;
  std::map<idx_t, std::vector<Dialects>> ctes_;
};

}  // namespace

void TranslateChangeTypes(ClientContext& context, dd::LogicalOperator& plan) {
  Translator(context).Visit(plan);
}

}  // namespace tarn::engine
