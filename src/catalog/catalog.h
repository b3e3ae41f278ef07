#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "format/table/engine.h"
#include "format/table/file_table.h"
#include "format/table/table.h"
#include "format/table/view.h"
#include "io/storage/sandbox.h"

namespace tarn::catalog {

// A namespace is spelled as its dotted path, so no part of one holds a dot.
struct TableName {
  std::string ns;
  std::string name;

  auto operator<=>(const TableName&) const = default;
};

// Tables and views share one set of names.
enum class Kind : uint8_t { kTable, kView };

struct Entry {
  TableName name;
  Kind kind = Kind::kTable;
  bool is_followed = false;  // a table that someone else commits to
  bool is_files = false;
};

// What loading a table needs of the session that asks for it.
struct LoadContext {
  std::vector<std::string>& warnings;
  table::LocalToInstant to_instant;
};

constexpr const char* kDefaultNamespace = "default";
constexpr const char* kLocationKey = "location";

// Namespaces, tables and views. Names given to it are exact, except in the Find functions. Each
// change is atomic, and fails with kCommitConflict if what it relies on has changed. Thread-safe.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual const std::string& name() const = 0;

  // Whether each call is a request to a server, which may hold very many tables of others.
  virtual bool is_remote() const { return false; }

  // At every depth, sorted.
  virtual std::vector<std::string> ListNamespaces() = 0;
  virtual table::Properties NamespaceProperties(const std::string& ns) = 0;
  // Where its tables are made; empty if that is not known. The catalog's root is the empty string.
  virtual std::string NamespaceLocation(const std::string& ns) = 0;
  // False if the name is taken, in any case.
  virtual bool CreateNamespace(const std::string& ns, const table::Properties& properties) = 0;
  virtual void AlterNamespace(const std::string& ns, const table::PropertyChanges& changes) = 0;
  // Without `cascade`, fails unless it is empty.
  virtual void DropNamespace(const std::string& ns, bool cascade) = 0;

  // Sorted by name.
  virtual std::vector<Entry> List(const std::string& ns) = 0;
  virtual void Rename(const Entry& entry, const TableName& name) = 0;
  // Removes the entry, and no file.
  virtual void Drop(const Entry& entry) = 0;

  // Removes the entry, and has the catalog remove the table's files, which it forbids us to do.
  virtual void Purge(const Entry& entry);

  // Null if there is no such table.
  virtual table::TablePtr LoadTable(const TableName& name, const LoadContext& context) = 0;
  // An empty table that its first commit creates.
  virtual table::TablePtr StageTable(const TableName& name, const table::NewTable& definition) = 0;
  // Names the table that was opened at `location`. If its format commits through a catalog, it is
  // only followed, unless this one is to `adopt` it.
  virtual void RegisterTable(const TableName& name, const table::Table& table,
                             const std::string& location, bool adopt) = 0;

  virtual std::optional<table::FileTable> LoadFileTable(const TableName& name) = 0;
  virtual void SaveFileTable(const TableName& name, const table::FileTable& table) = 0;

  virtual std::optional<table::View> LoadView(const TableName& name) = 0;
  virtual void SaveView(const TableName& name, const table::View& view) = 0;

  // Adds where it lies itself, and its namespaces, tables and views. It loads none of them.
  virtual void ListReachablePaths(storage::PathAllowList::Catalogs& places) = 0;

  // The stored spelling of a name that may be in another case.
  virtual std::optional<std::string> FindNamespace(const std::string& ns);
  virtual std::optional<Entry> Find(const TableName& name);
  // As in lake.sales.orders.
  std::string FullName(const TableName& table) const;
  // Whether a table lies elsewhere than the catalog would have put it, or is someone else's.
  bool IsExternal(const Entry& entry, const table::Table& table);
};

std::vector<std::string> NamesOf(std::span<const Entry> entries);

// Refuses a name that cannot be stored. `kind` is "table", "namespace" and so on.
void CheckName(std::string_view kind, const std::string& name);

[[noreturn]] void FailChanged(const std::string& name);
// `held` is something that the namespace holds.
[[noreturn]] void FailNotEmpty(const std::string& name, const std::string& held);

// A folder name that is safe everywhere, and cannot lead outside the warehouse.
std::string FolderName(const std::string& name);
// A folder in `parent` that no other table has, or had and left files in.
std::string FreshFolder(storage::ObjectStore& store, const std::string& parent,
                        const TableName& name);

// The part of a glob up to the folder in which its first wildcard stands; all of any other path.
std::string FixedPart(const std::string& glob);

// The absolute path, local or on S3, that `path` stands for. `what` names it in an error.
std::string AbsolutePath(std::string_view what, const std::string& path);
// The same for what must be on this machine.
std::string LocalPath(std::string_view what, const std::string& path);
// The same as tables record it.
std::string ToLocation(const std::string& path);

}  // namespace tarn::catalog
