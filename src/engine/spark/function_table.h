#pragma once

#include "engine/duck/query/query.h"
#include "engine/spark/call.h"

// The table of Spark's functions and operators. The dialect refuses any function that is not here,
// and tests/interop/test_spark_dialect.py compares each one that is with Spark.
//
// A call is translated in two steps. The parser has no types, and *lowers* the call to a tree of
// DuckDB's. Usually that is Deferred(name, arguments). DuckDB's binder then binds the arguments,
// and hands them to the function's *binder*.
namespace tarn::spark {

// The one function that DuckDB knows. Its first argument names the binder.
constexpr const char* kDispatcher = "tarn_spark";

ParsedExpr Deferred(const std::string& name, duck::ParsedExprs arguments);
template <typename... Exprs>
ParsedExpr Deferred(const std::string& name, ParsedExpr first, Exprs... rest) {
  return Deferred(name, duck::ListOf(std::move(first), std::move(rest)...));
}
// The name that was given to Deferred, or an empty string for any other expression.
std::string DeferredName(const dd::ParsedExpression& expr);

// The name that Spark gives the expression as a column or a field, if it is aliased or is a
// reference to a column or a field.
std::optional<std::string> ColumnNameOf(const dd::ParsedExpression& expr);

// Calls `visit` on `expr` and on the expressions within it, outside subqueries, for as long as
// `visit` returns true.
void VisitParsed(ParsedExpr& expr, const std::function<bool(ParsedExpr&)>& visit);

// Whether a part of a lowered call is one of DuckDB's aggregates.
bool IsAggregateCall(const dd::ParsedExpression& expr);

// Whether evaluating the expression twice could give two values.
bool IsRandom(ParsedExpr& expr);
// A copy, for a function that needs its argument twice. Refuses an argument that is random.
ParsedExpr SecondUse(ParsedExpr& expr);

// A call as it was written. A lambda among the arguments is a dd::LambdaExpression.
struct WrittenCall {
  std::string name;  // In lower case.
  duck::ParsedExprs arguments;
  bool is_distinct = false;
  std::optional<bool> ignores_nulls;
  ParsedExpr filter;
  dd::vector<dd::OrderByNode> within_group;
  dd::unique_ptr<dd::WindowExpression> window;  // Has no function or arguments yet.
};

struct Function {
  enum Kind : uint8_t { kScalar, kAggregate, kWindow, kGenerator, kInternal };
  // The least and the most arguments.
  struct Arity {
    size_t min;
    size_t max = min;
  };
  static constexpr size_t kAny = SIZE_MAX;

  std::string topic;
  Kind kind;
  Arity arity;
  std::function<BoundExpr(Call&)> bind;
  std::function<ParsedExpr(WrittenCall&)> lower;  // Unset if the call is only deferred.
};

const std::map<std::string, Function>& Functions();

// Lowers a call, or fails if the dialect lacks the function or the call has the wrong form.
ParsedExpr LowerCall(WrittenCall call);

// Adds the functions of one topic to the table. `names` holds a function's names, between spaces.
class Topic {
 public:
  using Binder = std::function<BoundExpr(Call&)>;
  using Lowering = std::function<ParsedExpr(WrittenCall&)>;

  Topic(std::map<std::string, Function>& table, std::string name, Function::Kind kind)
      : table_(table), name_(std::move(name)), kind_(kind) {}

  void Add(std::string_view names, Function::Arity arity, const Binder& bind,
           const Lowering& lower = nullptr) const;
  // Adds a function that is lowered to others.
  void Rewrite(std::string_view names, Function::Arity arity, const Lowering& lower) const {
    Add(names, arity, nullptr, lower);
  }
  // Adds an operator, or a step of a lowered function. Users cannot call these by name.
  void Internal(std::string_view names, const Binder& bind) const;

  // Adds a function whose C++ signature gives its SQL signature, as for Call::Apply. `defaults` are
  // the values of the last arguments, which may be left out.
  template <typename Body>
  void Simple(std::string_view names, Body body, const std::vector<Value>& defaults = {}) const {
    constexpr size_t kCount = std::tuple_size_v<typename Signature<Body>::Parameters>;
    AddWithDefaults(names, kCount, defaults, [body](Call& call) { return call.Apply(body); });
  }

 private:
  void AddWithDefaults(std::string_view names, size_t count, const std::vector<Value>& defaults,
                       const Binder& bind) const;

  std::map<std::string, Function>& table_;
  std::string name_;
  Function::Kind kind_;
};

// Each of these is in the file of functions/ that has its name.
void AddOperators(const Topic& topic);
void AddArithmetic(const Topic& topic);
void AddConditionals(const Topic& topic);
void AddMathematics(const Topic& topic);
void AddStrings(const Topic& topic);
void AddEncodings(const Topic& topic);
void AddPatterns(const Topic& topic);
void AddDates(const Topic& topic);
void AddTimestamps(const Topic& topic);
void AddArrays(const Topic& topic);
void AddMaps(const Topic& topic);
void AddLambdas(const Topic& topic);
void AddJson(const Topic& topic);
void AddVariants(const Topic& topic);
void AddHashes(const Topic& topic);
void AddGenerators(const Topic& topic);
void AddAggregates(const Topic& topic);
void AddWindows(const Topic& topic);

}  // namespace tarn::spark
