#include "engine/duck/query/apply.h"

namespace tarn::duck {

BoundExpr Apply(const char* name, dd::vector<BoundExpr> inputs, const LogicalType& type,
                const std::function<void(DataChunk&, Vector&)>& body) {
  dd::ScalarFunction function(
      name, Types(inputs.size(), LogicalType::ANY), type,
      [body](DataChunk& input, dd::ExpressionState&, Vector& result) { body(input, result); });
  function.SetNullHandling(dd::FunctionNullHandling::SPECIAL_HANDLING);
  function.SetFallible();
  return dd::make_uniq<dd::BoundFunctionExpression>(dd::BoundScalarFunction(function),
                                                    std::move(inputs), nullptr);
}

}  // namespace tarn::duck
