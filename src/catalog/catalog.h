#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "table/table.h"

namespace tarn::catalog {

// A namespace is spelled as its dotted path, so no part of one holds a dot.
struct TableName {
  std::string space;
  std::string name;

  auto operator<=>(const TableName&) const = default;
};

constexpr const char* kDefaultNamespace = "default";

// Namespaces and tables. Names given to it are exact, except in the Find functions. Thread-safe.
class Catalog {
 public:
  virtual ~Catalog() = default;
  virtual const std::string& name() const = 0;

  // At every depth, sorted.
  virtual std::vector<std::string> ListNamespaces() = 0;
  // False if the name is taken, in any case.
  virtual bool CreateNamespace(const std::string& space, const table::Properties& properties) = 0;
  // Fails unless it is empty.
  virtual void DropNamespace(const std::string& space) = 0;

  // Sorted.
  virtual std::vector<std::string> ListTables(const std::string& space) = 0;
  // Null if there is no such table.
  virtual table::TablePtr LoadTable(const TableName& name) = 0;
  // An empty table that its first commit creates.
  virtual table::TablePtr StageTable(const TableName& name,
                                     const table::Definition& definition) = 0;
  // Removes the entry, and no file.
  virtual void DropTable(const TableName& name) = 0;

  // The stored spelling of a name that may be in another case.
  std::optional<std::string> FindNamespace(const std::string& space);
  std::optional<TableName> FindTable(const TableName& name);

  // As in lake.sales.orders.
  std::string FullName(const TableName& table) const;
};

// Refuses a name that cannot be stored. `kind` is "table" or "namespace".
void CheckName(std::string_view kind, const std::string& name);

}  // namespace tarn::catalog
