#pragma once

#include "base/error.h"
#include "engine/spark/kernel.h"
#include "engine/spark/values/conversion.h"

namespace tarn::spark {

using BoundExprs = dd::vector<BoundExpr>;

template <typename... Exprs>
BoundExprs BoundList(Exprs... exprs) {
  BoundExprs list;
  (list.push_back(std::move(exprs)), ...);
  return list;
}

BoundExpr BoundConstant(const Value& value);

// Casts as Spark does, or fails if Spark has no such cast or Tarn does not support it.
BoundExpr Cast(ClientContext& context, BoundExpr value, const LogicalType& type,
               Converter::OnFailure on_failure = Converter::kFail);

// A call of a Spark function whose arguments are bound. The function's binder converts the
// arguments, and then makes the call into an expression, which uses the arguments up.
class Call {
 public:
  Call(ClientContext& context, std::string name, BoundExprs arguments)
      : context(context), name(std::move(name)), arguments(std::move(arguments)) {}

  size_t size() const { return arguments.size(); }
  const LogicalType& type(size_t position) const { return arguments[position]->GetReturnType(); }
  Zone zone() const { return Zone::OfSession(context); }

  // Fails with a message that names the function and its arguments' types.
  [[noreturn]] void Refuse() const;
  void Require(bool holds) const {
    if (!holds) Refuse();
  }

  // Converts an argument as Spark would for a parameter of type `to`, or refuses the call.
  void Expect(size_t position, const LogicalType& to);
  // Leaves a number as it is, and makes a string or a null a double.
  void ExpectNumber(size_t position);
  // Converts an argument as CAST would.
  void CastTo(size_t position, const LogicalType& to);
  // The type in which two types meet. Refuses the call if there is none.
  LogicalType Wider(const LogicalType& left, const LogicalType& right,
                    bool promotes_strings = true) const;
  // Converts every `step`th argument from `first` on to their common type, and returns that type.
  LogicalType Unify(size_t first = 0, size_t step = 1, bool promotes_strings = true);
  // Adds a constant argument, if the call has exactly `position` arguments.
  void Default(size_t position, const Value& value);

  // The argument's value, if it depends on no row.
  std::optional<Value> FindConstant(size_t position) const;
  // Converts the argument to `to`, and fails unless it is a constant other than null.
  Value Constant(size_t position, const LogicalType& to);
  std::string ConstantText(size_t position) {
    return dd::StringValue::Get(Constant(position, LogicalType::VARCHAR));
  }

  // Runs `body` on each row, as kernel.h describes. Map takes the arguments as they are.
  template <typename Body>
  BoundExpr Map(LogicalType result, Body body) {
    return CallKernel(name, result, std::move(arguments), KernelOf(std::move(body)));
  }
  // Like Map, but first converts each argument to its parameter's type. The result's type may be
  // left out if the C++ type tells it.
  template <typename Body>
  BoundExpr Apply(Body body, LogicalType result = SqlType<typename Signature<Body>::Result>()) {
    ExpectAll(TypesOf(static_cast<Signature<Body>::Parameters*>(nullptr)));
    return Map(std::move(result), std::move(body));
  }

  // Passes the arguments to one of DuckDB's functions, or to another of Spark's.
  BoundExpr BuiltIn(const std::string& function);
  BoundExpr As(const std::string& function);
  BoundExpr Take(size_t position) { return std::move(arguments[position]); }

  ClientContext& context;
  std::string name;
  BoundExprs arguments;

 private:
  template <typename... Ps>
  static Types TypesOf(const std::tuple<Ps...>*) {
    return {SqlType<Ps>()...};
  }
  void ExpectAll(const Types& types);
};

// Binds one of Spark's functions to `arguments`.
template <typename... Exprs>
BoundExpr Invoke(ClientContext& context, const std::string& function, Exprs... arguments) {
  return Call(context, function, BoundList(std::move(arguments)...)).As(function);
}

// Wraps a constant, so that the rules for literals do not apply to it. The optimiser unwraps it.
BoundExpr NotALiteral(BoundExpr value);

// A value that DuckDB sorts and compares as Spark does `value`. They differ in where the nulls
// within an array or a struct go.
BoundExpr Sortable(BoundExpr value);

// Caches what was last made from a text, such as a compiled pattern, since the text is usually a
// constant. The pattern is compiled once for the statement if the argument is a constant.
template <typename Compiled>
class LastCompiled {
 public:
  LastCompiled(Call& call, size_t position, std::function<Compiled(Text)> compile)
      : compile_(std::move(compile)) {
    call.Expect(position, LogicalType::VARCHAR);
    if (const auto constant = call.FindConstant(position); constant && !constant->IsNull())
      (*this)(dd::StringValue::Get(*constant));
  }

  Compiled& operator()(Text text) {
    if (!compiled_ || text != text_) {
      compiled_.emplace(compile_(text));
      text_ = text;
    }
    return *compiled_;
  }

 private:
  std::function<Compiled(Text)> compile_;
  std::string text_;
  std::optional<Compiled> compiled_;
};

}  // namespace tarn::spark
