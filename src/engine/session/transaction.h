#pragma once

#include <memory>
#include <optional>

#include "engine/commit/commit.h"
#include "engine/duck/duckdb.h"
#include "format/table/uncommitted_table.h"

namespace tarn::engine {

// The writes between BEGIN and COMMIT, which must go to one table and become one version of it. The
// session's Tables owns the transaction. Destroying it before Commit removes the files that it
// wrote.
class Transaction {
 public:
  Transaction(storage::ObjectStore& store, bool read_only) : read_only_(read_only), files_(store) {}

  // The table with the transaction's changes, or null if nothing has been written.
  const table::Table* written() const { return uncommitted_.get(); }

  // Wraps `table` as an UncommittedTable. Each write to the wrapper puts the resulting table into
  // `slot`, which must last as long as the transaction is used.
  table::TablePtr Track(table::TablePtr table, table::TablePtr& slot);
  // Commits the writes as one version. written() must not be null. `read` is true of the rows of
  // that table that the transaction's queries read, and is added to what its writes read.
  std::optional<table::Version> Commit(ClientContext& context, table::Predicate read,
                                       const RebaseState& rebase_state = {});

 private:
  bool read_only_;
  table::PendingFiles files_;
  const table::TablePtr* slot_ = nullptr;
  std::shared_ptr<const table::UncommittedTable> uncommitted_;
};

}  // namespace tarn::engine
