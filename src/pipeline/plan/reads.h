#pragma once

#include "pipeline/plan/graph.h"

namespace tarn::pipeline {

struct Statement {
  std::shared_ptr<const Script> script;
  std::shared_ptr<sql::Declaration> declaration;
  std::string text;
};

// By their names in lower case.
using TemporaryViews = std::map<std::string, Statement>;

// Walks a flow's query, before any table of the pipeline need exist, and fills in what it reads. On
// the way it makes paths absolute, and puts each temporary view's query in its place.
void FindReads(ClientContext& context, const TemporaryViews& views, Flow& flow);

}  // namespace tarn::pipeline
