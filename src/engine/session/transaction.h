#pragma once

#include <memory>
#include <optional>

#include "engine/duck/duckdb.h"
#include "format/table/uncommitted_table.h"

namespace tarn::engine {

// The writes between BEGIN and COMMIT, which go to one table and become one version of it.
class Transaction {
 public:
  Transaction(storage::ObjectStore& store, bool read_only) : read_only_(read_only), files_(store) {}

  // Null if nothing has been written.
  const table::Table* written() const { return uncommitted_.get(); }

  // A draft of `table`. Each write to it puts the next draft into `slot`.
  table::TablePtr Track(table::TablePtr table, table::TablePtr& slot);
  // Something has been written. `read` is true of the rows of that table that its queries read,
  // which join those that its changes read.
  std::optional<table::Version> Commit(ClientContext& context, table::Predicate read);

 private:
  bool read_only_;
  table::PendingFiles files_;
  const table::TablePtr* slot_ = nullptr;
  std::shared_ptr<const table::UncommittedTable> uncommitted_;
};

}  // namespace tarn::engine
