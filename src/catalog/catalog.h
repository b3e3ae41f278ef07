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

// The name of a table or view within a catalog. `ns` is the namespace's dotted path, so no level of
// a namespace may contain a dot.
struct TableName {
  std::string ns;
  std::string name;

  auto operator<=>(const TableName&) const = default;
};

// What a catalog entry is. Tables and views share one set of names.
enum class EntryKind : uint8_t { kTable, kView };

// A table or view as a catalog lists it, without its metadata.
struct Entry {
  TableName name;
  EntryKind kind = EntryKind::kTable;
  // The table is read-only here, because another catalog commits to it.
  bool is_followed = false;
  bool is_files = false;  // A table of plain files, such as CSV, which has no versions.
};

// What loading a table needs from the session that asks for the table.
struct LoadContext {
  std::vector<std::string>& warnings;
  table::LocalToInstant to_instant;
  // Null, or a table that was loaded under the same name and in the same time zone. What that table
  // has read need not be read again.
  table::TablePtr previous;
};

constexpr const char* kDefaultNamespace = "default";
constexpr const char* kLocationKey = "location";

// A catalog of namespaces, tables and views, in SQLite or behind an Iceberg REST server. Names are
// case-sensitive, except in the Find functions. Each change is atomic, and fails with
// kCommitConflict if another writer has changed what it relies on. Thread-safe.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual const std::string& name() const = 0;

  // Whether each call is a request to a server, which may hold very many tables of other users.
  virtual bool is_remote() const { return false; }

  // The namespaces at every depth, sorted.
  virtual std::vector<std::string> ListNamespaces() = 0;
  virtual table::Properties NamespaceProperties(const std::string& ns) = 0;
  // The folder in which the namespace's tables are created, or empty if that is not known. An empty
  // `ns` means the catalog's root.
  virtual std::string NamespaceLocation(const std::string& ns) = 0;
  // Returns false if the name is taken, ignoring case.
  virtual bool CreateNamespace(const std::string& ns, const table::Properties& properties) = 0;
  virtual void AlterNamespace(const std::string& ns, const table::PropertyChanges& changes) = 0;
  // Without `cascade`, fails unless the namespace is empty.
  virtual void DropNamespace(const std::string& ns, bool cascade) = 0;

  // The namespace's tables and views, sorted by name.
  virtual std::vector<Entry> List(const std::string& ns) = 0;
  virtual void Rename(const Entry& entry, const TableName& name) = 0;
  // Removes the entry, and deletes no file.
  virtual void Drop(const Entry& entry) = 0;

  // Removes the entry, and asks the catalog to delete the table's files. This is for catalogs that
  // forbid Tarn to delete files. Fails if the catalog cannot delete them either.
  virtual void Purge(const Entry& entry);

  // Null if there is no such table.
  virtual table::TablePtr LoadTable(const TableName& name, const LoadContext& context) = 0;
  // Returns an empty table that its first commit creates.
  virtual table::TablePtr StageTable(const TableName& name, const table::NewTable& definition) = 0;
  // Adds an entry for the existing table that was opened at `location`. An Iceberg table commits
  // through one catalog only, so it is registered read-only unless `adopt`, the user's option of
  // that name, makes this catalog take it over.
  virtual void RegisterTable(const TableName& name, const table::Table& table,
                             const std::string& location, bool adopt) = 0;

  // For tables of plain files and for views, Load returns nothing if the name is absent or of
  // another kind. Save fails unless `revision` matches the stored revision, which is empty for a
  // new name.
  virtual std::optional<table::FileTable> LoadFileTable(const TableName& name) = 0;
  virtual void SaveFileTable(const TableName& name, const table::FileTable& table) = 0;

  virtual std::optional<table::View> LoadView(const TableName& name) = 0;
  virtual void SaveView(const TableName& name, const table::View& view) = 0;

  // Adds the paths of the catalog's own file, and of its namespaces, tables and views, for the
  // sandbox's allow list. No table or view is loaded.
  virtual void ListReachablePaths(storage::PathAllowList::Catalogs& places) = 0;

  // These two look a name up ignoring case, and return the name as it is stored.
  virtual std::optional<std::string> FindNamespace(const std::string& ns);
  virtual std::optional<Entry> Find(const TableName& name);
  // The name for messages, such as lake.sales.orders.
  std::string FullName(const TableName& table) const;
  // Whether a table is outside the catalog's own folders, or another catalog commits to it.
  bool IsExternal(const Entry& entry, const table::Table& table);
};

std::vector<std::string> NamesOf(std::span<const Entry> entries);

// Refuses a name that cannot be stored. `kind` is "table", "namespace" and so on.
void CheckName(std::string_view kind, const std::string& name);

// Fails with kCommitConflict, saying that another writer changed `name`.
[[noreturn]] void FailChanged(const std::string& name);
// Refuses to drop the namespace `name`. `held` is an example of its contents.
[[noreturn]] void FailNotEmpty(const std::string& name, const std::string& held);

// Turns `name` into a folder name that is safe on any store, and cannot lead outside the warehouse.
std::string FolderName(const std::string& name);
// Chooses a folder in `parent` for a new table or view. No other table uses the folder, or has left
// files in it.
std::string FreshFolder(storage::ObjectStore& store, const std::string& parent,
                        const TableName& name);

// The folder that precedes a glob's first wildcard. A path without wildcards is returned whole.
std::string FixedPart(const std::string& glob);

// Makes a local or S3 path absolute. `what` is the noun for the path in errors, such as
// "warehouse".
std::string AbsolutePath(std::string_view what, const std::string& path);
// Like AbsolutePath, but refuses a path on S3.
std::string LocalPath(std::string_view what, const std::string& path);
// Like AbsolutePath, but returns a URI, as table metadata records locations.
std::string ToLocation(const std::string& path);

}  // namespace tarn::catalog
