#pragma once

#include <string>

#include "engine/spark/dialect.h"
#include "sql/resolver/resolved.h"

// Defining views, and binding their queries.
namespace tarn::sql {

// Parses a view's text with Tarn's base grammar. Fails unless the text is exactly one query.
QueryNodePtr ParseViewQuery(ClientContext& context, const table::View::Query& query);
// Parses the stored text of a materialized view. Returns null unless it is one statement.
dd::unique_ptr<dd::SQLStatement> ParseStoredStatement(ClientContext& context,
                                                      const std::string& sql,
                                                      spark::Dialect dialect);

// The dialect in which a view's query is read. That is Tarn's for any engine's view but Spark's.
spark::Dialect DialectOf(const table::View::Query& query);

// Returns the field that records a view's column. A type that tables cannot store is recorded as a
// string. Only other engines rely on the recorded types.
table::Field ViewColumn(const std::string& name, const LogicalType& type);

// Sets the query of `view` to `query`, which was parsed from `sql`, and its columns to the query's.
// The view records the session's current namespace, in which the query's names are then resolved.
void DefineView(ClientContext& context, const ResolvedView& target, const dd::QueryNode& query,
                const std::string& sql, table::View& view);

// Returns a table reference that reads a stored view.
TableRefPtr ViewRef(ClientContext& context, const ResolvedView& target, const std::string& alias);

// Registers the table function that ViewRef calls.
void RegisterViews(dd::ExtensionLoader& loader);

}  // namespace tarn::sql
