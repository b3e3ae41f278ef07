#pragma once

#include "sql/resolver/resolved.h"

// Session::Batch opens an implicit transaction around a batch's writes, as PostgreSQL does. The
// user did not ask for the transaction, so it must not change what a statement means. A statement
// that would not see the transaction's writes therefore fails with 25001 before it has done
// anything. The batch then commits, and runs the statement again.
namespace tarn::sql {

// Session state through which the batch and its running statement inform each other.
struct ImplicitTransaction : dd::ClientContextState {
  static ImplicitTransaction& Of(ClientContext& context);

  bool may_commit_first = false;     // True only while a statement runs in an implicit transaction.
  bool creates_table = false;        // The transaction's table is not in any catalog yet.
  bool has_changed_catalog = false;  // Set by a statement that runs outside a transaction.
};

// Fails if the implicit transaction has written `table`. Call it before reading the table's
// committed versions.
void CheckHistoryIsCurrent(ClientContext& context, const table::Table& table);

// Fails if reading `relation` would miss the implicit transaction's writes. That is so if the
// relation is the written table's history, its files, the table under another name, or a system
// view that should list the table.
void CheckRowsAreCurrent(ClientContext& context, const ResolvedRelation& relation);

// Fails if the implicit transaction has created a table. Call it before listing a catalog's tables.
void CheckListingIsCurrent(ClientContext& context);

}  // namespace tarn::sql
