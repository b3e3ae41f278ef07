#pragma once

#include <map>
#include <string>

#include "sql/parser/names.h"
#include "sql/resolver/resolved.h"

// The parser looks nothing up. A command says what its name must be by the kind of unresolved node
// that it holds, and Resolve turns that into the only thing that the command then sees. Its errors
// point to the name.
namespace tarn::sql {

struct UnresolvedCatalog {
  Name name;
  bool if_exists = false;
};

// No parts stand for the current namespace.
struct UnresolvedNamespace {
  Name name;
};

struct UnresolvedTable {
  Name name;
  bool if_exists = false;
  bool or_new = false;             // the command creates it if it is missing
  bool or_branch = false;          // t.branch_x will do too
  const char* for_view = nullptr;  // the command that does the same to a view
};

// A temporary or a stored one.
struct UnresolvedView {
  Name name;
  bool if_exists = false;
  const char* for_table = nullptr;
};

// Whatever a query can read.
struct UnresolvedRelation {
  Name name;
  std::map<std::string, std::string> relocations;
  bool is_stored = false;  // only a whole table or a view of ours will do
};

// A table's or a view's name, and then a path to one of its columns.
struct UnresolvedColumn {
  Name name;
};

// The name of what is to be created.
struct UnresolvedIdentifier {
  Name name;
  bool is_temporary = false;
  // For a rename: where the thing now is, which a short name is taken to mean.
  const catalog::Catalog* catalog = nullptr;
  std::string ns;
};

// Null if it may be missing, and is.
catalog::Catalog* Resolve(ClientContext& context, const UnresolvedCatalog& node);
ResolvedNamespace Resolve(ClientContext& context, const UnresolvedNamespace& node);
ResolvedTable Resolve(ClientContext& context, const UnresolvedTable& node);
ResolvedView Resolve(ClientContext& context, const UnresolvedView& node);
ResolvedRelation Resolve(ClientContext& context, const UnresolvedRelation& node);
ResolvedColumn Resolve(ClientContext& context, const UnresolvedColumn& node);
ResolvedIdentifier Resolve(ClientContext& context, const UnresolvedIdentifier& node);

// What a catalog or a path has under the name, which need not be one that anything could take.
ResolvedIdentifier Locate(ClientContext& context, const Name& name);

// Whether it is 'path', iceberg.`path` or delta.`path`.
bool IsPath(ClientContext& context, const Name& name);

// Whether a query would find plain files under the name.
bool ReadsFiles(ClientContext& context, const Name& name);

// Names that DuckDB's own schemas have, and so no namespace or catalog can start with.
bool IsSystemNamespace(std::string_view first_part);

}  // namespace tarn::sql
