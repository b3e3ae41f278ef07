#pragma once

#include "sql/resolver/resolved.h"

// An implicit transaction is one that the user did not ask for, so it must not change what a
// statement means. A statement that would miss the transaction's writes fails with 25001, before it
// has done anything. The transaction's owner then commits, and runs the statement again.
namespace tarn::sql {

// What the owner and the running statement tell each other.
struct ImplicitTransaction : dd::ClientContextState {
  static ImplicitTransaction& Of(ClientContext& context);

  bool may_commit_first = false;     // false in an explicit transaction, and in none
  bool creates_table = false;        // the table that it writes is in no catalog yet
  bool has_changed_catalog = false;  // set by a statement that runs outside a transaction
};

// For a statement that reads a table's committed versions.
void CheckHistoryIsCurrent(ClientContext& context, const table::Table& table);

// For a relation that may be the written table's history, its files, that table under another
// name, or a system view that would list it.
void CheckRowsAreCurrent(ClientContext& context, const ResolvedRelation& relation);

// For a statement that lists a catalog's tables.
void CheckListingIsCurrent(ClientContext& context);

}  // namespace tarn::sql
