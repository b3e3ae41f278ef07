// Casts, comparisons, logic, and access to the parts of a value.

#include "base/text.h"
#include "engine/duck/variant/vectors.h"
#include "engine/spark/dialect.h"
#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"
#include "engine/spark/pruning.h"

namespace tarn::spark {
namespace {

using dd::ExpressionType;

// The type of the second argument is the target.
BoundExpr BindCast(Call& call) {
  const LogicalType type = call.type(1);
  return Cast(call.context, call.Take(0), type,
              call.name == "cast" ? Converter::kFail : Converter::kGiveNull);
}

BoundExpr BindComparison(Call& call, ExpressionType comparison) {
  NarrowLiterals(call);
  call.Require(!duck::HasVariant(call.Unify()));
  BoundExprs conditions = ImpliedBounds(call, comparison);
  conditions.push_back(dd::BoundComparisonExpression::Create(comparison, Sortable(call.Take(0)),
                                                             Sortable(call.Take(1))));
  if (conditions.size() == 1) return std::move(conditions[0]);
  auto all = dd::make_uniq<dd::BoundConjunctionExpression>(ExpressionType::CONJUNCTION_AND);
  all->GetChildrenMutable() = std::move(conditions);
  return all;
}

BoundExpr BindIn(Call& call) {
  call.Unify();
  for (BoundExpr& argument : call.arguments) argument = Sortable(std::move(argument));
  return BoundOperator(ExpressionType::COMPARE_IN, LogicalType::BOOLEAN, std::move(call.arguments));
}

BoundExpr BindField(Call& call) {
  if (IsMap(call.type(0))) return call.As("element_at");
  const bool is_array = IsArray(call.type(0));
  const LogicalType record = is_array ? ElementOf(call.type(0)) : call.type(0);
  call.Require(IsStruct(record));
  const std::string name = call.ConstantText(1);
  if (!is_array) return call.BuiltIn("struct_extract");
  std::vector<std::string> names;
  for (size_t i = 0; i < PartsOf(record).size(); ++i) names.push_back(FieldName(record, i));
  const std::optional<size_t> found = FindName(names, name);
  if (!found) Fail(sqlstate::kNoColumn, "{} has no field '{}'", TypeName(record), Excerpt(name));
  const size_t position = *found;
  return call.Map(LogicalType::LIST(PartsOf(record)[position]), [position](Cell array, Slot out) {
    out.StartList();
    for (const Cell& element : array.elements()) {
      const Slot field = out.Append();
      if (!element.is_null()) field.Copy(element.field(position));
    }
  });
}

BoundExpr BindSubscript(Call& call) {
  if (!IsArray(call.type(0)) || (IsString(call.type(1)) && IsStruct(ElementOf(call.type(0)))))
    return BindField(call);
  call.Require(IsInteger(call.type(1)) || IsString(call.type(1)) || IsVoid(call.type(1)));
  return call.Apply(
      [](Cell array, int32_t index, Slot out) {
        if (index < 0 || index >= array.size()) FailOnIndex(index, array, "get");
        out.Copy(array[index]);
      },
      ElementOf(call.type(0)));
}

void AddCasts(const Topic& topic) {
  topic.Internal("cast try_cast", BindCast);
  topic.Internal("assign", [](Call& call) {
    const LogicalType type = call.type(1);
    return Assign(call.context, call.Take(0), type);
  });
  topic.Internal("literal", [](Call& call) {
    call.name = "cast";
    return BoundConstant(dd::ExpressionExecutor::EvaluateScalar(call.context, *BindCast(call)));
  });
  for (const auto& [name, id] : {std::pair("boolean", LogicalTypeId::BOOLEAN),
                                 {"tinyint", LogicalTypeId::TINYINT},
                                 {"smallint", LogicalTypeId::SMALLINT},
                                 {"int", LogicalTypeId::INTEGER},
                                 {"bigint", LogicalTypeId::BIGINT},
                                 {"float", LogicalTypeId::FLOAT},
                                 {"double", LogicalTypeId::DOUBLE},
                                 {"decimal", LogicalTypeId::DECIMAL},
                                 {"string", LogicalTypeId::VARCHAR},
                                 {"binary", LogicalTypeId::BLOB},
                                 {"date", LogicalTypeId::DATE},
                                 {"timestamp", LogicalTypeId::TIMESTAMP_TZ}}) {
    const LogicalType type = id == LogicalTypeId::DECIMAL ? LogicalType::DECIMAL(10, 0) : id;
    topic.Add(name, {1}, [type](Call& call) { return Cast(call.context, call.Take(0), type); });
  }
  topic.Add("typeof", {1}, [](Call& call) { return BoundConstant(TypeName(call.type(0))); });
}

}  // namespace

void AddOperators(const Topic& topic) {
  AddCasts(topic);
  for (const auto& [name, comparison] : {std::pair("=", ExpressionType::COMPARE_EQUAL),
                                         {"!=", ExpressionType::COMPARE_NOTEQUAL},
                                         {"<", ExpressionType::COMPARE_LESSTHAN},
                                         {"<=", ExpressionType::COMPARE_LESSTHANOREQUALTO},
                                         {">", ExpressionType::COMPARE_GREATERTHAN},
                                         {">=", ExpressionType::COMPARE_GREATERTHANOREQUALTO},
                                         {"<=>", ExpressionType::COMPARE_NOT_DISTINCT_FROM}}) {
    topic.Internal(name, [comparison](Call& call) { return BindComparison(call, comparison); });
  }
  topic.Add("equal_null", {2}, [](Call& call) { return call.As("<=>"); });
  topic.Internal("in", BindIn);
  topic.Internal("condition", [](Call& call) {
    call.name = "a condition";
    call.Expect(0, LogicalType::BOOLEAN);
    return call.Take(0);
  });
  topic.Add("not", {1}, [](Call& call) {
    call.Expect(0, LogicalType::BOOLEAN);
    return BoundOperator(ExpressionType::OPERATOR_NOT, LogicalType::BOOLEAN,
                         std::move(call.arguments));
  });
  for (const auto& [name, test] : {std::pair("isnull", ExpressionType::OPERATOR_IS_NULL),
                                   {"isnotnull", ExpressionType::OPERATOR_IS_NOT_NULL}}) {
    topic.Rewrite(name, {1}, [test](WrittenCall& call) {
      return dd::make_uniq<dd::OperatorExpression>(test, std::move(call.arguments));
    });
  }
  topic.Internal("boolean_only", [](Call& call) {
    if (IsVoid(call.type(0)) || call.type(0).id() == LogicalTypeId::BOOLEAN) return call.Take(0);
    Fail(sqlstate::kTypeMismatch, "A condition is needed here, but this is {}",
         TypeName(call.type(0)));
  });
  topic.Internal("in_operand", [](Call& call) {
    call.name = "IN (SELECT ...)";
    call.Require(!call.type(0).IsNested());
    return NotALiteral(call.Take(0));
  });
  topic.Internal("row_count", [](Call& call) {
    call.name = "LIMIT or OFFSET";
    call.Require(call.type(0).id() == LogicalTypeId::INTEGER);
    return BoundConstant(call.Constant(0, LogicalType::INTEGER));
  });
  topic.Internal("sort_key", [](Call& call) { return Sortable(call.Take(0)); });
  topic.Internal(".", BindField);
  topic.Internal("[]", BindSubscript);
}

}  // namespace tarn::spark
