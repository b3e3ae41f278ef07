#include "lake/tables.h"

#include "bridge/environment.h"
#include "catalog/path_tables.h"

namespace tarn::lake {

void Reads::Add(const table::Table& table, table::Predicate rows) {
  const std::scoped_lock lock(mutex_);
  by_uuid_[table.uuid()].push_back(std::move(rows));
}

table::Predicate Reads::Of(const table::Table& table) const {
  const std::scoped_lock lock(mutex_);
  table::Predicate any = table::Predicate::False();
  if (const auto found = by_uuid_.find(table.uuid()); found != by_uuid_.end())
    any.children = found->second;
  return any;
}

table::TablePtr Tables::Load(const catalog::TableName& name) {
  table::TablePtr& table = loaded_[name];
  if (!table) table = catalog_->LoadTable(name);
  return table;
}

table::TablePtr Tables::LoadPath(ClientContext& context, const std::string& format,
                                 const std::string& path,
                                 const std::map<std::string, std::string>& relocations) {
  bridge::Environment& environment = bridge::EnvironmentOf(context);
  table::TablePtr& table = by_path_[{format, path, relocations}];
  if (!table)
    table = catalog::OpenPathTable(environment.io, format, path, relocations, environment.warnings);
  return table;
}

void Tables::BeginStatement() {
  by_path_.clear();
  loaded_.clear();
  reads_ = std::make_shared<Reads>();
  partial_feed.reset();
}

Tables& TablesOf(ClientContext& context) { return bridge::SessionState<Tables>(context); }

}  // namespace tarn::lake
