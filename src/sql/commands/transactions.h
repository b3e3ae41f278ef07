#pragma once

#include "sql/command.h"

namespace tarn::sql {

// Which transaction statement a statement is. kNone stands for every other statement.
enum class TransactionControl : uint8_t { kNone, kBegin, kBeginReadOnly, kCommit, kRollback };

TransactionControl ControlOf(const dd::SQLStatement& statement);

// Builds a BEGIN, COMMIT or ROLLBACK statement, as if it had been parsed.
dd::unique_ptr<dd::SQLStatement> ControlStatement(TransactionControl control);

}  // namespace tarn::sql
