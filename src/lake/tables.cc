#include "lake/tables.h"

#include "bridge/environment.h"

namespace tarn::lake {

table::TablePtr Tables::Load(const catalog::TableName& name) {
  table::TablePtr& table = loaded_[name];
  if (!table) table = catalog_->LoadTable(name);
  return table;
}

void Tables::BeginStatement() {
  loaded_.clear();
  read_.clear();
  partial_feed.reset();
}

Tables& TablesOf(ClientContext& context) { return bridge::SessionState<Tables>(context); }

}  // namespace tarn::lake
