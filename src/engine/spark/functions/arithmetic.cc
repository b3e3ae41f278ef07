// The arithmetic and bitwise operators.

#include "base/numbers.h"
#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"

namespace tarn::spark {
namespace {

enum class Operation : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kModulo,
  kWholeDivide
};

[[noreturn]] void FailOnZero() {
  Fail(sqlstate::kDivisionByZero, "Division by zero. try_divide would give NULL.");
}

// The precision and the scale that hold a result exactly, or for a division well enough.
std::pair<int, int> ExactDigits(Operation operation, const LogicalType& left,
                                const LogicalType& right) {
  const int scale = std::max(ScaleOf(left), ScaleOf(right));
  const int left_whole = PrecisionOf(left) - ScaleOf(left);
  const int right_whole = PrecisionOf(right) - ScaleOf(right);
  switch (operation) {
    case Operation::kAdd:
    case Operation::kSubtract:
      return {std::max(left_whole, right_whole) + scale + 1, scale};
    case Operation::kMultiply:
      return {PrecisionOf(left) + PrecisionOf(right) + 1, ScaleOf(left) + ScaleOf(right)};
    case Operation::kDivide: {
      const int fraction = std::max(6, ScaleOf(left) + PrecisionOf(right) + 1);
      return {left_whole + ScaleOf(right) + fraction, fraction};
    }
    default:
      return {std::min(left_whole, right_whole) + scale, scale};
  }
}

// Past 38 digits, Spark gives up digits after the point, but keeps at least 6 of them.
LogicalType DecimalResult(Operation operation, const LogicalType& left, const LogicalType& right) {
  const auto [precision, scale] = ExactDigits(operation, left, right);
  if (precision <= kMaxPrecision) return LogicalType::DECIMAL(precision, scale);
  return LogicalType::DECIMAL(kMaxPrecision,
                              std::max(scale - (precision - kMaxPrecision), std::min(scale, 6)));
}

std::optional<Int128> Calculate(Operation operation, const Scaled& left, const Scaled& right,
                                int precision, int scale) {
  if (operation >= Operation::kDivide && right.unscaled == 0) FailOnZero();
  if (operation == Operation::kDivide) return Divide(left, right, precision, scale);
  if (operation == Operation::kWholeDivide)
    return Divide(left, right, precision, 0, Rounding::kDown);
  if (operation == Operation::kMultiply)
    return Scaled{left.unscaled * right.unscaled, left.scale + right.scale}.To(precision, scale);
  const auto [a, b] = Align(left, right);
  Int256 result = operation == Operation::kAdd ? a + b : a - b;
  if (operation > Operation::kDivide) result = Remainder(a, b);
  if (operation == Operation::kModulo && result < 0) result = Remainder(result + b, b);
  return Scaled{result, std::max(left.scale, right.scale)}.To(precision, scale);
}

// Most sums and products of decimals need no rounding, and fit 128 bits.
template <typename Left, typename Right>
BoundExpr BindWideDecimals(Call& call, Operation operation, const LogicalType& type) {
  const Int128 limit = PowerOfTen(PrecisionOf(type));
  const std::string overflow =
      Format("The result of {} does not fit {}", call.name, TypeName(type));
  const auto checked = [=](bool has_overflowed, Int128 result) {
    if (has_overflowed || result >= limit || result <= -limit)
      Fail(sqlstate::kOverflow, "{}", overflow);
    return result;
  };
  if (operation == Operation::kMultiply) {
    return call.Map(type, [checked](Left left, Right right) {
      const auto narrow_left = static_cast<int64_t>(left);
      const auto narrow_right = static_cast<int64_t>(right);
      if (narrow_left == left && narrow_right == right) return Int128{narrow_left} * narrow_right;
      Int128 product = 0;
      const bool has_overflowed = __builtin_mul_overflow(left, right, &product);
      return checked(has_overflowed, product);
    });
  }
  const Int128 left_factor = PowerOfTen(ScaleOf(type) - ScaleOf(call.type(0)));
  const Int128 right_factor =
      PowerOfTen(ScaleOf(type) - ScaleOf(call.type(1))) * (operation == Operation::kAdd ? 1 : -1);
  return call.Map(type, [=](Left left, Right right) {
    const Int256 sum = Int256{left} * left_factor + Int256{right} * right_factor;
    return checked(sum != static_cast<Int128>(sum), static_cast<Int128>(sum));
  });
}

BoundExpr BindExactDecimals(Call& call, Operation operation, const LogicalType& type) {
  constexpr int kLongDigits = 18;
  if (PrecisionOf(type) <= kLongDigits) return Cast(call.context, call.BuiltIn(call.name), type);
  const auto widen = [&](size_t i) {
    if (call.type(i).InternalType() == dd::PhysicalType::INT128) return true;
    if (call.type(i).InternalType() != dd::PhysicalType::INT64)
      call.CastTo(i, LogicalType::DECIMAL(kLongDigits, ScaleOf(call.type(i))));
    return false;
  };
  const bool is_left_wide = widen(0);
  const bool is_right_wide = widen(1);
  const auto bind =
      is_left_wide
          ? (is_right_wide ? BindWideDecimals<Int128, Int128> : BindWideDecimals<Int128, int64_t>)
          : (is_right_wide ? BindWideDecimals<int64_t, Int128>
                           : BindWideDecimals<int64_t, int64_t>);
  return bind(call, operation, type);
}

BoundExpr BindExact(Call& call, Operation operation, const LogicalType& type) {
  const int precision = IsDecimal(type) ? PrecisionOf(type) : kMaxPrecision;
  return MapOrNull(
      call, type, [=, name = call.name, scale = ScaleOf(type)](Cell left, Cell right, Slot out) {
        SetChecked(out, Calculate(operation, ScaledOf(left), ScaledOf(right), precision, scale),
                   name);
      });
}

BoundExpr BindReals(Call& call, Operation operation, const LogicalType& type) {
  if (call.name == "/") {
    return call.Apply([](double left, double right) {
      if (right == 0) FailOnZero();
      return left / right;
    });
  }
  const bool is_float = type.id() == LogicalTypeId::FLOAT;
  return MapOrNull(call, type, [=](Cell left, Cell right, Slot out) {
    const double divisor = right.real();
    if (divisor == 0) FailOnZero();
    if (operation == Operation::kDivide) return out.SetReal(left.real() / divisor);
    const double rest = std::fmod(left.real(), divisor);
    const double raised = is_float ? static_cast<float>(rest + divisor) : rest + divisor;
    out.SetReal(operation == Operation::kModulo && rest < 0 ? std::fmod(raised, divisor) : rest);
  });
}

// An interval times a number, or over one.
BoundExpr BindScaledInterval(Call& call, Operation operation) {
  if (operation == Operation::kMultiply && !IsInterval(call.type(0)))
    std::swap(call.arguments[0], call.arguments[1]);
  call.Require(IsInterval(call.type(0)) && (IsInteger(call.type(1)) || IsDecimal(call.type(1))));
  using Fields = IntervalFields;
  const Fields fields = Fields::Of(call.type(0)).counts_months()
                            ? Fields{Fields::kYear, Fields::kMonth}
                            : Fields{Fields::kDay, Fields::kSecond};
  return BindExact(call, operation, fields.ToType());
}

BoundExpr BindArithmetic(Call& call, Operation operation) {
  constexpr std::array kSymbols = {"+", "-", "*"};
  const auto is_temporal = [](const BoundExpr& operand) {
    const LogicalType& type = operand->GetReturnType();
    return IsDate(type) || IsTimestamp(type) || IsInterval(type);
  };
  const bool is_try = call.name.starts_with("try_");
  if (std::ranges::any_of(call.arguments, is_temporal)) {
    call.Require(operation <= Operation::kDivide && !is_try);
    return operation >= Operation::kMultiply
               ? BindScaledInterval(call, operation)
               : BindTimeArithmetic(call, operation == Operation::kSubtract);
  }
  call.Require(!IsString(call.type(0)) || !IsString(call.type(1)));
  // Spark's rules for these operands vary from one function to another.
  call.Require(!is_try || (!IsString(call.type(0)) && !IsString(call.type(1))));
  NarrowLiterals(call);
  if (!IsDecimal(call.type(0)) || !IsDecimal(call.type(1))) call.Unify();
  if (IsVoid(call.type(0)) || (operation == Operation::kDivide && !IsDecimal(call.type(0)))) {
    for (const size_t i : {0, 1}) call.Expect(i, LogicalType::DOUBLE);
  }
  const LogicalType type = call.type(0);
  call.Require(IsNumber(type));
  if (operation == Operation::kWholeDivide) {
    call.Require(!IsFloating(type));
    return BindExact(call, operation, LogicalType::BIGINT);
  }
  const bool is_plain = operation <= Operation::kMultiply;
  if (IsDecimal(type)) {
    const LogicalType result = DecimalResult(operation, type, call.type(1));
    const bool is_exact = ExactDigits(operation, type, call.type(1)).second == ScaleOf(result);
    return (is_plain && is_exact && !is_try ? BindExactDecimals : BindExact)(call, operation,
                                                                             result);
  }
  if (is_plain && (!is_try || IsFloating(type)))
    return call.BuiltIn(kSymbols.at(static_cast<size_t>(operation)));
  return (IsFloating(type) ? BindReals : BindExact)(call, operation, type);
}

// Binds abs, or else negation.
BoundExpr BindSignChange(Call& call, bool is_abs) {
  static const Int128 kNegatedLimit = PowerOfTen(34);
  if (!IsInterval(call.type(0))) call.ExpectNumber(0);
  if (IsFloating(call.type(0))) return call.BuiltIn(is_abs ? "abs" : "-");
  return call.Map(call.type(0), [is_abs, name = call.name](Cell value, Slot out) {
    const Int128 number = value.integer();
    if (is_abs && number > 0) return out.SetInteger(number);
    Int128 digits = number < 0 ? -number : number;
    while (digits >= kNegatedLimit && digits % 10 == 0) digits /= 10;
    if (digits >= kNegatedLimit)
      Fail(sqlstate::kUnsupported,
           "The Spark dialect does not negate a decimal of more than 34 digits, which Spark would "
           "round");
    SetChecked(out, -number, name);
  });
}

// Java shifts by the low bits of the count alone.
template <typename T>
BoundExpr BindShiftOf(Call& call) {
  const bool is_left = call.name == "<<" || call.name == "shiftleft";
  const bool is_signed = call.name == ">>" || call.name == "shiftright";
  return call.Apply([=](T number, int32_t count) {
    const auto bits = static_cast<std::make_unsigned_t<T>>(number);
    count &= 8 * sizeof(T) - 1;
    return is_signed ? number >> count : static_cast<T>(is_left ? bits << count : bits >> count);
  });
}

void AddBitOperators(const Topic& topic) {
  for (const auto& [name, function] : {std::pair("&", "&"), {"|", "|"}, {"^", "xor"}, {"~", "~"}}) {
    topic.Internal(name, [function](Call& call) {
      call.Require(IsInteger(call.Unify()));
      return call.BuiltIn(function);
    });
  }
  const auto shift = [](Call& call) {
    return (call.type(0).id() == LogicalTypeId::BIGINT ? BindShiftOf<int64_t>
                                                       : BindShiftOf<int32_t>)(call);
  };
  topic.Internal("<< >> >>>", shift);
  topic.Add("shiftleft shiftright shiftrightunsigned", {2}, shift);
  topic.Add("bit_count", {1}, [](Call& call) {
    call.Require(IsInteger(call.type(0)) || call.type(0).id() == LogicalTypeId::BOOLEAN);
    return call.Apply(
        [](Cell bits) { return std::popcount(static_cast<uint64_t>(bits.integer())); });
  });
  topic.Add("bit_get getbit", {2}, [](Call& call) {
    call.Require(IsInteger(call.type(0)));
    return call.Apply(
        [](Cell bits, int32_t position) {
          if (position < 0 ||
              std::cmp_greater_equal(position, 8 * dd::GetTypeIdSize(bits.type().InternalType())))
            Fail(sqlstate::kBadParameter, "A {} has no bit {}", TypeName(bits.type()), position);
          return static_cast<int8_t>(bits.integer() >> position & 1);
        },
        LogicalType::TINYINT);
  });
}

}  // namespace

void AddArithmetic(const Topic& topic) {
  const auto binder = [](Operation operation) {
    return [operation](Call& call) { return BindArithmetic(call, operation); };
  };
  for (const auto& [symbol, name, operation] : {std::tuple("+", "try_add", Operation::kAdd),
                                                {"-", "try_subtract", Operation::kSubtract},
                                                {"*", "try_multiply", Operation::kMultiply},
                                                {"/", "try_divide", Operation::kDivide},
                                                {"%", "mod try_mod", Operation::kRemainder}}) {
    topic.Internal(symbol, binder(operation));
    topic.Add(name, {2}, binder(operation));
  }
  topic.Add("pmod", {2}, binder(Operation::kModulo));
  topic.Add("div", {2}, binder(Operation::kWholeDivide));
  topic.Add("negative", {1}, [](Call& call) { return BindSignChange(call, false); });
  topic.Add("abs", {1}, [](Call& call) { return BindSignChange(call, true); });
  topic.Add("positive", {1}, [](Call& call) {
    if (!IsInterval(call.type(0))) call.ExpectNumber(0);
    return call.Take(0);
  });
  AddBitOperators(topic);
}

}  // namespace tarn::spark
