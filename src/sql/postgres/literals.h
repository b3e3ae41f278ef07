#pragma once

#include "sql/parser/syntax.h"
#include "tarn/datum.h"

namespace tarn::postgres {

// Reads '…'::bytea, '{…}'::type[] and a constant's or a parameter's ::numeric as PostgreSQL does.
// Drivers write them, and our own casts would take the first for other bytes and round the last. It
// also adds current_user and session_user.
void AddLiterals(sql::Grammar& grammar);
void RegisterLiterals(dd::ExtensionLoader& loader);

// Nothing unless it is a string literal.
std::optional<std::string> TextOf(const dd::ParsedExpression& expr);

// A list of the strings in '{…}'.
ParsedExpr ArrayLiteral(const std::string& text, const DataType& element = {});

// What takes the place of a cast to `numeric` without a precision: a cast to a DECIMAL that fits
// the value. Null for any other cast.
ParsedExpr FittedNumeric(dd::CastExpression& cast);

}  // namespace tarn::postgres
