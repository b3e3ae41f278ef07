#pragma once

#include "sql/outcome.h"
#include "sql/parser/syntax.h"
#include "sql/resolver/resolver.h"

// Helpers for the commands that create or rename a namespace, a table or a view.
namespace tarn::sql {

// What a CREATE does if its name is taken: fail, replace (OR REPLACE) or skip (IF NOT EXISTS).
class CreateMode {
 public:
  explicit CreateMode(const Syntax& command);

  // Returns the command's outcome if the command must do nothing, and nullopt if it should go on.
  // Fails if the name is taken by an object that the command may not replace or skip.
  std::optional<Outcome> Check(const ResolvedIdentifier& name, catalog::EntryKind kind) const;

 private:
  bool replace_;
  bool if_missing_;
};

// The clauses of CREATE NAMESPACE.
struct NamespaceSpec {
  table::Properties properties;
  std::optional<std::string> location;
};

// Returns false if the namespace exists.
bool CreateNamespace(ClientContext& context, const ResolvedNamespace& target,
                     const NamespaceSpec& spec);

// Renames a table or a view within its catalog, and returns its new full name.
std::string Rename(ClientContext& context, catalog::Catalog& catalog, const catalog::Entry& entry,
                   const Name& name);

// The name of this process's user, who owns what the process creates.
std::string CurrentUser();

}  // namespace tarn::sql
