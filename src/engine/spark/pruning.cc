#include "engine/spark/pruning.h"

#include "base/text.h"

namespace tarn::spark {
namespace {

using dd::ExpressionClass;
using dd::ExpressionType;

bool IsDateOrTime(const LogicalType& type) { return IsDate(type) || IsTimestamp(type); }

// The column of dates or times that `expr` is made from, by steps that never turn a later time into
// a smaller value, apart from when the clocks go back. Null if `expr` is anything else.
BoundExpr* RisingColumn(BoundExpr& expr) {
  if (expr->GetExpressionClass() == ExpressionClass::BOUND_COLUMN_REF)
    return IsDateOrTime(expr->GetReturnType()) ? &expr : nullptr;
  if (expr->GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return nullptr;
  auto& call = expr->Cast<dd::BoundFunctionExpression>();
  const std::string& name = call.Function().GetName().GetIdentifierName();
  const bool is_cast = dd::BoundCastExpression::IsCast(call) || name == "spark_cast";
  const bool rises =
      is_cast
          ? IsDateOrTime(call.GetReturnType()) || IsInteger(call.GetReturnType())
          : IsAmong(name, {"year", "spark_date_trunc", "spark_trunc", "spark_date_add",
                           "spark_date_sub", "spark_add_months", "spark_last_day",
                           "spark_unix_date", "spark_unix_seconds", "spark_unix_millis",
                           "spark_unix_micros", "spark_unix_timestamp", "spark_to_unix_timestamp"});
  if (!rises) return nullptr;
  BoundExprs& arguments = call.GetChildrenMutable();
  BoundExpr& time = arguments[name == "spark_date_trunc" ? 1 : 0];
  const auto is_fixed = [&](const BoundExpr& argument) {
    return argument == time || argument->IsFoldable();
  };
  return std::ranges::all_of(arguments, is_fixed) ? RisingColumn(time) : nullptr;
}

// Finds by bisection the bounds that a comparison of `side` with `limit` puts on a column of times.
BoundExprs TimeBounds(ClientContext& context, ExpressionType comparison, BoundExpr& side,
                      const Value& limit) {
  BoundExpr* const slot = RisingColumn(side);
  if (slot == nullptr || slot == &side) return {};
  const LogicalType type = (*slot)->GetReturnType();
  const int64_t day = IsDate(type) ? 1 : kDay;
  const int64_t first = DateFrom(1, 1, 1).value() * day;
  const int64_t last = DateFrom(10'000, 1, 1).value() * day;
  const int64_t margin = Zone::OfSession(context).is_utc() ? 0 : day;

  BoundExpr column = std::move(*slot);
  bool is_known = true;
  // The first time whose value is above the limit, or not below it.
  const auto first_past = [&](bool takes_equal) {
    return *std::ranges::partition_point(std::views::iota(first, last), [&](int64_t time) {
      *slot = BoundConstant(Value::Numeric(type, time));
      Value value;
      is_known &=
          dd::ExpressionExecutor::TryEvaluateScalar(context, *side, value) && !value.IsNull();
      return is_known && (takes_equal ? value < limit : value <= limit);
    });
  };
  BoundExprs bounds;
  const auto add = [&](ExpressionType bound, int64_t time, int64_t slack) {
    if (is_known && time > first && time < last)
      bounds.push_back(dd::BoundComparisonExpression::Create(
          bound, column->Copy(), BoundConstant(Value::Numeric(type, time + slack))));
  };
  const bool is_equality = comparison == ExpressionType::COMPARE_EQUAL;
  if (is_equality || comparison == ExpressionType::COMPARE_GREATERTHAN ||
      comparison == ExpressionType::COMPARE_GREATERTHANOREQUALTO)
    add(ExpressionType::COMPARE_GREATERTHANOREQUALTO,
        first_past(comparison != ExpressionType::COMPARE_GREATERTHAN), -margin);
  if (is_equality || comparison == ExpressionType::COMPARE_LESSTHAN ||
      comparison == ExpressionType::COMPARE_LESSTHANOREQUALTO)
    add(ExpressionType::COMPARE_LESSTHAN,
        first_past(comparison == ExpressionType::COMPARE_LESSTHAN), margin);
  *slot = std::move(column);
  return bounds;
}

// If substring(s, 1, 3) or left(s, 3) is 'abc', then s starts with 'abc'.
BoundExprs PrefixBounds(ClientContext& context, const dd::Expression& side, const Value& text) {
  const auto* call = dynamic_cast<const dd::BoundFunctionExpression*>(&side);
  if (call == nullptr) return {};
  const std::string& name = call->Function().GetName().GetIdentifierName();
  if (!IsAmong(name, {"spark_left", "spark_substring", "spark_substr"})) return {};
  const BoundExprs& arguments = call->GetChildren();
  const auto is_literal = [](const BoundExpr& argument) {
    const auto* constant = dynamic_cast<const dd::BoundConstantExpression*>(argument.get());
    return constant != nullptr && !constant->GetValue().IsNull();
  };
  if (arguments[0]->GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF ||
      !std::ranges::all_of(std::span(arguments).subspan(1), is_literal) ||
      (name != "spark_left" && arguments[1]->Cast<dd::BoundConstantExpression>().GetValue() != 1))
    return {};
  return BoundList(Invoke(context, "startswith", arguments[0]->Copy(), BoundConstant(text)));
}

}  // namespace

BoundExprs ImpliedBounds(Call& call, ExpressionType comparison) {
  const size_t side = call.arguments[0]->IsFoldable() ? 1 : 0;
  if (call.arguments[side]->GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return {};
  const std::optional<Value> limit = call.FindConstant(1 - side);
  if (!limit || limit->IsNull()) return {};
  if (IsString(limit->type()) && comparison == ExpressionType::COMPARE_EQUAL)
    return PrefixBounds(call.context, *call.arguments[side], *limit);
  return TimeBounds(call.context, side == 0 ? comparison : dd::FlipComparisonExpression(comparison),
                    call.arguments[side], *limit);
}

}  // namespace tarn::spark
