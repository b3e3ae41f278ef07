#include "engine/spark/function_table.h"

#include "base/text.h"

namespace tarn::spark {
namespace {

const Function& GetFunction(const std::string& name) {
  const auto found = Functions().find(name);
  if (found != Functions().end() && found->second.kind != Function::kInternal) return found->second;
  std::vector<std::string> names;
  for (const auto& [other, function] : Functions()) {
    if (function.kind != Function::kInternal) names.push_back(other);
  }
  Fail(
      sqlstate::kNoFunction,
      "The Spark dialect does not have the function {}.{} SHOW SPARK FUNCTIONS lists those that it "
      "has.",
      Excerpt(name), Suggest(names, name));
}

void CheckArity(const WrittenCall& call, Function::Arity arity) {
  const size_t count = call.arguments.size();
  const bool has_star = std::ranges::any_of(call.arguments, [](const ParsedExpr& argument) {
    return argument->GetExpressionType() == dd::ExpressionType::OPERATOR_UNPACK;
  });
  if (has_star && arity.max != Function::kAny)
    Fail(sqlstate::kUnsupported, "In the Spark dialect, {} does not take *", call.name);
  if (has_star || (count >= arity.min && count <= arity.max)) return;
  Fail(sqlstate::kNoFunction, "In the Spark dialect, {} takes {}, not {}", call.name,
       arity.max == Function::kAny ? "at least " + Count(arity.min, "argument")
       : arity.min == arity.max    ? Count(arity.min, "argument")
                                   : Format("{} to {} arguments", arity.min, arity.max),
       count);
}

}  // namespace

ParsedExpr Deferred(const std::string& name, duck::ParsedExprs arguments) {
  arguments.insert(arguments.begin(), dd::ConstantExpression::String(name));
  return duck::Call(kDispatcher, std::move(arguments));
}

std::string DeferredName(const dd::ParsedExpression& expr) {
  const auto* call = dynamic_cast<const dd::FunctionExpression*>(&expr);
  if (call == nullptr || call->FunctionName() != kDispatcher) return "";
  return call->GetArguments()[0].GetExpression().Cast<dd::ConstantExpression>().GetLiteral().text;
}

std::optional<std::string> ColumnNameOf(const dd::ParsedExpression& expr) {
  if (expr.HasAlias()) return expr.GetAlias().GetIdentifierName();
  if (const auto* column = dynamic_cast<const dd::ColumnRefExpression*>(&expr))
    return column->GetColumnName().GetIdentifierName();
  if (DeferredName(expr) != ".") return std::nullopt;
  const dd::ParsedExpression& field =
      expr.Cast<dd::FunctionExpression>().GetArguments()[2].GetExpression();
  return field.Cast<dd::ConstantExpression>().GetLiteral().text;
}

void VisitParsed(ParsedExpr& expr, const std::function<bool(ParsedExpr&)>& visit) {
  if (!visit(expr)) return;
  dd::ParsedExpressionIterator::EnumerateChildren(
      *expr, [&](ParsedExpr& child) { VisitParsed(child, visit); });
}

bool IsAggregateCall(const dd::ParsedExpression& expr) {
  const auto* call = dynamic_cast<const dd::FunctionExpression*>(&expr);
  const std::string name = call != nullptr ? call->FunctionName().GetIdentifierName() : kDispatcher;
  return name != kDispatcher && !name.starts_with("list_") && !name.starts_with("struct_");
}

bool IsRandom(ParsedExpr& expr) {
  bool is_random = false;
  VisitParsed(expr, [&](const ParsedExpr& part) {
    const auto* call = dynamic_cast<const dd::FunctionExpression*>(part.get());
    is_random |=
        call != nullptr && (call->FunctionName() == "random" || call->FunctionName() == "uuid");
    return !is_random;
  });
  return is_random;
}

ParsedExpr SecondUse(ParsedExpr& expr) {
  // Copies of copies grow exponentially.
  constexpr int kMostNodes = 100'000;
  int nodes = 0;
  VisitParsed(expr, [&](const ParsedExpr&) { return ++nodes <= kMostNodes; });
  if (nodes <= kMostNodes && !IsRandom(expr)) return expr->Copy();
  Fail(sqlstate::kUnsupported,
       "The Spark dialect would have to compute {} twice here. Compute it in a subquery first.",
       nodes > kMostNodes ? "a very large expression" : "a random value");
}

const std::map<std::string, Function>& Functions() {
  static const auto kTable = [] {
    std::map<std::string, Function> table;
    const auto scalars = [&](const char* name) { return Topic(table, name, Function::kScalar); };
    AddOperators(scalars("Conditions and casts"));
    AddConditionals(scalars("Conditions and casts"));
    AddArithmetic(scalars("Numbers"));
    AddMathematics(scalars("Numbers"));
    AddStrings(scalars("Strings"));
    AddEncodings(scalars("Strings"));
    AddPatterns(scalars("Regular expressions"));
    AddDates(scalars("Dates and times"));
    AddTimestamps(scalars("Dates and times"));
    AddArrays(scalars("Arrays"));
    AddMaps(scalars("Maps and structs"));
    AddLambdas(scalars("Lambdas"));
    AddJson(scalars("JSON and VARIANT"));
    AddVariants(scalars("JSON and VARIANT"));
    AddHashes(scalars("Hashes"));
    AddGenerators({table, "Generators", Function::kGenerator});
    AddAggregates({table, "Aggregates", Function::kAggregate});
    AddWindows({table, "Windows", Function::kWindow});
    return table;
  }();
  return kTable;
}

ParsedExpr LowerCall(WrittenCall call) {
  const Function& function = GetFunction(call.name);
  CheckArity(call, function.arity);
  if (function.kind == Function::kWindow && !call.window)
    Fail(sqlstate::kSyntax, "The window function {} needs an OVER clause", call.name);
  const bool aggregates = function.kind == Function::kAggregate;
  const char* misplaced = !aggregates && call.is_distinct ? "DISTINCT"
                          : !aggregates && call.filter    ? "FILTER"
                          : !aggregates && function.kind != Function::kWindow && call.window
                              ? "OVER"
                              : nullptr;
  ParsedExpr lowered = misplaced != nullptr ? nullptr
                       : function.lower     ? function.lower(call)
                                            : Deferred(call.name, std::move(call.arguments));
  // A function that takes these clauses removes them.
  if (call.ignores_nulls) misplaced = "IGNORE NULLS or RESPECT NULLS";
  if (!call.within_group.empty()) misplaced = "WITHIN GROUP";
  if (misplaced != nullptr)
    Fail(sqlstate::kUnsupported, "In the Spark dialect, {} does not take {}", call.name, misplaced);
  return lowered;
}

void Topic::Add(std::string_view names, Function::Arity arity, const Binder& bind,
                const Lowering& lower) const {
  for (const std::string& name : Split(names, ' ')) {
    const Function function{
        .topic = name_, .kind = kind_, .arity = arity, .bind = bind, .lower = lower};
    if (!table_.emplace(name, function).second)
      Fail(sqlstate::kInternal, "The Spark function {} is defined twice", name);
  }
}

void Topic::Internal(std::string_view names, const Binder& bind) const {
  Topic(table_, name_, Function::kInternal).Add(names, {0, Function::kAny}, bind);
}

void Topic::AddWithDefaults(std::string_view names, size_t count,
                            const std::vector<Value>& defaults, const Binder& bind) const {
  const size_t required = count - defaults.size();
  Add(names, {required, count}, [=](Call& call) {
    for (size_t i = 0; i < defaults.size(); ++i) call.Default(required + i, defaults[i]);
    return bind(call);
  });
}

}  // namespace tarn::spark
