#pragma once

#include "sql/outcome.h"
#include "tarn/prepared.h"

// Decides whether Tarn or DuckDB runs a parsed statement, and runs Tarn's commands.
namespace tarn::sql {

class Command;

// Clears the tables that the previous statement loaded and the warnings that it gave. Dispatch
// calls this, so only code that bypasses Dispatch needs to.
void BeginStatement(ClientContext& context);

// Runs a Tarn command to completion. A query, or another statement that DuckDB is allowed to run,
// is not run here: it is returned in Outcome::rows. Any other statement is refused.
Outcome Dispatch(ClientContext& context, dd::unique_ptr<dd::SQLStatement> statement);

// Returns the command that `statement` wraps, or null if the statement is DuckDB's.
const Command* CommandOf(const dd::SQLStatement& statement);
Effect EffectOf(const dd::SQLStatement& statement);

// These two describe a statement without changing anything. RowsOf returns the query for the
// statement's result, and QueryOf the query that the statement reads from, such as the SELECT of an
// INSERT. Each returns null if there is no such query.
dd::unique_ptr<dd::SQLStatement> RowsOf(ClientContext& context,
                                        dd::unique_ptr<dd::SQLStatement> statement);
dd::unique_ptr<dd::SQLStatement> QueryOf(ClientContext& context,
                                         dd::unique_ptr<dd::SQLStatement> statement);

}  // namespace tarn::sql
