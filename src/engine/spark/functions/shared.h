#pragma once

#include <unordered_set>

#include "engine/spark/call.h"
#include "engine/spark/values/numbers.h"
#include "engine/spark/values/regex.h"

// Helpers that the functions of several topics use.
namespace tarn::spark {

BoundExpr BoundOperator(dd::ExpressionType operation, const LogicalType& type, BoundExprs operands);

// Makes an integer that meets a decimal a decimal too: as narrow as its digits if it is a literal.
void NarrowLiterals(Call& call);

// The exact number in a cell of an integer or a decimal.
Scaled ScaledOf(const Cell& cell);

// `safe_function` is the one that would give null.
[[noreturn]] void FailOnIndex(int64_t index, const Cell& array, std::string_view safe_function);

// Refuses a string of more than kMostStringBytes before it is built.
void CheckStringSize(Int128 bytes);

// Makes a call of try_add, say, give null where `body` fails on a value. Other calls fail.
template <typename Body>
BoundExpr MapOrNull(Call& call, const LogicalType& type, Body body) {
  return [&]<typename... Ps>(const std::tuple<Ps...>*) {
    return call.Map(type, [body, gives_null = call.name.starts_with("try_")](Ps... values) mutable {
      try {
        body(values...);
      } catch (const Error& error) {
        if (!gives_null || !error.sqlstate().starts_with("22")) throw;
        std::get<sizeof...(Ps) - 1>(std::tie(values...)).SetNull();
      }
    });
  }(static_cast<Signature<Body>::Parameters*>(nullptr));
}

// Sets an integer, a decimal or an interval, or fails if `number` is missing or out of range.
void SetChecked(const Slot& out, std::optional<Int128> number, std::string_view operation);

// Builds a map, and fails as Spark does on a key that is null or is given twice.
class MapBuilder {
 public:
  explicit MapBuilder(const Slot& out) : out_(out) { out.StartList(); }

  // Returns the place of the key's value.
  Slot Add(const Cell& key);
  Slot Add(Text key);

 private:
  Slot out_;
  std::unordered_set<std::string> keys_;
};

// The type of a map. Refuses the call if Spark does not allow such keys.
LogicalType MapTypeOf(const Call& call, const LogicalType& key, const LogicalType& value);

// Splits as Spark's split does. A `limit` above 0 is the most parts.
std::vector<Text> SplitText(Text text, Regex& separator, int32_t limit);

// The first day of the week, month, quarter or year, or nothing for any other `unit`.
std::optional<int32_t> TruncateDate(int32_t days, Text unit);

// Binds + or - where an operand is a date, a timestamp or an interval.
BoundExpr BindTimeArithmetic(Call& call, bool subtracts);

// Reverses an array, or joins several.
BoundExpr BindArrayReverse(Call& call);
BoundExpr BindArrayConcat(Call& call);

}  // namespace tarn::spark
