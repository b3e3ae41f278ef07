#pragma once

#include "sql/outcome.h"
#include "tarn/prepared.h"

namespace tarn::sql {

class Command;

// Forgets what the last statement found and said. Dispatch does it itself.
void BeginStatement(ClientContext& context);

// Runs one of our commands to its end. A query, or another statement that DuckDB may run for us,
// comes back as the outcome's rows. Anything else is refused.
Outcome Dispatch(ClientContext& context, dd::unique_ptr<dd::SQLStatement> statement);

// Null for one of DuckDB's statements.
const Command* CommandOf(const dd::SQLStatement& statement);
Effect EffectOf(const dd::SQLStatement& statement);

// What would give the statement's rows, and the query that it would read from. Either may be null.
// Neither changes anything.
dd::unique_ptr<dd::SQLStatement> RowsOf(ClientContext& context,
                                        dd::unique_ptr<dd::SQLStatement> statement);
dd::unique_ptr<dd::SQLStatement> QueryOf(ClientContext& context,
                                         dd::unique_ptr<dd::SQLStatement> statement);

// Runs `body` again, after a wait, each time that it loses a commit to another writer. The conflict
// is thrown after `most_attempts`, or once `is_stopped` says so, which also cuts a wait short.
void RetryOnConflict(int most_attempts, const std::function<bool()>& is_stopped,
                     const std::function<void()>& body);

}  // namespace tarn::sql
