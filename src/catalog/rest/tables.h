#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "catalog/rest/client.h"
#include "format/iceberg/iceberg.h"

namespace tarn::catalog::rest {

constexpr const char* kTables = "/namespaces/{namespace}/tables";
constexpr const char* kTable = "/namespaces/{namespace}/tables/{table}";

// The metadata in a reply about a table or a view.
iceberg::Stored StoredOf(Json reply);

// The request that drops a table. Servers differ in whether they purge its files unless told.
Call DropCall(const TableName& name, bool purges);

// Loads, stages and commits to a REST catalog's tables, and takes in the storage keys that come
// with them. Thread-safe.
class Tables : public std::enable_shared_from_this<Tables> {
 public:
  Tables(std::string catalog, std::shared_ptr<Client> client, table::Io io)
      : catalog_(std::move(catalog)), client_(std::move(client)), io_(std::move(io)) {}

  // `shown` is its name in messages. Null if there is no such table.
  table::TablePtr Load(const TableName& name, const std::string& shown);
  table::TablePtr Stage(const TableName& name, const std::string& shown,
                        const table::NewTable& definition);

  // The folders in which the server has so far said that tables lie.
  std::set<std::string> locations();

 private:
  class Service;

  // Sends a call that loads or stages a table. Nothing after a 404. `service` is that of the loaded
  // table, and null if the table is no longer in use.
  std::optional<Json> Open(const Call& call, const std::shared_ptr<Service>& service);
  void TakeKeys(const Call& call, const Json& reply, const std::shared_ptr<Service>& service);
  void RenewStaged(const Call& call, Json reply, const std::shared_ptr<Service>& service);
  void Note(const std::string& location);

  const std::string catalog_;
  const std::shared_ptr<Client> client_;
  const table::Io io_;
  std::mutex mutex_;
  std::set<std::string> locations_;
};

}  // namespace tarn::catalog::rest
