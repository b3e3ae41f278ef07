#pragma once

#include "sql/commands/creating.h"
#include "sql/parser/replica_syntax.h"
#include "sql/parser/table_syntax.h"
#include "sql/parser/write_syntax.h"

namespace tarn::sql {

// A named condition on the rows of a pipeline's table, and what to do with a row that violates it.
struct Expectation {
  enum Action : uint8_t { kCount, kDrop, kFail, kQuarantine };

  std::string name;
  ParsedExpr condition;
  Action action = kCount;
};

// One parsed statement of a pipeline's file. Which members are set depends on `kind`.
struct Declaration {
  enum Kind : uint8_t {
    kStreamingTable,
    kMaterializedView,
    kTemporaryView,
    kFlow,
    kUse,
    kNamespace,
    kReplica,
  };

  enum class RefreshPolicy : uint8_t { kAuto, kIncremental, kFull };

  Kind kind;
  Name name;
  QueryNodePtr query;  // Null if the statement has no AS query.

  // These two are for a streaming table or a materialized view.
  std::optional<TableSpec> spec;
  std::vector<Expectation> expectations;

  RefreshPolicy refresh_policy = RefreshPolicy::kAuto;  // Only for a materialized view.

  std::vector<std::string> column_names;  // Only for a temporary view.

  NamespaceSpec ns;  // Only for CREATE NAMESPACE.

  std::optional<ReplicaSyntax> replica;  // Only for CREATE REPLICA.

  // A flow has exactly one of these two.
  std::optional<AutoCdcSyntax> cdc;
  std::optional<InsertSyntax> insert;
};

// Fills in the `spec`, `expectations` and `query` of a streaming table or a materialized view.
void ParseDataset(const Syntax& syntax, Declaration& dataset);

}  // namespace tarn::sql
