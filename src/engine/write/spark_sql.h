#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/schema/schema.h"

// A table states its constraints and generated columns in Spark SQL. These functions accept only
// the expressions that mean the same in Tarn and in Spark.
namespace tarn::engine {

// Prints a condition on `columns` as Spark SQL. Fails with kUnsupported, naming the part, if the
// engines might evaluate some part of `expr` differently.
std::string ToSparkCondition(const dd::ParsedExpression& expr,
                             std::span<const table::Field> columns);

// Parses a Spark SQL expression of any type. Fails with kUnsupported as ToSparkCondition does.
ParsedExpr ParseSparkSql(ClientContext& context, const std::string& sql,
                         std::span<const table::Field> columns);

}  // namespace tarn::engine
