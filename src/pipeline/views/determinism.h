#pragma once

#include "engine/duck/duckdb.h"

// Tells which of a query's expressions give the same result each time that they meet the same rows.
namespace tarn::pipeline {

// Returns the name of a function in `expr` that depends on chance, the clock or the session.
std::optional<std::string> FindUnstableFunction(const dd::Expression& expr);

// Whether the result of an aggregate or a window function may depend on the order in which the
// engine meets the rows, as with `first`, a sum of floats, or `row_number` over ties.
bool DependsOnRowOrder(const dd::Expression& call);

// The session's values of the settings that can change a query's result, by name.
std::map<std::string, std::string> ResultSettings(ClientContext& context);

}  // namespace tarn::pipeline
