#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/schema/schema.h"

// The expressions that mean the same here and in Spark, in whose SQL a table states its rules.
namespace tarn::engine {

// Fails with kUnsupported, naming the part, unless `expr` is such a condition on `columns`.
std::string ToSparkCondition(const dd::ParsedExpression& expr,
                             std::span<const table::Field> columns);

// Likewise, for an expression of any type.
ParsedExpr ParseSparkSql(ClientContext& context, const std::string& sql,
                         std::span<const table::Field> columns);

}  // namespace tarn::engine
