#include "sql/implicit_transaction.h"

#include "base/error.h"
#include "engine/session/tables.h"
#include "io/storage/path.h"

namespace tarn::sql {
namespace {

// The table that an implicit transaction has written, or null.
const table::Table* Uncommitted(ClientContext& context) {
  const engine::Transaction* transaction = engine::TablesOf(context).transaction();
  if (transaction == nullptr || !ImplicitTransaction::Of(context).may_commit_first) return nullptr;
  return transaction->written();
}

[[noreturn]] void FailUncommitted(const table::Table& table) {
  Fail(sqlstate::kInTransaction, "This statement needs the changes to {} to be committed first",
       table.name());
}

}  // namespace

ImplicitTransaction& ImplicitTransaction::Of(ClientContext& context) {
  return duck::Install<ImplicitTransaction>(context);
}

void CheckHistoryIsCurrent(ClientContext& context, const table::Table& table) {
  const table::Table* written = Uncommitted(context);
  if (written != nullptr && written->uuid() == table.uuid()) FailUncommitted(*written);
}

void CheckRowsAreCurrent(ClientContext& context, const ResolvedRelation& relation) {
  const table::Table* written = Uncommitted(context);
  if (written == nullptr || relation.table.get() == written) return;
  if (relation.duckdb_name && !relation.view) CheckListingIsCurrent(context);
  if (relation.table) CheckHistoryIsCurrent(context, *relation.table);
  if (relation.files && storage::Beneath(catalog::ToLocation(relation.files->location),
                                         catalog::ToLocation(written->location()))) {
    FailUncommitted(*written);
  }
}

void CheckListingIsCurrent(ClientContext& context) {
  const table::Table* written = Uncommitted(context);
  if (written != nullptr && ImplicitTransaction::Of(context).creates_table)
    FailUncommitted(*written);
}

}  // namespace tarn::sql
