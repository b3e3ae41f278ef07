#pragma once

#include "sql/command.h"

namespace tarn::sql {

enum class TransactionControl : uint8_t { kNone, kBegin, kBeginReadOnly, kCommit, kRollback };

TransactionControl ControlOf(const dd::SQLStatement& statement);

// BEGIN, COMMIT or ROLLBACK, as if it had been parsed.
dd::unique_ptr<dd::SQLStatement> ControlStatement(TransactionControl control);

}  // namespace tarn::sql
