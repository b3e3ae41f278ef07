// Functions that choose among their arguments.

#include "base/text.h"
#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"

namespace tarn::spark {
namespace {

// The arguments are conditions and their values in turn, and then the value otherwise.
BoundExpr BindCase(Call& call) {
  const size_t last = call.size() - 1;
  LogicalType type = LogicalType::SQLNULL;
  for (size_t i = 1; i < last; i += 2) type = call.Wider(type, call.type(i));
  type = call.Wider(type, call.type(last));
  for (size_t i = 0; i < last; i += 2) {
    call.Require(IsVoid(call.type(i)) || call.type(i).id() == LogicalTypeId::BOOLEAN);
    call.CastTo(i, LogicalType::BOOLEAN);
  }
  auto choice = dd::make_uniq<dd::BoundCaseExpression>(type);
  for (size_t i = 0; i < last; i += 2) {
    dd::BoundCaseCheck& check = choice->CaseChecksMutable().emplace_back();
    check.when_expr = call.Take(i);
    check.then_expr = Cast(call.context, call.Take(i + 1), type);
  }
  choice->ElseMutable() = Cast(call.context, call.Take(last), type);
  return choice;
}

BoundExpr BindCoalesce(Call& call) {
  const LogicalType type = call.Unify();
  if (call.size() == 1) return call.Take(0);
  return BoundOperator(dd::ExpressionType::OPERATOR_COALESCE, type, std::move(call.arguments));
}

BoundExpr BindExtreme(Call& call) {
  const LogicalType type = call.Unify(0, 1, false);
  call.Require(IsOrdered(type));
  if (!type.IsNested() && !IsInterval(type) && !IsVoid(type)) return call.BuiltIn(call.name);
  return call.Map(type, [is_least = call.name == "least"](Cells values, Slot out) {
    const Cell* best = nullptr;
    for (const Cell& value : values) {
      if (value.is_null()) continue;
      if (best == nullptr ||
          (is_least ? SortKey(value) < SortKey(*best) : SortKey(value) > SortKey(*best)))
        best = &value;
    }
    if (best != nullptr) out.Copy(*best);
  });
}

ParsedExpr NullIf(ParsedExpr value, ParsedExpr other) {
  ParsedExpr is_equal = Deferred("=", SecondUse(value), std::move(other));
  return Deferred("case", std::move(is_equal), duck::Constant(Value()), std::move(value));
}

[[noreturn]] void RaiseError(std::optional<Text> message) {
  Fail(sqlstate::kBadData, "{}", message.value_or("null"));
}

// decode(x, a, 1, b, 2, 0) is 1 if x is a, 2 if x is b, and otherwise 0.
ParsedExpr LowerDecode(WrittenCall& call) {
  duck::ParsedExprs& given = call.arguments;
  if (given.size() == 2) return Deferred("decode_bytes", std::move(given));
  duck::ParsedExprs branches;
  for (size_t i = 1; i + 1 < given.size(); i += 2) {
    branches.push_back(Deferred("<=>", SecondUse(given[0]), std::move(given[i])));
    branches.push_back(std::move(given[i + 1]));
  }
  branches.push_back(given.size() % 2 == 0 ? std::move(given.back())
                                           : duck::Constant(Value(LogicalType::VARCHAR)));
  return Deferred("case", std::move(branches));
}

void AddNullHandling(const Topic& topic) {
  topic.Add("coalesce", {1, Function::kAny}, BindCoalesce);
  topic.Add("nvl ifnull", {2}, BindCoalesce);
  topic.Add("nvl2", {3}, [](Call& call) {
    call.arguments[0] = BoundOperator(dd::ExpressionType::OPERATOR_IS_NOT_NULL,
                                      LogicalType::BOOLEAN, BoundList(call.Take(0)));
    return BindCase(call);
  });
  topic.Rewrite("nullif", {2}, [](WrittenCall& call) {
    return NullIf(std::move(call.arguments[0]), std::move(call.arguments[1]));
  });
  topic.Rewrite("nullifzero", {1}, [](WrittenCall& call) {
    return NullIf(std::move(call.arguments[0]), dd::ConstantExpression::Integer(0));
  });
  topic.Add("zeroifnull", {1}, [](Call& call) {
    call.Default(1, Value::INTEGER(0));
    return BindCoalesce(call);
  });
  topic.Simple("isnan", [](std::optional<double> number) { return number && std::isnan(*number); });
  topic.Add("nanvl", {2}, [](Call& call) {
    const bool is_float = call.type(0).id() == LogicalTypeId::FLOAT &&
                          (call.type(1) == call.type(0) || IsVoid(call.type(1)));
    for (const size_t i : {0, 1})
      call.Expect(i, is_float ? LogicalType::FLOAT : LogicalType::DOUBLE);
    return call.Map(call.type(0), [](Cell value, Cells other, Slot out) {
      out.Copy(std::isnan(value.real()) ? other[0] : value);
    });
  });
}

}  // namespace

void AddConditionals(const Topic& topic) {
  AddNullHandling(topic);
  topic.Internal("case", BindCase);
  topic.Add("if", {3}, BindCase);
  topic.Add("greatest least", {2, Function::kAny}, BindExtreme);
  topic.Rewrite("decode", {2, Function::kAny}, LowerDecode);
  topic.Add("raise_error", {1}, [](Call& call) {
    return call.Apply([](std::optional<Text> message, Slot) { RaiseError(message); },
                      LogicalType::SQLNULL);
  });
  topic.Add("assert_true", {1, 2}, [](Call& call) {
    call.Default(1, "The condition of assert_true does not hold");
    return call.Apply(
        [](std::optional<bool> holds, std::optional<Text> message, Slot) {
          if (holds != true) RaiseError(message);
        },
        LogicalType::SQLNULL);
  });
}

}  // namespace tarn::spark
