#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/schema/schema.h"

// A table states its constraints and generated columns in Spark SQL.
namespace tarn::engine {

// Prints a condition in Tarn's dialect as Spark SQL. Fails with kUnsupported, naming the part, if
// the engines might evaluate some part of `expr` differently.
std::string ToSparkCondition(const dd::ParsedExpression& expr,
                             std::span<const table::Field> columns);

// Parses an expression in the Spark dialect. Fails unless its value depends on its row alone.
ParsedExpr ParseSparkSql(ClientContext& context, const std::string& sql);

}  // namespace tarn::engine
