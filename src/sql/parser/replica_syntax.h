#pragma once

#include "replica/definition.h"
#include "sql/parser/syntax.h"

namespace tarn::sql {

// Adds TarnReplicaSpec, which is all of CREATE REPLICA from FROM on.
void AddReplicaSyntax(Grammar& grammar);

// A parsed TarnReplicaSpec, or the same clauses from a command line.
class ReplicaSyntax {
 public:
  explicit ReplicaSyntax(const Syntax& spec);
  explicit ReplicaSyntax(replica::Definition given) : given_(std::move(given)) {}

  // Evaluates the options and binds the types. The result has no catalog or namespace yet.
  replica::Definition Bind(ClientContext& context) const;

 private:
  void ParseTable(const Syntax& clause);

  replica::Definition given_;
  ParsedExpr options_;
  std::vector<std::vector<LogicalType>> types_;  // The unbound TYPES of each TABLE clause.
};

}  // namespace tarn::sql
