#pragma once

#include <optional>
#include <string>

#include "catalog/catalog.h"
#include "catalog/path_tables.h"
#include "engine/duck/duckdb.h"
#include "format/table/schema/alter.h"

// What the resolver gives a command, and what can be done with it. These last for one statement.
namespace tarn::sql {

// Only split: it is looked up when the command runs.
struct ResolvedNamespace {
  // The stored spelling, or an error. The catalog's root is the empty string.
  std::string Get() const;
  // The same for a command that changes it, which the root refuses.
  std::string GetToChange() const;
  bool Exists() const { return ns.empty() || catalog->FindNamespace(ns); }
  std::string FullName() const;

  catalog::Catalog* catalog;
  std::string ns;
  dd::QueryLocation location;
};

struct ResolvedTable {
  // Not done by Resolve, so that a table which cannot be read can still be dropped.
  table::TablePtr Load(ClientContext& context) const;
  table::FileTable LoadFiles() const;
  // An empty table that its first commit puts in this one's place, whether or not it exists.
  table::TablePtr Stage(ClientContext& context, table::NewTable definition) const;
  // Fails for a path.
  catalog::Entry entry() const;
  std::string FullName() const { return path ? "'" + path->path + "'" : catalog->FullName(name); }

  catalog::Catalog* catalog = nullptr;
  catalog::TableName name;
  bool exists = false;
  bool is_followed = false;
  bool is_files = false;
  std::optional<std::string> branch;
  std::optional<catalog::TablePath> path;  // in place of the catalog and the name
};

struct ResolvedView {
  bool is_temporary() const { return catalog == nullptr; }
  table::View Load(ClientContext& context) const;
  // `view` is a new one if this does not exist, and otherwise made from what Load gave.
  void Save(ClientContext& context, const table::View& view) const;
  void Drop(ClientContext& context) const;
  std::string FullName() const { return is_temporary() ? name.name : catalog->FullName(name); }

  catalog::Catalog* catalog = nullptr;
  catalog::TableName name;
  bool exists = false;
};

// A name that something is to take. At most one of the two exists.
struct ResolvedIdentifier {
  // Fails, saying what has the name, unless it is free.
  void CheckFree() const;
  // Fails, naming the command that would do, if the other kind has the name.
  void CheckMayReplace(catalog::Kind kind) const;
  bool is_taken() const { return table.exists || view.exists; }

  ResolvedTable table;
  ResolvedView view;
  dd::QueryLocation location;
};

// One of `table`, `view`, `files` and a system view's `duckdb_name` is set.
struct ResolvedRelation {
  // As against a branch, a tag or a metadata table.
  bool IsWholeTable() const { return table && !owner->branch && !tag && !metadata_table; }

  table::TablePtr table;
  std::optional<ResolvedTable> owner;  // of `table`, or of `files` unless they are just a path
  std::optional<std::string> tag;
  std::optional<std::string> metadata_table;
  std::optional<ResolvedView> view;
  std::optional<dd::QualifiedName> duckdb_name;  // also of a temporary view
  std::optional<table::FileTable> files;
};

struct ResolvedColumn {
  ResolvedRelation relation;  // a whole table, or a view
  table::ColumnPath path;     // which has not been looked up
};

[[noreturn]] void FailMissing(const ResolvedTable& table, std::string_view kind);

// Adds the setting default_table_format.
void RegisterSettings(dd::DatabaseInstance& db);

}  // namespace tarn::sql
