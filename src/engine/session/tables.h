#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalogs.h"
#include "catalog/path_tables.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/environment.h"
#include "engine/session/transaction.h"
#include "format/table/table.h"

namespace tarn::engine {

// Which rows of each table have been looked for. If another writer commits first and leaves those
// alone, the work need not be done again. Thread-safe.
class Reads {
 public:
  void Add(const table::Table& table, table::Predicate rows);
  table::Predicate Of(const table::Table& table) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::vector<table::Predicate>> by_uuid_;
};

// What the session's statement, or its open transaction, has found in the catalogs. It sees one
// version of each table and view, however often it names them.
class Tables : public dd::ClientContextState {
 public:
  Tables(std::shared_ptr<catalog::Catalogs> catalogs, ClientContext& context,
         duck::Environment& environment)
      : registry_(std::move(catalogs)), context_(context), environment_(environment) {}

  catalog::Catalogs& registry() const { return *registry_; }
  const std::vector<std::shared_ptr<catalog::Catalog>>& catalogs();
  // In any case. Null if there is none.
  catalog::Catalog* FindCatalog(std::string_view name);
  // As the catalog's own.
  std::optional<std::string> FindNamespace(catalog::Catalog& catalog, const std::string& ns);
  std::optional<catalog::Entry> Find(catalog::Catalog& catalog, const catalog::TableName& name);

  // Names are exact. Null if there is none.
  table::TablePtr Load(catalog::Catalog& catalog, const catalog::TableName& name);
  table::TablePtr Load(const catalog::TablePath& path);
  std::shared_ptr<const table::View> LoadView(catalog::Catalog& catalog,
                                              const catalog::TableName& name);
  // An empty table that its first commit creates.
  table::TablePtr Stage(catalog::Catalog& catalog, const catalog::TableName& name,
                        const table::NewTable& definition);
  table::TablePtr Stage(const catalog::TablePath& path, const table::NewTable& definition);

  // From now on the session finds `table` under that name, whatever the catalog has.
  void StandIn(catalog::Catalog& catalog, const catalog::TableName& name, table::TablePtr table);

  const std::shared_ptr<Reads>& reads() const { return reads_; }

  // Forgets what has been found, unless a transaction is open.
  void BeginStatement();
  int64_t statement_started_ms() const { return statement_started_ms_; }
  void BeginTransaction(bool read_only);
  // Null if none is open.
  const Transaction* transaction() const { return transaction_.get(); }
  // Destroying it rolls it back. It must not outlast the statement.
  std::unique_ptr<Transaction> EndTransaction() { return std::move(transaction_); }

  // The name of a feed in this statement that lacks its table's early history.
  std::optional<std::string> partial_feed;

 private:
  using Key = std::pair<const catalog::Catalog*, catalog::TableName>;

  // `table`, or in a transaction a draft of it whose successors go into `slot`.
  table::TablePtr Track(table::TablePtr table, table::TablePtr& slot);

  catalog::LoadContext ForLoading() const;

  std::shared_ptr<catalog::Catalogs> registry_;
  ClientContext& context_;
  duck::Environment& environment_;
  std::vector<std::shared_ptr<catalog::Catalog>> catalogs_;
  std::map<Key, catalog::Entry> found_;
  std::map<Key, table::TablePtr> tables_;
  std::map<Key, table::TablePtr> stand_ins_;
  std::map<catalog::TablePath, table::TablePtr> by_path_;
  std::map<Key, std::shared_ptr<const table::View>> views_;
  // A table's storage keys may last only while it does, and a failed write needs them to clean up.
  std::vector<table::TablePtr> staged_;
  int64_t statement_started_ms_ = 0;
  std::shared_ptr<Reads> reads_ = std::make_shared<Reads>();
  std::unique_ptr<Transaction> transaction_;
};

Tables& TablesOf(ClientContext& context);

}  // namespace tarn::engine
