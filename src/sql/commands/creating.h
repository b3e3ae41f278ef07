#pragma once

#include "sql/outcome.h"
#include "sql/parser/syntax.h"
#include "sql/resolver/resolver.h"

// What the commands that create or rename a table or a view share.
namespace tarn::sql {

// What a CREATE does if its name is taken: fail, replace (OR REPLACE) or nothing (IF NOT EXISTS).
class OnTaken {
 public:
  explicit OnTaken(const Syntax& command);

  // The command's outcome if it is to leave things as they are.
  std::optional<Outcome> Check(const ResolvedIdentifier& name, catalog::Kind kind) const;

 private:
  bool replace_;
  bool if_missing_;
};

// Renames a table or a view within its catalog, and returns its new full name.
std::string Rename(ClientContext& context, catalog::Catalog& catalog, const catalog::Entry& entry,
                   const Name& name);

// The name of this process's user, who owns what the process creates.
std::string CurrentUser();

}  // namespace tarn::sql
