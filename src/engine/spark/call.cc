#include "engine/spark/call.h"

#include "base/text.h"
#include "engine/duck/variant/vectors.h"
#include "engine/spark/function_table.h"

namespace tarn::spark {
namespace {

// Whether DuckDB's cast gives Spark's value and fails where Spark's does. The optimiser can see
// through DuckDB's casts, so filters on them skip files.
bool DuckDbCastsAlike(const LogicalType& from, const LogicalType& to) {
  if (IsVoid(from)) return true;
  if (IsInteger(from)) return IsNumber(to) || IsString(to);
  if (IsDecimal(from) && IsDecimal(to)) return ScaleOf(to) >= ScaleOf(from);
  if (IsDate(to)) return IsTimestamp(from);
  return (IsDate(from) && to.id() == LogicalTypeId::TIMESTAMP) ||
         (from.id() == LogicalTypeId::FLOAT && to.id() == LogicalTypeId::DOUBLE);
}

bool FitsVariant(const LogicalType& type) {
  return IsArray(type) ? FitsVariant(ElementOf(type)) : !type.IsNested() && !IsInterval(type);
}

// Spark reads these words as dates in a constant, but not in a column.
void RefuseSpecialDate(const Call& call) {
  const std::optional<Value> constant = call.FindConstant(0);
  if (!constant || constant->IsNull()) return;
  const std::string word = Split(Trim(dd::StringValue::Get(*constant)), ' ')[0];
  if (IsAmong(word, {"epoch", "now", "today", "tomorrow", "yesterday"})) {
    Fail(sqlstate::kUnsupported,
         "The Spark dialect does not read '{}' as a date. Use current_date() or a literal.", word);
  }
}

// Whether a key of a map in the type would be cast, which could make it null.
bool CastsKeys(const LogicalType& from, const LogicalType& to) {
  if (!to.IsNested() || from.id() != to.id()) return false;
  const Types parts = PartsOf(from);
  return (IsMap(to) && parts[0] != PartsOf(to)[0] && !IsString(PartsOf(to)[0])) ||
         !std::ranges::equal(parts, PartsOf(to), std::not_fn(CastsKeys));
}

}  // namespace

BoundExpr BoundConstant(const Value& value) {
  return dd::make_uniq<dd::BoundConstantExpression>(value);
}

BoundExpr Cast(ClientContext& context, BoundExpr value, const LogicalType& type,
               Converter::OnFailure on_failure) {
  const LogicalType from = value->GetReturnType();
  const bool is_try = on_failure == Converter::kGiveNull;
  if (from == type) return value;
  if (DuckDbCastsAlike(from, type) || (duck::IsVariant(type) && FitsVariant(from)))
    return dd::BoundCastExpression::AddCastToType(context, std::move(value), type, is_try);
  if (!CanCast(from, type) || (is_try && CastsKeys(from, type))) {
    Fail(sqlstate::kUnsupported, "The Spark dialect does not cast {} to {}", TypeName(from),
         TypeName(type));
  }
  Call call(context, is_try ? "try_cast" : "cast", BoundList(std::move(value)));
  if (IsString(from) && (IsDate(type) || IsTimestamp(type))) RefuseSpecialDate(call);
  return call.Map(type, [converter = Converter(context, on_failure)](Cell cell, Slot out) {
    converter.Convert(cell, out);
  });
}

void Call::Refuse() const {
  std::vector<std::string> types;
  for (const BoundExpr& argument : arguments) types.push_back(TypeName(argument->GetReturnType()));
  Fail(sqlstate::kTypeMismatch, "In the Spark dialect, {} does not take ({})", name,
       Join(types, ", "));
}

void Call::Expect(size_t position, const LogicalType& to) {
  Require(CastsImplicitly(type(position), to));
  CastTo(position, to);
}

void Call::ExpectNumber(size_t position) {
  if (!IsNumber(type(position))) Expect(position, LogicalType::DOUBLE);
}

void Call::ExpectAll(const Types& types) {
  for (size_t i = 0; i < types.size() && i < size(); ++i) {
    if (types[i].id() != LogicalTypeId::ANY) Expect(i, types[i]);
  }
}

void Call::CastTo(size_t position, const LogicalType& to) {
  arguments[position] = Cast(context, Take(position), LogicalType(to));
}

LogicalType Call::Wider(const LogicalType& left, const LogicalType& right,
                        bool promotes_strings) const {
  const std::optional<LogicalType> wider = WiderType(left, right, promotes_strings);
  if (!wider) Refuse();
  return *wider;
}

LogicalType Call::Unify(size_t first, size_t step, bool promotes_strings) {
  LogicalType common = LogicalType::SQLNULL;
  for (size_t i = first; i < size(); i += step) common = Wider(common, type(i), promotes_strings);
  for (size_t i = first; i < size(); i += step) CastTo(i, common);
  return common;
}

void Call::Default(size_t position, const Value& value) {
  if (size() == position) arguments.push_back(BoundConstant(value));
}

std::optional<Value> Call::FindConstant(size_t position) const {
  Value value;
  const dd::Expression& argument = *arguments[position];
  if (!argument.IsFoldable() ||
      !dd::ExpressionExecutor::TryEvaluateScalar(context, argument, value))
    return std::nullopt;
  return value;
}

Value Call::Constant(size_t position, const LogicalType& to) {
  Expect(position, to);
  if (auto value = FindConstant(position); value && !value->IsNull()) return std::move(*value);
  Fail(sqlstate::kUnsupported,
       "In the Spark dialect, argument {} of {} must be a constant other than NULL", position + 1,
       name);
}

BoundExpr Call::BuiltIn(const std::string& function) {
  return dd::FunctionBinder(context).BindScalarFunction(Identifier::DefaultSchema(),
                                                        Identifier(function), std::move(arguments));
}

BoundExpr Call::As(const std::string& function) { return Functions().at(function).bind(*this); }

BoundExpr NotALiteral(BoundExpr value) {
  if (value->GetExpressionClass() != dd::ExpressionClass::BOUND_CONSTANT) return value;
  auto wrapped = dd::make_uniq<dd::BoundOperatorExpression>(dd::ExpressionType::OPERATOR_COALESCE,
                                                            value->GetReturnType());
  wrapped->GetChildrenMutable() = BoundList(value->Copy(), value->Copy());
  return wrapped;
}

BoundExpr Sortable(BoundExpr value) {
  const LogicalType& type = value->GetReturnType();
  if (!IsOrdered(type))
    Fail(sqlstate::kTypeMismatch, "Spark cannot compare or sort values of type {}", TypeName(type));
  if (!type.IsNested()) return value;
  return CallKernel("sort_key", LogicalType::BLOB, BoundList(std::move(value)),
                    KernelOf([](Cell cell) { return SortKey(cell); }));
}

}  // namespace tarn::spark
