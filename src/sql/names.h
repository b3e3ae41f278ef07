#pragma once

#include "catalog/catalog.h"
#include "sql/syntax.h"

// The parser looks nothing up. A command says what its name must be by the kind of unresolved node
// that it holds, and Resolve turns that into the only thing that the command then sees.
namespace tarn::sql {

// As it was typed.
struct Name {
  std::vector<std::string> parts;
  bool is_path = false;  // a string: then there is one part
};

// Adds TarnName, and TarnTarget, which is a name or a 'path'.
void AddNameSyntax(Grammar& grammar);
Name ParseName(const Syntax& name);
Name ParseTarget(const Syntax& target);

// What a query calls the relation if it gives it no alias.
std::string DefaultAlias(const Name& name);

// No parts stand for the current namespace.
struct UnresolvedNamespace {
  Name name;
};

// A table that exists.
struct UnresolvedTable {
  Name name;
  bool if_exists = false;
  bool or_branch = false;  // t.branch_x will do too
};

// The name of a table that may have to be created.
struct UnresolvedIdentifier {
  Name name;
};

// A table, a temporary view or files.
struct UnresolvedRelation {
  Name name;
  std::map<std::string, std::string> relocations;
};

// Only split: it is looked up when the command runs.
struct ResolvedNamespace {
  // The stored spelling, or an error. The catalog's root is the empty string.
  std::string Get() const;
  std::string FullName() const;

  catalog::Catalog* catalog;
  std::string space;
};

struct ResolvedTable {
  // Not done by Resolve, so that a table which cannot be read can still be dropped.
  table::TablePtr Load(ClientContext& context) const;
  std::string FullName() const { return path ? "'" + *path + "'" : catalog->FullName(name); }

  // An empty table that its first commit puts in this one's place, whether or not it exists.
  table::TablePtr Stage(ClientContext& context, table::Definition definition) const;

  catalog::Catalog* catalog;
  catalog::TableName name;
  bool exists = false;
  std::optional<std::string> branch;
  std::optional<std::string> path;  // in place of a catalog's name
  std::string format;               // if the path came with one
};

// One of the three is set.
struct ResolvedRelation {
  table::TablePtr table;
  std::optional<std::string> files;
  std::optional<dd::QualifiedName> duckdb_name;  // a temporary or system view

  std::optional<dd::QualifiedName> catalog_name;  // if `table` is that one as it stands
  bool by_path = false;
  std::optional<std::string> tag;
  std::optional<std::string> metadata_table;
};

ResolvedNamespace Resolve(ClientContext& context, const UnresolvedNamespace& node);
ResolvedTable Resolve(ClientContext& context, const UnresolvedTable& node);
ResolvedTable Resolve(ClientContext& context, const UnresolvedIdentifier& node);
ResolvedRelation Resolve(ClientContext& context, const UnresolvedRelation& node);

// Names that DuckDB's own schemas have, and so no namespace can.
bool IsSystemNamespace(std::string_view first_part);

// Adds the setting default_table_format.
void RegisterSettings(dd::DatabaseInstance& db);

void SetCurrentNamespace(ClientContext& context, const std::string& space);

}  // namespace tarn::sql
