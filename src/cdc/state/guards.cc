#include "cdc/state/guards.h"

#include "base/error.h"
#include "cdc/state/state.h"

namespace tarn::cdc {

void CheckMayUpdate(storage::ObjectStore& store, const table::Table& table) {
  if (table.branch() != table::kMainBranch ||
      LoadState(store, table).value_or(State()).history_ids.empty())
    return;
  Fail(sqlstate::kUnsupported,
       "AUTO CDC keeps the history in {}, and would undo an update. Apply an event instead, or "
       "DELETE the rows.",
       table.name());
}

void CheckKeysRemain(storage::ObjectStore& store, const table::Table& table,
                     const table::Schema& schema) {
  State state = LoadState(store, table).value_or(State());
  state.key_ids.insert(state.key_ids.end(), state.history_ids.begin(), state.history_ids.end());
  for (const int id : state.key_ids) {
    const table::Field* key = table::FindById(table.schema().fields, id);
    if (key == nullptr || table::FindById(schema.fields, id) != nullptr) continue;
    Fail(sqlstate::kBadStatement, "'{}' cannot be dropped: AUTO CDC identifies rows of {} by it",
         key->name, table.name());
  }
}

}  // namespace tarn::cdc
