#pragma once

#include <map>
#include <string>

#include "sql/parser/names.h"
#include "sql/resolver/resolved.h"

// Name resolution. The parser looks nothing up: a command holds an unresolved node, whose type says
// what the name must refer to. When the command runs, Resolve turns that node into the resolved
// object that the command acts on. Errors point to the name in the statement.
namespace tarn::sql {

// A name that must refer to a catalog.
struct UnresolvedCatalog {
  Name name;
  bool if_exists = false;
};

// A name that must refer to a namespace. A name with no parts means the current namespace.
struct UnresolvedNamespace {
  Name name;
};

// A name or a path that must refer to a table.
struct UnresolvedTable {
  Name name;
  bool if_exists = false;
  bool or_new = false;             // The command creates the table if it is missing.
  bool or_branch = false;          // A branch, as in t.branch_x, is accepted too.
  const char* for_view = nullptr;  // The command to suggest if the name is a view's.
};

// A name that must refer to a temporary or a stored view.
struct UnresolvedView {
  Name name;
  bool if_exists = false;
  const char* for_table = nullptr;  // The command to suggest if the name is a table's.
};

// A name or a path that may refer to anything that a query can read.
struct UnresolvedRelation {
  Name name;
  std::map<std::string, std::string> relocations;  // The option 'relocate', for a path.
  bool is_stored = false;  // Refuse branches, tags, metadata tables, system views and bare files.
};

// The name of a table or a view, followed by the path to one of its columns.
struct UnresolvedColumn {
  Name name;
};

// The name of a table or a view that is about to be created, or the new name in a rename.
struct UnresolvedIdentifier {
  Name name;
  bool is_temporary = false;
  // For a rename, the object's present catalog and namespace, which a short new name defaults to.
  const catalog::Catalog* catalog = nullptr;
  std::string ns;
};

// Returns null if the catalog is missing and `if_exists` is set.
catalog::Catalog* Resolve(ClientContext& context, const UnresolvedCatalog& node);
ResolvedNamespace Resolve(ClientContext& context, const UnresolvedNamespace& node);
ResolvedTable Resolve(ClientContext& context, const UnresolvedTable& node);
ResolvedView Resolve(ClientContext& context, const UnresolvedView& node);
ResolvedRelation Resolve(ClientContext& context, const UnresolvedRelation& node);
ResolvedColumn Resolve(ClientContext& context, const UnresolvedColumn& node);
ResolvedIdentifier Resolve(ClientContext& context, const UnresolvedIdentifier& node);

// Finds the stored table or view that has `name`. Unlike Resolve, it accepts a name that could not
// be created, such as a name in a missing namespace.
ResolvedIdentifier Locate(ClientContext& context, const Name& name);

// Whether `name` is 'path', iceberg.`path` or delta.`path`.
bool IsPath(ClientContext& context, const Name& name);

// Whether a query of `name` would read plain files.
bool ReadsFiles(ClientContext& context, const Name& name);

// Whether DuckDB reserves a name for its own schemas, so that the name of a namespace or a catalog
// cannot start with it.
bool IsSystemNamespace(std::string_view first_part);

}  // namespace tarn::sql
