#include "api/values/parameter_types.h"

#include "engine/duck/query/query.h"

namespace tarn::api {
namespace {

using dd::ExpressionClass;

bool IsParameter(const dd::ParsedExpression& expr) {
  return expr.GetExpressionClass() == ExpressionClass::PARAMETER;
}

// COALESCE makes the binder give both operands one type. It replaces the whole operation, so no
// operand is copied.
ParsedExpr UnifyTypes(ParsedExpr left, ParsedExpr right) {
  return dd::make_uniq<dd::OperatorExpression>(dd::ExpressionType::OPERATOR_COALESCE,
                                               std::move(left), std::move(right));
}

ParsedExpr OfArithmetic(dd::FunctionExpression& call) {
  constexpr std::array kOperators = {"+", "-", "*", "/", "//", "%"};
  auto& operands = call.GetArgumentsMutable();
  if (operands.size() != 2 ||
      std::ranges::count(kOperators, call.FunctionName().GetIdentifierName()) == 0 ||
      IsParameter(operands[0].GetExpression()) == IsParameter(operands[1].GetExpression())) {
    return nullptr;
  }
  return UnifyTypes(std::move(operands[0].GetExpressionMutable()),
                    std::move(operands[1].GetExpressionMutable()));
}

// DuckDB parses `a = ANY($1)` as `a = ANY(SELECT unnest($1))`.
ParsedExpr OfAny(dd::SubqueryExpression& any) {
  const dd::QueryNode& query = *any.Subquery()->node;
  if (!any.GetChild() || query.type != dd::QueryNodeType::SELECT_NODE) return nullptr;
  const dd::ParsedExpression& item = *query.Cast<dd::SelectNode>().select_list.front();
  if (item.GetExpressionClass() != ExpressionClass::FUNCTION) return nullptr;
  const auto& call = item.Cast<dd::FunctionExpression>();
  if (call.FunctionName() != "unnest" || call.GetArguments().size() != 1 ||
      !IsParameter(call.GetArguments()[0].GetExpression())) {
    return nullptr;
  }
  return dd::make_uniq<dd::OperatorExpression>(
      dd::ExpressionType::OPERATOR_IS_NULL,
      UnifyTypes(duck::Call("list_value", duck::ListOf(std::move(any.GetChildMutable()))),
                 call.GetArguments()[0].GetExpression().Copy()));
}

bool Reveal(ParsedExpr& expr) {
  bool found = false;
  dd::ParsedExpressionIterator::EnumerateChildren(
      *expr, [&](ParsedExpr& child) { found |= Reveal(child); });
  ParsedExpr stand_in;
  if (expr->GetExpressionClass() == ExpressionClass::FUNCTION) {
    stand_in = OfArithmetic(expr->Cast<dd::FunctionExpression>());
  } else if (expr->GetExpressionClass() == ExpressionClass::SUBQUERY) {
    found |= RevealOperandTypes(*expr->Cast<dd::SubqueryExpression>().Subquery()->node);
    stand_in = OfAny(expr->Cast<dd::SubqueryExpression>());
  }
  if (!stand_in) return found;
  stand_in->SetAlias(expr->GetAlias());
  expr = std::move(stand_in);
  return true;
}

}  // namespace

bool RevealOperandTypes(dd::QueryNode& query) {
  bool found = false;
  dd::ParsedExpressionIterator::EnumerateQueryNodeChildren(
      query, [&](ParsedExpr& expr) { found |= Reveal(expr); });
  return found;
}

}  // namespace tarn::api
