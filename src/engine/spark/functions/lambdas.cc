// Functions that take a lambda. Each is lowered to one of DuckDB's functions of lists.

#include "base/text.h"
#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"

namespace tarn::spark {
namespace {

// Rewrites a lambda that the user wrote as one of DuckDB's, whose parameters may differ.
class LambdaRewriter {
 public:
  LambdaRewriter(WrittenCall& call, size_t position, Function::Arity arity) {
    auto* lambda = dynamic_cast<dd::LambdaExpression*>(call.arguments[position].get());
    std::string error;
    if (lambda != nullptr) {
      for (const dd::ParsedExpression& parameter : lambda->ExtractColumnRefExpressions(error))
        names_.push_back(parameter.GetName().GetIdentifierName());
    }
    if (names_.size() < arity.min || names_.size() > arity.max) {
      Fail(sqlstate::kTypeMismatch, "Argument {} of {} must be a lambda with {}", position + 1,
           call.name, Count(arity.max, "parameter"));
    }
    body_ = std::move(lambda->RightMutable());
    VisitParsed(body_, [&](const ParsedExpr& part) {
      inner_lambdas_ += part->GetExpressionClass() == dd::ExpressionClass::LAMBDA ? 1 : 0;
      return true;
    });
  }

  size_t size() const { return names_.size(); }

  // A parameter of the new lambda. Its name is unlike any column's, or any inner lambda's.
  ParsedExpr Parameter(size_t position) const { return duck::Column(NameAt(position)); }

  // The user's body, with `values` in place of its parameters.
  ParsedExpr Body(const duck::ParsedExprs& values) {
    VisitParsed(body_, [&](ParsedExpr& part) {
      const auto* column = dynamic_cast<const dd::ColumnRefExpression*>(part.get());
      const auto position = column != nullptr
                                ? FindName(names_, column->ColumnNames()[0].GetIdentifierName())
                                : std::nullopt;
      if (!position) return true;
      ParsedExpr value = values.at(*position)->Copy();
      for (const Identifier& field : std::span(column->ColumnNames()).subspan(1))
        value = Deferred(".", std::move(value), duck::Constant(field.GetIdentifierName()));
      value->SetAlias(part->GetAlias());
      part = std::move(value);
      return false;
    });
    return std::move(body_);
  }

  ParsedExpr Lambda(size_t parameter_count, ParsedExpr body) const {
    dd::vector<std::string> names;
    while (names.size() < parameter_count) names.push_back(NameAt(names.size()));
    return dd::make_uniq<dd::LambdaExpression>(std::move(names), std::move(body));
  }

 private:
  std::string NameAt(size_t position) const {
    return Format("__tarn_lambda_{}_{}", inner_lambdas_, position);
  }

  std::vector<std::string> names_;
  ParsedExpr body_;
  int inner_lambdas_ = 0;
};

ParsedExpr OverList(const char* function, ParsedExpr list, ParsedExpr lambda) {
  return duck::Call(function, duck::ListOf(std::move(list), std::move(lambda)));
}

// Lowers a function whose lambda takes an element, and perhaps its index.
ParsedExpr OverElements(WrittenCall& call, const char* function, bool is_condition, size_t most) {
  LambdaRewriter lambda(call, 1, {1, most});
  ParsedExpr index =
      Deferred("-", Deferred("int", lambda.Parameter(1)), dd::ConstantExpression::Integer(1));
  ParsedExpr body = lambda.Body(duck::ListOf(lambda.Parameter(0), std::move(index)));
  if (is_condition) body = Deferred("lambda_condition", std::move(body));
  return OverList(function, Deferred("lambda_array", std::move(call.arguments[0])),
                  lambda.Lambda(lambda.size(), std::move(body)));
}

ParsedExpr LowerOverEntries(WrittenCall& call) {
  LambdaRewriter lambda(call, 1, {2});
  const auto part = [&](size_t position) { return duck::FieldAt(lambda.Parameter(0), position); };
  ParsedExpr body = lambda.Body(duck::ListOf(part(0), part(1)));
  const bool filters = call.name == "map_filter";
  if (filters) {
    body = Deferred("lambda_condition", std::move(body));
  } else {
    duck::ParsedExprs entry =
        duck::ListOf(duck::Constant("key"), part(0), duck::Constant("value"), part(1));
    entry[call.name == "transform_keys" ? 1 : 3] = std::move(body);
    body = Deferred("named_struct", std::move(entry));
  }
  return Deferred("map_from_entries",
                  OverList(filters ? "list_filter" : "list_transform",
                           Deferred("map_entries", std::move(call.arguments[0])),
                           lambda.Lambda(1, std::move(body))));
}

ParsedExpr LowerZipWith(WrittenCall& call) {
  LambdaRewriter lambda(call, 2, {2});
  ParsedExpr body = lambda.Body(
      duck::ListOf(duck::FieldAt(lambda.Parameter(0), 0), duck::FieldAt(lambda.Parameter(0), 1)));
  return OverList("list_transform",
                  Deferred("zip_arrays", std::move(call.arguments[0]), std::move(call.arguments[1]),
                           duck::Constant("left"), duck::Constant("right")),
                  lambda.Lambda(1, std::move(body)));
}

// DuckDB's list_reduce needs one type for the elements and the total. So the list that it is given
// holds pairs of both: first the starting total, and then each element.
ParsedExpr LowerAggregate(WrittenCall& call) {
  LambdaRewriter merge(call, 2, {2});
  const auto total = [&] { return duck::FieldAt(merge.Parameter(0), 0); };
  ParsedExpr next = merge.Body(duck::ListOf(total(), duck::FieldAt(merge.Parameter(1), 1)));
  ParsedExpr pair =
      OverList("list_reduce",
               Deferred("reduce_pairs", std::move(call.arguments[0]), std::move(call.arguments[1])),
               merge.Lambda(2, Deferred("reduce_step", merge.Parameter(0), std::move(next))));
  if (call.arguments.size() == 3) return duck::FieldAt(std::move(pair), 0);
  LambdaRewriter finish(call, 3, {1});
  ParsedExpr body = finish.Body(duck::ListOf(duck::FieldAt(finish.Parameter(0), 0)));
  return Deferred(
      "get",
      OverList("list_transform", Deferred("array_compact", Deferred("array", std::move(pair))),
               finish.Lambda(1, std::move(body))),
      dd::ConstantExpression::Integer(0));
}

void AddReduction(const Topic& topic) {
  topic.Rewrite("aggregate reduce", {3, 4}, LowerAggregate);
  topic.Internal("reduce_pairs", [](Call& call) {
    call.name = "aggregate";
    call.Require(IsArray(call.type(0)));
    const auto pair =
        LogicalType::STRUCT({{"total", call.type(1)}, {"element", ElementOf(call.type(0))}});
    return call.Map(LogicalType::LIST(pair), [](Cell array, Cells start, Slot out) {
      out.StartList();
      out.Append().StartStruct().Field(0).Copy(start[0]);
      for (const Cell& element : array.elements())
        out.Append().StartStruct().Field(1).Copy(element);
    });
  });
  topic.Internal("reduce_step", [](Call& call) {
    if (const LogicalType total = PartsOf(call.type(0)).at(0); total != call.type(1)) {
      Fail(sqlstate::kTypeMismatch,
           "The lambda of aggregate gives {}, but its starting value is {}", TypeName(call.type(1)),
           TypeName(total));
    }
    return call.Map(call.type(0),
                    [](Cells given, Slot out) { out.StartStruct().Field(0).Copy(given[1]); });
  });
}

}  // namespace

void AddLambdas(const Topic& topic) {
  AddReduction(topic);
  topic.Rewrite("transform", {2},
                [](WrittenCall& call) { return OverElements(call, "list_transform", false, 2); });
  topic.Rewrite("filter", {2},
                [](WrittenCall& call) { return OverElements(call, "list_filter", true, 2); });
  topic.Rewrite("exists forall", {2}, [](WrittenCall& call) {
    return Deferred(call.name == "exists" ? "any_true" : "all_true",
                    OverElements(call, "list_transform", true, 1));
  });
  topic.Rewrite("map_filter transform_keys transform_values", {2}, LowerOverEntries);
  topic.Rewrite("zip_with", {3}, LowerZipWith);
  topic.Internal("lambda_array lambda_condition", [](Call& call) {
    const bool is_array = call.name == "lambda_array";
    if (is_array ? IsArray(call.type(0)) : call.type(0).id() == LogicalTypeId::BOOLEAN)
      return call.Take(0);
    Fail(sqlstate::kTypeMismatch, "{}, not {}",
         is_array ? "This function takes an array" : "This lambda must give a boolean",
         TypeName(call.type(0)));
  });
  topic.Internal("any_true all_true", [](Call& call) {
    return call.Apply([decisive = call.name == "any_true"](Cell results) {
      std::optional<bool> answer = !decisive;
      for (const Cell& result : results.elements()) {
        if (result.is_null()) answer.reset();
        if (!result.is_null() && result.Get<bool>() == decisive) return std::optional(decisive);
      }
      return answer;
    });
  });
}

}  // namespace tarn::spark
