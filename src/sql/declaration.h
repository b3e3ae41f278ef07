#pragma once

#include "sql/parser/table_syntax.h"
#include "sql/parser/write_syntax.h"

namespace tarn::sql {

struct Expectation {
  enum Action : uint8_t { kCount, kDrop, kFail, kQuarantine };

  std::string name;
  ParsedExpr condition;
  Action action = kCount;
};

// One statement of a pipeline.
struct Declaration {
  enum Kind : uint8_t { kStreamingTable, kMaterializedView, kTemporaryView, kFlow, kUse };

  Kind kind;
  Name name;
  QueryNodePtr query;  // may be null

  // Of a table or a materialized view.
  std::optional<TableSpec> spec;
  std::vector<Expectation> expectations;

  std::vector<std::string> column_names;  // of a temporary view

  // A flow has one of these.
  std::optional<AutoCdcSyntax> cdc;
  std::optional<InsertSyntax> insert;
};

}  // namespace tarn::sql
