#pragma once

#include "bridge/duckdb.h"
#include "catalog/catalog.h"

namespace tarn::lake {

// The session's catalog, and the tables that its current statement has loaded. A statement sees
// one version of each table, however often it names it.
class Tables : public dd::ClientContextState {
 public:
  explicit Tables(std::shared_ptr<catalog::Catalog> catalog) : catalog_(std::move(catalog)) {}

  catalog::Catalog& catalog() const { return *catalog_; }

  // `name` is exact. Null if there is no such table.
  table::TablePtr Load(const catalog::TableName& name);

  // A write that depends on what it read cannot be moved onto another writer's commit.
  void NoteRead(const table::Table& table) { read_.insert(table.uuid()); }
  bool WasRead(const table::Table& table) const { return read_.contains(table.uuid()); }

  void BeginStatement();

  // The name of a feed in this statement that lacks its table's early history.
  std::optional<std::string> partial_feed;

 private:
  std::shared_ptr<catalog::Catalog> catalog_;
  std::map<catalog::TableName, table::TablePtr> loaded_;
  std::set<std::string> read_;
};

Tables& TablesOf(ClientContext& context);

}  // namespace tarn::lake
