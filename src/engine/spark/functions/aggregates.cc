// Aggregate and window functions. Each is lowered to DuckDB's own, which the optimiser and the
// refresh of materialized views understand, between steps that give the input and the result
// Spark's types.

#include "base/numbers.h"
#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"

namespace tarn::spark {
namespace {

ParsedExpr IsNotNull(ParsedExpr value) {
  return dd::make_uniq<dd::OperatorExpression>(dd::ExpressionType::OPERATOR_IS_NOT_NULL,
                                               std::move(value));
}

// Calls one of DuckDB's aggregate or window functions with the call's clauses.
ParsedExpr Aggregate(WrittenCall& call, const std::string& function, duck::ParsedExprs arguments) {
  ParsedExpr filter = call.filter ? call.filter->Copy() : nullptr;
  if (!call.window) {
    ParsedExpr aggregate = duck::Call(function, std::move(arguments));
    aggregate->Cast<dd::FunctionExpression>().DistinctMutable() = call.is_distinct;
    aggregate->Cast<dd::FunctionExpression>().FilterMutable() = std::move(filter);
    return aggregate;
  }
  ParsedExpr copy = call.window->Copy();
  auto& window = copy->Cast<dd::WindowExpression>();
  window.SetFunctionName(function);
  for (ParsedExpr& argument : arguments)
    window.GetArgumentsMutable().emplace_back(std::move(argument));
  window.DistinctMutable() = call.is_distinct;
  window.FilterMutable() = std::move(filter);
  return copy;
}

ParsedExpr Aggregate(WrittenCall& call, const std::string& function, ParsedExpr argument) {
  return Aggregate(call, function, duck::ListOf(std::move(argument)));
}

// An argument, converted by the binder `step`, which is told the function's name for its errors.
ParsedExpr Input(const WrittenCall& call, const char* step, size_t position = 0) {
  return Deferred(step, call.arguments[position]->Copy(), duck::Constant(call.name));
}

void AddInputStep(const Topic& topic, const char* step, void (*convert)(Call&)) {
  topic.Internal(step, [convert](Call& call) {
    call.name = call.ConstantText(1);
    call.arguments.pop_back();
    convert(call);
    return call.Take(0);
  });
}

// A null of the input's type, from which the last step learns the precision that DuckDB's sum
// forgets. Nothing uses its value, so the optimiser removes it.
ParsedExpr TypeOfInput(const WrittenCall& call) {
  ParsedExpr null = Deferred("null_like", Input(call, "summand"));
  return call.window ? std::move(null) : duck::Call("max", duck::ListOf(std::move(null)));
}

void SkipNulls(WrittenCall& call) {
  call.filter = duck::And(std::move(call.filter), IsNotNull(SecondUse(call.arguments[0])));
}

// The arguments are the sum, and TypeOfInput.
BoundExpr BindSumResult(Call& call) {
  const LogicalType& input = call.type(1);
  const LogicalType type =
      IsDecimal(input)
          ? LogicalType::DECIMAL(std::min(PrecisionOf(input) + 10, kMaxPrecision), ScaleOf(input))
      : IsInteger(input) ? LogicalType::BIGINT
                         : LogicalType::DOUBLE;
  return dd::BoundCastExpression::AddCastToType(call.context, call.Take(0), type,
                                                call.name.starts_with("try_"));
}

// The arguments are the sum, the count, and TypeOfInput.
BoundExpr BindAverageResult(Call& call) {
  const LogicalType input = call.type(2);
  call.arguments.pop_back();
  if (!IsDecimal(input)) {
    call.CastTo(0, LogicalType::DOUBLE);
    return call.Apply([](double sum, int64_t count) { return sum / static_cast<double>(count); });
  }
  const int precision = std::min(PrecisionOf(input) + 4, kMaxPrecision);
  const int scale = std::min(ScaleOf(input) + 4, kMaxPrecision);
  return MapOrNull(
      call, LogicalType::DECIMAL(precision, scale), [=](Cell sum, int64_t count, Slot out) {
        const Scaled total = ScaledOf(sum);
        // Spark averages a narrow decimal as a double.
        if (precision > 15)
          return SetChecked(out, Divide(total, {count, 0}, precision, scale), "avg");
        const double mean = static_cast<double>(sum.integer()) / static_cast<double>(count);
        SetChecked(
            out, DigitsOf(mean / static_cast<double>(PowerOfTen(total.scale))).To(precision, scale),
            "avg");
      });
}

ParsedExpr LowerCount(WrittenCall& call) {
  const auto* unpack = dynamic_cast<const dd::OperatorExpression*>(call.arguments[0].get());
  if (unpack != nullptr && unpack->GetExpressionType() == dd::ExpressionType::OPERATOR_UNPACK &&
      call.arguments.size() == 1 && !call.is_distinct) {
    const auto& star = unpack->GetChildren()[0]->Cast<dd::StarExpression>();
    if (!star.RelationName().empty())
      Fail(sqlstate::kSyntax, "count takes *, but not the * of one table");
    return Aggregate(call, call.window ? "count" : "count_star", duck::ParsedExprs());
  }
  const bool is_plain = call.arguments.size() == 1 && (unpack == nullptr || !call.is_distinct);
  if (is_plain && !call.is_distinct) return Aggregate(call, "count", std::move(call.arguments));
  return Aggregate(call, "count", Deferred("counted", std::move(call.arguments)));
}

// Reads IGNORE NULLS, or the argument that means the same.
bool IgnoresNulls(WrittenCall& call, size_t flag_position = SIZE_MAX) {
  bool ignores = std::exchange(call.ignores_nulls, std::nullopt).value_or(false);
  if (call.arguments.size() <= flag_position) return ignores;
  const auto* flag =
      dynamic_cast<const dd::ConstantExpression*>(call.arguments[flag_position].get());
  if (flag == nullptr || flag->GetLiteral().kind != dd::LiteralKind::BOOLEAN)
    Fail(sqlstate::kSyntax, "The second argument of {} is TRUE or FALSE", call.name);
  return ignores || flag->GetLiteral() == dd::Literal::Boolean(true);
}

ParsedExpr ValueWindow(WrittenCall& call, const std::string& function, duck::ParsedExprs arguments,
                       bool ignores_nulls) {
  ParsedExpr window = Aggregate(call, function, std::move(arguments));
  window->Cast<dd::WindowExpression>().HasIgnoreNullsMutable() = ignores_nulls;
  window->Cast<dd::WindowExpression>().IgnoreNullsMutable() = ignores_nulls;
  return window;
}

ParsedExpr LowerFirstOrLast(WrittenCall& call) {
  const bool ignores_nulls = IgnoresNulls(call, 1);
  const std::string end = call.name.starts_with("last") ? "last" : "first";
  if (call.window)
    return ValueWindow(call, end + "_value", duck::ListOf(std::move(call.arguments[0])),
                       ignores_nulls);
  if (ignores_nulls) SkipNulls(call);
  return Aggregate(call, end, std::move(call.arguments[0]));
}

ParsedExpr LowerCollect(WrittenCall& call) {
  call.is_distinct |= call.name == "collect_set";
  SkipNulls(call);
  return Deferred(
      "collected",
      Aggregate(call, "list", Input(call, call.is_distinct ? "ordered_input" : "any_input")));
}

ParsedExpr LowerListagg(WrittenCall& call) {
  if (call.arguments.size() == 1) call.arguments.push_back(duck::Constant(""));
  // Any order would do, but DuckDB's would change from run to run.
  if (call.is_distinct && !call.window && call.within_group.empty())
    call.within_group.emplace_back(dd::OrderType::ASCENDING, dd::OrderByNullType::NULLS_FIRST,
                                   Input(call, "text_input"));
  ParsedExpr joined = Aggregate(
      call, "string_agg",
      duck::ListOf(Input(call, "text_input"),
                   Deferred("coalesce", Input(call, "text_input", 1), duck::Constant(""))));
  if (!call.window)
    joined->Cast<dd::FunctionExpression>().OrderByMutable()->orders =
        std::exchange(call.within_group, {});
  return joined;
}

// Interpolates in the order of operations that Spark uses, so that the last bit is the same.
double Percentile(const std::vector<double>& sorted, const Cell& fraction) {
  if (fraction.is_null() || !(fraction.real() >= 0 && fraction.real() <= 1))
    Fail(sqlstate::kBadParameter, "A percentile is from 0 to 1");
  const double position = static_cast<double>(sorted.size() - 1) * fraction.real();
  const double lower = sorted[static_cast<size_t>(std::floor(position))];
  const double upper = sorted[static_cast<size_t>(std::ceil(position))];
  if (lower == upper || position == std::floor(position)) return lower;
  return (std::ceil(position) - position) * lower + (position - std::floor(position)) * upper;
}

BoundExpr BindPercentileResult(Call& call) {
  call.name = "percentile";
  const bool has_several = IsArray(call.type(1));
  call.Constant(1, has_several ? LogicalType::LIST(LogicalType::DOUBLE) : LogicalType::DOUBLE);
  return call.Map(call.type(1), [has_several](Cell values, Cell fractions, Slot out) {
    std::vector<double> sorted;
    for (const Cell& value : values.elements()) {
      if (!value.is_null()) sorted.push_back(value.real());
    }
    if (sorted.empty()) return;
    std::ranges::sort(
        sorted, [](double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); });
    if (!has_several) return out.SetReal(Percentile(sorted, fractions));
    out.StartList();
    for (const Cell& fraction : fractions.elements())
      out.Append().SetReal(Percentile(sorted, fraction));
  });
}

void AddInputSteps(const Topic& topic) {
  AddInputStep(topic, "any_input", [](Call&) {});
  AddInputStep(topic, "ordered_input", [](Call& call) { call.Require(IsOrdered(call.type(0))); });
  AddInputStep(topic, "double_input", [](Call& call) { call.Expect(0, LogicalType::DOUBLE); });
  AddInputStep(topic, "boolean_input", [](Call& call) { call.Expect(0, LogicalType::BOOLEAN); });
  AddInputStep(topic, "integer_input", [](Call& call) { call.Require(IsInteger(call.type(0))); });
  AddInputStep(topic, "text_input", [](Call& call) {
    call.Require(!IsBinary(call.type(0)));
    call.Expect(0, LogicalType::VARCHAR);
  });
  AddInputStep(topic, "summand", [](Call& call) {
    if (!IsInteger(call.type(0)) && !IsDecimal(call.type(0))) call.Expect(0, LogicalType::DOUBLE);
  });
  topic.Internal("null_like", [](Call& call) { return BoundConstant(Value(call.type(0))); });
}

void AddSums(const Topic& topic) {
  topic.Rewrite("sum try_sum", {1}, [](WrittenCall& call) {
    return Deferred(call.name + "_result", Aggregate(call, "sum", Input(call, "summand")),
                    TypeOfInput(call));
  });
  topic.Internal("sum_result try_sum_result", BindSumResult);
  topic.Rewrite("avg mean try_avg", {1}, [](WrittenCall& call) {
    SecondUse(call.arguments[0]);
    return Deferred(call.name == "try_avg" ? "try_avg_result" : "avg_result",
                    Aggregate(call, "sum", Input(call, "summand")),
                    Aggregate(call, "count", Input(call, "summand")), TypeOfInput(call));
  });
  topic.Internal("avg_result try_avg_result", BindAverageResult);
  topic.Rewrite("count", {1, Function::kAny}, LowerCount);
  // A value that is null if any argument is, and is otherwise equal only for equal arguments.
  topic.Internal("counted", [](Call& call) {
    call.name = "count";
    for (size_t i = 0; i < call.size(); ++i) call.Require(IsOrdered(call.type(i)));
    if (call.size() == 1) return call.Take(0);
    return call.Apply([](Cells values) -> std::optional<OwnedBytes> {
      if (std::ranges::any_of(values, &Cell::is_null)) return std::nullopt;
      OwnedBytes key;
      for (const Cell& value : values) AppendSortKey(value, key.bytes);
      return key;
    });
  });
  topic.Rewrite("count_if", {1}, [](WrittenCall& call) {
    return Aggregate(call, "count",
                     Deferred("case", Input(call, "boolean_input"), duck::Constant(Value(true)),
                              duck::Constant(Value())));
  });
}

void AddExtremes(const Topic& topic) {
  topic.Rewrite("min max", {1}, [](WrittenCall& call) {
    return Deferred(
        "without_sort_key",
        Aggregate(call, call.name, Deferred("with_sort_key", std::move(call.arguments))));
  });
  // A nested value is paired with its sort key, since DuckDB would order the nulls in it last.
  topic.Internal("with_sort_key", [](Call& call) {
    if (!call.type(0).IsNested() || !IsOrdered(call.type(0))) return Sortable(call.Take(0));
    return call.Map(LogicalType::STRUCT({{"key", LogicalType::BLOB}, {"value", call.type(0)}}),
                    [](Cell value, Slot out) {
                      out.StartStruct().Field(0).SetText(SortKey(value));
                      out.Field(1).Copy(value);
                    });
  });
  topic.Internal("without_sort_key", [](Call& call) {
    if (!IsStruct(call.type(0))) return call.Take(0);
    return Invoke(call.context, ".", call.Take(0), BoundConstant("value"));
  });
  topic.Rewrite("min_by max_by", {2}, [](WrittenCall& call) {
    ParsedExpr key = Deferred("sort_key", Input(call, "ordered_input", 1));
    return Aggregate(call, call.name == "min_by" ? "arg_min_null" : "arg_max_null",
                     duck::ListOf(Input(call, "any_input"), std::move(key)));
  });
  topic.Rewrite("first first_value last last_value any_value", {1, 2}, LowerFirstOrLast);
}

void AddStatistics(const Topic& topic) {
  for (const auto& [names, function, step] :
       {std::tuple("stddev std stddev_samp", "stddev_samp", "double_input"),
        {"stddev_pop", "stddev_pop", "double_input"},
        {"variance var_samp", "var_samp", "double_input"},
        {"var_pop", "var_pop", "double_input"},
        {"bool_and every", "bool_and", "boolean_input"},
        {"bool_or any some", "bool_or", "boolean_input"},
        {"bit_and", "bit_and", "integer_input"},
        {"bit_or", "bit_or", "integer_input"},
        {"bit_xor", "bit_xor", "integer_input"},
        {"mode", "mode", "ordered_input"}}) {
    topic.Rewrite(names, {1}, [function, step](WrittenCall& call) {
      return Aggregate(call, function, Input(call, step));
    });
  }
  const auto of_pairs = [](WrittenCall& call, const std::string& function) {
    return Aggregate(call, function,
                     duck::ListOf(Input(call, "double_input"), Input(call, "double_input", 1)));
  };
  topic.Rewrite("covar_pop covar_samp", {2},
                [=](WrittenCall& call) { return of_pairs(call, call.name); });
  // The covariance of a sample is null for a single row, as Spark's corr is.
  topic.Rewrite("corr", {2}, [=](WrittenCall& call) {
    return Deferred("corr_result", of_pairs(call, "corr"), of_pairs(call, "covar_samp"));
  });
  topic.Internal("corr_result", [](Call& call) {
    return call.Apply([](std::optional<double> correlation, double) {
      if (correlation && !std::isnan(*correlation)) return *correlation;
      Fail(sqlstate::kDivisionByZero, "corr is undefined if an argument does not vary, or is NaN");
    });
  });
  topic.Rewrite("median", {1}, [](WrittenCall& call) {
    return Deferred("percentile_result", Aggregate(call, "list", Input(call, "double_input")),
                    duck::Constant(Value(0.5)));
  });
  topic.Rewrite("percentile", {2}, [](WrittenCall& call) {
    return Deferred("percentile_result", Aggregate(call, "list", Input(call, "double_input")),
                    std::move(call.arguments[1]));
  });
  topic.Internal("percentile_result", BindPercentileResult);
}

ParsedExpr LowerShift(WrittenCall& call) {
  const bool ignores_nulls = IgnoresNulls(call);
  if (call.arguments.size() == 3)
    call.arguments[2] = Deferred("shift_default", std::move(call.arguments[2]),
                                 Deferred("null_like", Input(call, "any_input")));
  if (call.arguments.size() >= 2)
    call.arguments[1] = Deferred("window_offset", std::move(call.arguments[1]));
  return ValueWindow(call, call.name, std::move(call.arguments), ignores_nulls);
}

}  // namespace

void AddAggregates(const Topic& topic) {
  AddInputSteps(topic);
  AddSums(topic);
  AddExtremes(topic);
  AddStatistics(topic);
  topic.Rewrite("collect_list array_agg collect_set", {1}, LowerCollect);
  topic.Internal("collected", [](Call& call) {
    call.Default(1, Value::LIST(ElementOf(call.type(0)), {}));
    return call.As("coalesce");
  });
  topic.Rewrite("listagg string_agg", {1, 2}, LowerListagg);
  for (const auto& [name, type] : {std::pair("grouping", "tinyint"), {"grouping_id", "bigint"}}) {
    topic.Rewrite(
        name, {1, Text(name) == "grouping" ? 1 : Function::kAny}, [type](WrittenCall& call) {
          return Deferred(
              type, dd::make_uniq<dd::OperatorExpression>(dd::ExpressionType::GROUPING_FUNCTION,
                                                          std::move(call.arguments)));
        });
  }
}

void AddWindows(const Topic& topic) {
  topic.Rewrite("row_number rank dense_rank", {0}, [](WrittenCall& call) {
    return Deferred("int", Aggregate(call, call.name, duck::ParsedExprs()));
  });
  topic.Rewrite("percent_rank cume_dist", {0},
                [](WrittenCall& call) { return Aggregate(call, call.name, duck::ParsedExprs()); });
  topic.Rewrite("ntile", {1}, [](WrittenCall& call) {
    return Deferred("int",
                    Aggregate(call, "ntile", Deferred("window_offset", std::move(call.arguments))));
  });
  topic.Rewrite("lag lead", {1, 3}, LowerShift);
  topic.Rewrite("nth_value", {2}, LowerShift);
  topic.Internal("window_offset",
                 [](Call& call) { return BoundConstant(call.Constant(0, LogicalType::INTEGER)); });
  topic.Internal("range_offset", [](Call& call) {
    call.name = "a RANGE frame";
    call.Require(IsInteger(call.type(0)) || IsInterval(call.type(0)));
    if (IsInteger(call.type(0))) return call.Take(0);
    return call.Map(LogicalType::INTERVAL, [](dd::interval_t interval) { return interval; });
  });
  topic.Internal("shift_default", [](Call& call) {
    call.name = "the default of lag or lead";
    call.Expect(0, LogicalType(call.type(1)));
    return call.Take(0);
  });
  // The parser leaves this in a window that names another, until it finds that window.
  topic.Internal("named_window", [](Call& call) -> BoundExpr {
    Fail(sqlstate::kNoObject, "The window {} is not defined", call.ConstantText(0));
  });
}

}  // namespace tarn::spark
