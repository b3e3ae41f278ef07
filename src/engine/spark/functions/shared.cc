#include "engine/spark/functions/shared.h"

#include "base/numbers.h"
#include "base/text.h"

namespace tarn::spark {

BoundExpr BoundOperator(dd::ExpressionType operation, const LogicalType& type,
                        BoundExprs operands) {
  auto bound = dd::make_uniq<dd::BoundOperatorExpression>(operation, type);
  bound->GetChildrenMutable() = std::move(operands);
  return bound;
}

void NarrowLiterals(Call& call) {
  for (const size_t i : {0, 1}) {
    if (!IsInteger(call.type(i)) || !IsDecimal(call.type(1 - i))) continue;
    const auto* literal = dynamic_cast<const dd::BoundConstantExpression*>(call.arguments[i].get());
    if (literal == nullptr || literal->GetValue().IsNull() ||
        call.type(i).id() == LogicalTypeId::TINYINT) {
      call.CastTo(i, AsDecimal(call.type(i)));
    } else {
      const std::string digits = literal->GetValue().ToString();
      call.CastTo(i, LogicalType::DECIMAL(std::ranges::count_if(digits, IsDigit), 0));
    }
  }
}

Scaled ScaledOf(const Cell& cell) {
  return {.unscaled = cell.integer(), .scale = ScaleOf(cell.type())};
}

void FailOnIndex(int64_t index, const Cell& array, std::string_view safe_function) {
  Fail(sqlstate::kBadParameter, "The index {} is outside an array of {}. {} would give NULL.",
       index, Count(array.size(), "element"), safe_function);
}

void CheckStringSize(Int128 bytes) {
  if (bytes > kMostStringBytes)
    Fail(sqlstate::kLimit, "A string would be longer than {} bytes", kMostStringBytes);
}

void SetChecked(const Slot& out, std::optional<Int128> number, std::string_view operation) {
  const LogicalType& type = out.type();
  const LogicalType& range = !IsInterval(type) ? type
                             : IntervalFields::Of(type).counts_months()
                                 ? LogicalType(LogicalType::INTEGER)
                                 : LogicalType(LogicalType::BIGINT);
  if (!number || (!IsDecimal(type) && !Fits(*number, range)))
    Fail(sqlstate::kOverflow, "The result of {} does not fit {}", operation, TypeName(type));
  out.SetInteger(*number);
}

Slot MapBuilder::Add(const Cell& key) {
  if (key.is_null()) Fail(sqlstate::kNullValue, "A key of a map cannot be NULL");
  if (IsString(key.type())) return Add(key.text());
  if (!keys_.insert(SortKey(key)).second)
    Fail(sqlstate::kBadParameter, "A map would have the same key twice");
  const Slot entry = out_.Append().StartStruct();
  IsFloating(key.type()) ? entry.Field(0).SetReal(key.real() + 0.0) : entry.Field(0).Copy(key);
  return entry.Field(1);
}

Slot MapBuilder::Add(Text key) {
  if (!keys_.emplace(key).second)
    Fail(sqlstate::kBadParameter, "A map would have the key '{}' twice", Excerpt(key));
  const Slot entry = out_.Append().StartStruct();
  entry.Field(0).SetText(key);
  return entry.Field(1);
}

LogicalType MapTypeOf(const Call& call, const LogicalType& key, const LogicalType& value) {
  call.Require(IsOrdered(key));
  return LogicalType::MAP(key, value);
}

}  // namespace tarn::spark
