#pragma once

#include "sql/parser/syntax.h"
#include "tarn/datum.h"

// Literals and casts whose meaning in PostgreSQL differs from their meaning in Tarn.
namespace tarn::postgres {

// Adds rules that read '…'::bytea, '{…}'::type[], and ::numeric of a constant or a parameter, as
// PostgreSQL does. Drivers send these forms, and Tarn's own casts would give other bytes for the
// first and would round the last. Also adds current_user and session_user.
void AddLiterals(sql::Grammar& grammar);
// Registers the functions that those rules call, and a cast to BINARY that refuses ambiguous text.
void RegisterLiterals(dd::ExtensionLoader& loader);

// Returns the text of a string literal, or nullopt for any other expression.
std::optional<std::string> TextOf(const dd::ParsedExpression& expr);

// Converts an array in PostgreSQL's text form, '{…}', to an expression for a list.
ParsedExpr ArrayLiteral(const std::string& text, const DataType& element = {});

// Returns the replacement for a cast to `numeric` without a precision, which is a cast to a DECIMAL
// that fits the value. Returns null for any other cast.
ParsedExpr FittedNumeric(dd::CastExpression& cast);

}  // namespace tarn::postgres
