#pragma once

#include "engine/duck/duckdb.h"

// Tells which of a query's expressions give the same result each time that they meet the same rows.
namespace tarn::pipeline {

// Sees each function that a binder looks up, including those in macros, lambdas and stored views.
// The bound plan would not do, since the binder replaces some calls by their values.
class FunctionWatch {
 public:
  // With `outlives_session`, binding fails on a temporary macro or type, or on a variable.
  FunctionWatch(dd::Binder& binder, bool outlives_session);

  // The first function so far that depends on chance, the clock or the session. Empty if none does.
  const std::string& unstable() const { return *unstable_; }

 private:
  std::shared_ptr<std::string> unstable_ = std::make_shared<std::string>();
};

// Whether `expr` computes a TIME WITH TIME ZONE, which takes the offset that its zone has today.
bool MakesZonedTime(const dd::Expression& expr);

// How the result of an aggregate or a window function can depend on the order in which the engine
// meets the rows.
enum class OrderDependence : uint8_t {
  kNone,
  kRounding,  // As with a sum of floats.
  kChoice,    // As with `first`, `list`, or `row_number` over ties.
};
OrderDependence OrderDependenceOf(const dd::Expression& call);

// The session's values of the settings that can change a query's result, by name.
std::map<std::string, std::string> ResultSettings(ClientContext& context);

}  // namespace tarn::pipeline
