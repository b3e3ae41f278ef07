#pragma once

#include "sql/outcome.h"

namespace tarn::sql {

// Runs one of our commands to its end. A query, or another statement that DuckDB may run for us,
// comes back as the outcome's rows. Anything else is refused.
Outcome Dispatch(ClientContext& context, dd::unique_ptr<dd::SQLStatement> statement);

}  // namespace tarn::sql
