// Rounding, and the functions of doubles.

#include <numbers>

#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"

namespace tarn::spark {
namespace {

// Rounds to `digits` after the point, which are the constant second argument.
BoundExpr BindRounding(Call& call, Rounding rounding) {
  call.Default(1, Value::INTEGER(0));
  call.ExpectNumber(0);
  const int64_t digits = call.Constant(1, LogicalType::INTEGER).GetValue<int32_t>();
  LogicalType type = call.type(0);
  if (IsFloating(type)) {
    return call.Map(type, [=](Cell value, Slot out) {
      const double number = value.real();
      if (!std::isfinite(number)) return out.SetReal(number);
      const Scaled exact = DigitsOf(number);
      if (exact.scale <= digits) return out.SetReal(number + 0.0);
      const Scaled rounded{exact.To(kMaxPrecision, digits, rounding).value(), digits};
      out.SetReal(out.type().id() == LogicalTypeId::FLOAT ? rounded.ToReal<float>()
                                                          : rounded.ToReal<double>());
    });
  }
  const int64_t kept = std::min<int64_t>(digits, ScaleOf(type));
  if (IsDecimal(type)) {
    const int64_t whole = PrecisionOf(type) - ScaleOf(type) + 1;
    const int64_t precision = kept < 0 ? std::max(whole, 1 - kept) : whole + kept;
    type = LogicalType::DECIMAL(std::min<int64_t>(precision, kMaxPrecision),
                                std::max<int64_t>(kept, 0));
  }
  const int precision = IsDecimal(type) ? PrecisionOf(type) : kMaxPrecision;
  return call.Map(type, [=, name = call.name](Cell value, Slot out) {
    const Scaled rounded{ScaledOf(value).To(kMaxPrecision, kept, rounding).value(), kept};
    SetChecked(out, rounded.To(precision, std::max<int64_t>(kept, 0)), name);
  });
}

// Java's cast of a double to a long, which never fails.
int64_t Saturated(double number) {
  if (std::isnan(number)) return 0;
  return number >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(std::max(number, -0x1p63));
}

BoundExpr BindFloorOrCeiling(Call& call) {
  const bool is_floor = call.name == "floor";
  const Rounding rounding = is_floor ? Rounding::kFloor : Rounding::kCeiling;
  const LogicalType& type = call.type(0);
  if (call.size() == 2) {
    call.Require(IsNumber(type));
    const bool is_float = type.id() == LogicalTypeId::FLOAT;
    call.CastTo(0, IsFloating(type) ? LogicalType::DECIMAL(is_float ? 14 : 30, is_float ? 7 : 15)
                                    : AsDecimal(type));
    return BindRounding(call, rounding);
  }
  if (IsDecimal(type)) return ScaleOf(type) == 0 ? call.Take(0) : BindRounding(call, rounding);
  if (IsInteger(type)) return Cast(call.context, call.Take(0), LogicalType::BIGINT);
  return call.Apply(
      [is_floor](double x) { return Saturated(is_floor ? std::floor(x) : std::ceil(x)); });
}

std::optional<int64_t> WidthBucket(double value, double first, double last, int64_t count) {
  if (count <= 0 || count == INT64_MAX || std::isnan(value) || first == last ||
      !std::isfinite(first) || !std::isfinite(last))
    return std::nullopt;
  if (first < last ? value < first : value > first) return 0;
  if (first < last ? value >= last : value <= last) return count + 1;
  return Saturated(static_cast<double>(count) * std::abs(value - first) / std::abs(last - first)) +
         1;
}

void AddLogarithms(const Topic& topic) {
  // Spark gives null outside a logarithm's domain.
  const auto add = [&](const char* name, double floor, double (*function)(double)) {
    topic.Simple(name,
                 [=](double x) { return x <= floor ? std::nullopt : std::optional(function(x)); });
  };
  add("ln", 0, std::log);
  add("log10", 0, std::log10);
  add("log2", 0, [](double x) { return std::log(x) / std::numbers::ln2; });
  add("log1p", -1, std::log1p);
  topic.Add("log", {1, 2}, [](Call& call) {
    if (call.size() == 1) return call.As("ln");
    return call.Apply([](double base, double x) {
      return base <= 0 || x <= 0 ? std::nullopt : std::optional(std::log(x) / std::log(base));
    });
  });
}

void AddFunctionsOfDoubles(const Topic& topic) {
  using std::numbers::pi;
  const std::initializer_list<std::pair<const char*, double (*)(double)>> functions = {
      {"sqrt", std::sqrt},
      {"cbrt", std::cbrt},
      {"exp", std::exp},
      {"expm1", std::expm1},
      {"sin", std::sin},
      {"cos", std::cos},
      {"tan", std::tan},
      {"asin", std::asin},
      {"acos", std::acos},
      {"atan", std::atan},
      {"sinh", std::sinh},
      {"cosh", std::cosh},
      {"tanh", std::tanh},
      {"rint", std::rint},
      {"cot", [](double x) { return 1 / std::tan(x); }},
      {"sec", [](double x) { return 1 / std::cos(x); }},
      {"csc", [](double x) { return 1 / std::sin(x); }},
      {"degrees", [](double x) { return x * (180 / pi); }},
      {"radians", [](double x) { return x * (pi / 180); }},
      {"sign signum",
       [](double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); }}};
  for (const auto& [name, function] : functions) topic.Simple(name, function);
  topic.Simple("atan2", [](double y, double x) { return std::atan2(y + 0.0, x + 0.0); });
  topic.Simple("hypot", [](double x, double y) { return std::hypot(x, y); });
  topic.Simple("pow power", [](double base, double exponent) {
    // C makes these powers 1, and Java makes them NaN.
    return std::abs(base) == 1 && !std::isfinite(exponent) ? NAN : std::pow(base, exponent);
  });
  topic.Add("pi", {0}, [](Call&) { return BoundConstant(Value::DOUBLE(pi)); });
  topic.Add("e", {0}, [](Call&) { return BoundConstant(Value::DOUBLE(std::numbers::e)); });
}

}  // namespace

void AddMathematics(const Topic& topic) {
  AddLogarithms(topic);
  AddFunctionsOfDoubles(topic);
  topic.Add("round", {1, 2}, [](Call& call) { return BindRounding(call, Rounding::kHalfUp); });
  topic.Add("bround", {1, 2}, [](Call& call) { return BindRounding(call, Rounding::kHalfEven); });
  topic.Add("floor ceil ceiling", {1, 2}, BindFloorOrCeiling);
  topic.Simple("width_bucket", WidthBucket);
  topic.Simple("factorial", [](int32_t n) -> std::optional<int64_t> {
    if (n < 0 || n > 20) return std::nullopt;
    int64_t product = 1;
    while (n > 1) product *= n--;
    return product;
  });
  // With a seed, Spark's numbers depend on how it partitions the rows.
  topic.Rewrite("rand random", {0}, [](WrittenCall&) { return duck::Call("random", {}); });
}

}  // namespace tarn::spark
