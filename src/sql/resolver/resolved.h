#pragma once

#include <optional>
#include <string>

#include "catalog/catalog.h"
#include "catalog/path_tables.h"
#include "engine/duck/duckdb.h"
#include "format/table/schema/alter.h"

// The results of name resolution, which commands act on. Each result is valid only for the
// statement that resolved it.
namespace tarn::sql {

// A namespace's name, split into its catalog and the rest. The namespace may not exist.
struct ResolvedNamespace {
  // Returns the name as the catalog spells it, and fails if the namespace does not exist. The
  // catalog's root is the empty string.
  std::string Get() const;
  // Like Get, but fails for the catalog's root, which cannot be changed or dropped.
  std::string GetToChange() const;
  bool Exists() const { return ns.empty() || catalog->FindNamespace(ns); }
  std::string FullName() const;

  catalog::Catalog* catalog;
  std::string ns;
  dd::QueryLocation location;
};

// A table's name in a catalog, or its path. The table may not exist, and has not been loaded.
struct ResolvedTable {
  // Loading is separate from resolving, so that a table which cannot be read can still be dropped.
  table::TablePtr Load(ClientContext& context) const;
  // Loads the definition of a table of plain files.
  table::FileTable LoadFiles() const;
  // Returns an empty table, whose first commit creates this table or replaces it.
  table::TablePtr Stage(ClientContext& context, table::NewTable definition) const;
  // The table's entry in its catalog. Fails for a path.
  catalog::Entry entry() const;
  std::string FullName() const { return path ? "'" + path->path + "'" : catalog->FullName(name); }

  catalog::Catalog* catalog = nullptr;
  catalog::TableName name;
  bool exists = false;
  bool is_followed = false;  // Another engine commits to the table, so Tarn only reads it.
  bool is_files = false;     // A table of plain files, such as CSV.
  std::optional<std::string> branch;
  std::optional<catalog::TablePath> path;  // If set, `catalog` and `name` are unused.
};

// The name of a stored or a temporary view. The view may not exist.
struct ResolvedView {
  bool is_temporary() const { return catalog == nullptr; }
  table::View Load(ClientContext& context) const;
  // Creates or replaces the view. To replace a view, `view` must be derived from Load's result.
  void Save(ClientContext& context, const table::View& view) const;
  void Drop(ClientContext& context) const;
  std::string FullName() const { return is_temporary() ? name.name : catalog->FullName(name); }

  catalog::Catalog* catalog = nullptr;
  catalog::TableName name;
  bool exists = false;
};

// The name for a new table or view. Tables and views share names, so the name is resolved as both.
// At most one of `table` and `view` exists.
struct ResolvedIdentifier {
  // Fails if a table or a view has the name.
  void CheckFree() const;
  // Fails if an object of the other kind has the name. The error suggests the right command.
  void CheckMayReplace(catalog::EntryKind kind) const;
  bool is_taken() const { return table.exists || view.exists; }

  ResolvedTable table;
  ResolvedView view;
  dd::QueryLocation location;
};

// Anything that a query can read. One of `table`, `view` and `files` is set, or else `duckdb_name`
// names a system view.
struct ResolvedRelation {
  // Whether this is a table itself, as opposed to its branch, its tag or its metadata table.
  bool IsWholeTable() const { return table && !owner->branch && !tag && !metadata_table; }

  table::TablePtr table;
  // The name or path of `table`, or the name of `files`. Unset for files that are given by a path.
  std::optional<ResolvedTable> owner;
  std::optional<std::string> tag;
  std::optional<std::string> metadata_table;
  std::optional<ResolvedView> view;
  std::optional<dd::QualifiedName> duckdb_name;  // Set for a system view or a temporary view.
  std::optional<table::FileTable> files;
};

// A column's name, split into its table or view and the path within that.
struct ResolvedColumn {
  ResolvedRelation relation;  // A table itself, or a view.
  table::ColumnPath path;     // The column may not exist.
};

// Throws "There is no <kind> ...", and suggests a similar name if the catalog has one.
[[noreturn]] void FailMissing(const ResolvedTable& table, std::string_view kind);

// The session's default_table_format.
std::string DefaultTableFormat(ClientContext& context);

// Adds the setting default_table_format.
void RegisterSettings(dd::DatabaseInstance& db);

}  // namespace tarn::sql
