#pragma once

#include "pipeline/plan/graph.h"

namespace tarn::pipeline {

// One declaration in a pipeline's script, with its SQL text.
struct ScriptStatement {
  std::shared_ptr<const Script> script;
  std::shared_ptr<sql::Declaration> declaration;
  std::string text;
  spark::Dialect dialect = spark::Dialect::kTarn;
};

// A pipeline's temporary views, by name in lower case.
using TemporaryViews = std::map<std::string, ScriptStatement>;

// Walks the query of a flow's `declaration`, and fills in the flow's `reads` and `streams`. None of
// the pipeline's tables need exist yet. The walk also makes paths absolute, and replaces each
// temporary view by the view's query.
void FindReads(ClientContext& context, const TemporaryViews& views, sql::Declaration& declaration,
               Flow& flow);

// Fails if a materialized view, whose reads have been found, reads a STREAM.
void CheckReadsNoStream(const Flow& view);

// Whether a table function's rows depend only on its arguments.
bool IsPureTableFunction(const std::string& name);

}  // namespace tarn::pipeline
