#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "catalog/rest/client.h"
#include "format/iceberg/iceberg.h"

namespace tarn::catalog::rest {

constexpr const char* kTables = "/namespaces/{namespace}/tables";
constexpr const char* kTable = "/namespaces/{namespace}/tables/{table}";

// Extracts the metadata and its location from a reply about a table or a view.
iceberg::MetadataFile StoredOf(Json reply);

// The request that drops a table. It always says whether to purge the files, because servers'
// defaults differ.
Call DropCall(const TableName& name, bool purges);

// Loads, stages and commits to a REST catalog's tables, and adds the storage credentials that the
// server vends with them to the keyring. Must be owned by a shared_ptr, which each loaded table
// shares. Thread-safe.
class RestTables : public std::enable_shared_from_this<RestTables> {
 public:
  RestTables(std::string catalog, std::shared_ptr<RestClient> client, table::Io io)
      : catalog_(std::move(catalog)), client_(std::move(client)), io_(std::move(io)) {}

  // `display_name` is the table's name in messages. Load returns null if there is no such table.
  table::TablePtr Load(const TableName& name, const std::string& display_name);
  table::TablePtr Stage(const TableName& name, const std::string& display_name,
                        const table::NewTable& definition);

  // The table locations that the server has reported so far.
  std::set<std::string> locations();

 private:
  class TableClient;

  // Sends a call that loads or stages a table, and stores the reply's credentials. Returns nothing
  // for a 404. `service` belongs to the loaded table, and is null if the table is no longer in use.
  std::optional<Json> Open(const Call& call, const std::shared_ptr<TableClient>& service);
  // Adds the reply's credentials to the keyring for each of the table's folders, with a callback
  // that renews them.
  void AddCredentials(const Call& call, const Json& reply,
                      const std::shared_ptr<TableClient>& service);
  void RenewStaged(const Call& call, Json reply, const std::shared_ptr<TableClient>& service);
  void RecordLocation(const std::string& location);

  const std::string catalog_;
  const std::shared_ptr<RestClient> client_;
  const table::Io io_;
  std::mutex mutex_;
  std::set<std::string> locations_;
};

}  // namespace tarn::catalog::rest
