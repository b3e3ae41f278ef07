#pragma once

#include "bridge/duckdb.h"
#include "catalog/catalog.h"

namespace tarn::lake {

// Which rows of each table a statement has looked for. If another writer commits first and leaves
// those alone, the statement need not run again. Thread-safe.
class Reads {
 public:
  void Add(const table::Table& table, table::Predicate rows);
  table::Predicate Of(const table::Table& table) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::vector<table::Predicate>> by_uuid_;
};

// The session's catalog, and the tables that its current statement has loaded. A statement sees
// one version of each table, however often it names it.
class Tables : public dd::ClientContextState {
 public:
  explicit Tables(std::shared_ptr<catalog::Catalog> catalog) : catalog_(std::move(catalog)) {}

  catalog::Catalog& catalog() const { return *catalog_; }
  const std::shared_ptr<Reads>& reads() const { return reads_; }

  // `name` is exact. Null if there is no such table.
  table::TablePtr Load(const catalog::TableName& name);

  // As catalog::OpenPathTable.
  table::TablePtr LoadPath(ClientContext& context, const std::string& format,
                           const std::string& path,
                           const std::map<std::string, std::string>& relocations = {});

  void BeginStatement();

  // The name of a feed in this statement that lacks its table's early history.
  std::optional<std::string> partial_feed;

 private:
  std::shared_ptr<catalog::Catalog> catalog_;
  std::map<catalog::TableName, table::TablePtr> loaded_;
  std::map<std::tuple<std::string, std::string, std::map<std::string, std::string>>,
           table::TablePtr>
      by_path_;
  std::shared_ptr<Reads> reads_ = std::make_shared<Reads>();
};

Tables& TablesOf(ClientContext& context);

}  // namespace tarn::lake
