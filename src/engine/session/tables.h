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
#include "engine/session/cuts.h"
#include "engine/session/transaction.h"
#include "format/table/table.h"

namespace tarn::engine {

// The read set of a statement or a transaction: the predicates by which it has read each table. If
// another writer commits first without touching the matching rows, the work need not be done again.
// Thread-safe.
class Reads {
 public:
  void Add(const table::Table& table, table::Predicate rows);
  // True of every row of `table` that has been read.
  table::Predicate Of(const table::Table& table) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::vector<table::Predicate>> by_uuid_;
};

// The catalogs, tables and views that a session's current statement, or its open transaction, has
// loaded. The statement sees one version of each table and view, however often it names them. The
// session's ClientContext owns this object. Not thread-safe.
class Tables : public dd::ClientContextState {
 public:
  Tables(std::shared_ptr<catalog::Catalogs> catalogs, ClientContext& context,
         duck::Environment& environment)
      : registry_(std::move(catalogs)), context_(context), environment_(environment) {}

  catalog::Catalogs& registry() const { return *registry_; }
  // The registry's catalogs, listed once for the statement or transaction.
  const std::vector<std::shared_ptr<catalog::Catalog>>& catalogs();
  // Ignores the case of `name`. Null if there is no such catalog.
  catalog::Catalog* FindCatalog(std::string_view name);
  // As Catalog::FindNamespace and Catalog::Find, but what the statement has found stays found.
  std::optional<std::string> FindNamespace(catalog::Catalog& catalog, const std::string& ns);
  std::optional<catalog::Entry> Find(catalog::Catalog& catalog, const catalog::TableName& name);

  // The Load methods need exact names, and return null if there is no such table or view.
  table::TablePtr Load(catalog::Catalog& catalog, const catalog::TableName& name);
  table::TablePtr Load(const catalog::TablePath& path);
  std::shared_ptr<const table::View> LoadView(catalog::Catalog& catalog,
                                              const catalog::TableName& name);
  // Returns a table that Load gave as a query should see it: a replica's table is at a cut.
  table::TablePtr ForQuery(catalog::Catalog& catalog, const catalog::TableName& name,
                           table::TablePtr table) {
    return cuts_.Pin(catalog, name, std::move(table), environment_.warnings);
  }
  Cuts& cuts() { return cuts_; }
  // Stage returns an empty table that its first commit creates.
  table::TablePtr Stage(catalog::Catalog& catalog, const catalog::TableName& name,
                        const table::NewTable& definition);
  table::TablePtr Stage(const catalog::TablePath& path, const table::NewTable& definition);

  // Makes the session find `table` under `name` in all later statements, whatever the catalog has.
  void OverrideTable(catalog::Catalog& catalog, const catalog::TableName& name,
                     table::TablePtr table);

  // Makes FindNamespace find `ns` in all later statements, even if the catalog lacks it.
  void AssumeNamespace(const catalog::Catalog& catalog, const std::string& ns) {
    assumed_.emplace_back(catalog.name(), ns);
  }

  const std::shared_ptr<Reads>& reads() const { return reads_; }

  // Forgets what has been loaded and read, unless a transaction is open.
  void BeginStatement();
  int64_t statement_started_ms() const { return statement_started_ms_; }
  void BeginTransaction(bool read_only);
  // Null if no transaction is open.
  const Transaction* transaction() const { return transaction_.get(); }
  // Hands over the open transaction, which rolls back if it is destroyed uncommitted. The
  // transaction must not outlast the statement.
  std::unique_ptr<Transaction> EndTransaction() { return std::move(transaction_); }

  // The name of a table whose feed, in this statement, lacks the table's early history.
  std::optional<std::string> partial_feed;

 private:
  using Key = std::pair<const catalog::Catalog*, catalog::TableName>;

  // Returns `table` itself outside a transaction, and otherwise calls Transaction::Track.
  table::TablePtr Track(table::TablePtr table, table::TablePtr& slot);

  catalog::LoadContext ForLoading() const;

  std::shared_ptr<catalog::Catalogs> registry_;
  ClientContext& context_;
  duck::Environment& environment_;
  std::vector<std::shared_ptr<catalog::Catalog>> catalogs_;
  std::map<Key, catalog::Entry> found_;
  std::map<Key, table::TablePtr> tables_;
  std::map<Key, table::TablePtr> overrides_;
  std::vector<std::pair<std::string, std::string>> assumed_;  // Catalogs and their namespaces.
  std::map<catalog::TablePath, table::TablePtr> by_path_;
  std::map<Key, std::shared_ptr<const table::View>> views_;
  // Keeps staged tables alive. A table's storage credentials may last only as long as the table,
  // and a failed write needs them to clean up.
  std::vector<table::TablePtr> staged_;
  Cuts cuts_;
  int64_t statement_started_ms_ = 0;
  std::shared_ptr<Reads> reads_ = std::make_shared<Reads>();
  std::unique_ptr<Transaction> transaction_;
};

Tables& TablesOf(ClientContext& context);

}  // namespace tarn::engine
