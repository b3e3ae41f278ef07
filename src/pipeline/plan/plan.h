#pragma once

#include "pipeline/plan/graph.h"

namespace tarn::pipeline {

// A CREATE NAMESPACE in a pipeline's script.
struct DeclaredNamespace {
  std::string catalog;
  std::string ns;
  std::shared_ptr<const Script> script;
  std::shared_ptr<const sql::Declaration> declaration;
};

// A loaded pipeline. It is immutable, so any number of sessions and threads can run it.
struct Plan {
  // Gives a new session the pipeline's settings, variables and current namespace. The session also
  // takes the declared namespaces to exist.
  void Configure(ClientContext& context) const;
  // Creates the declared namespaces that are missing.
  void CreateNamespaces(ClientContext& context) const;

  Graph graph;
  std::vector<DeclaredNamespace> namespaces;
  std::vector<dd::unique_ptr<dd::SQLStatement>> settings;  // Every SET but SET VARIABLE.
  // The variables are evaluated once, so that all sessions see the same values.
  dd::identifier_map_t<Value> variables;
  sql::Home home;
  std::set<std::string> parameters;  // The names of the parameters that the scripts use.
};

}  // namespace tarn::pipeline
