#pragma once

#include "base/text.h"
#include "engine/spark/dialect.h"
#include "pipeline/plan/stream.h"
#include "sql/declaration.h"
#include "sql/resolver/scope.h"

// A pipeline as it was declared: its datasets, the flows that write the datasets, and what the
// flows read.
namespace tarn::pipeline {

constexpr const char* kQuarantineSuffix = "_quarantine";

// One of a pipeline's SQL files.
struct Script {
  // Translates the exception to an Error. If the error points into the script, its message is
  // prefixed with the script's path.
  Error ErrorInScript(ClientContext& context, const std::exception& exception) const;
  // Resolves a `path` that may be relative to the script's folder.
  std::string ResolvePath(const std::string& path) const;
  // Does that to the files of secrets and of certificates among the options of a connection.
  void ResolvePathsIn(OptionMap& options) const;

  std::string path;    // As the user gave it.
  std::string folder;  // Absolute.
  std::shared_ptr<const std::string> text;
};

// A table, a view or a path of files that a flow's query names.
struct Read {
  sql::Name name;
  std::optional<sql::Home> home;  // If the name is in a stored view, where that view resolves it.
  std::string key;                // The full name, in lower case.
  std::string label;              // The name as shown to users, as in STREAM(lake.default.raw).
  bool is_stream = false;
  bool has_clauses = false;  // Whether the read has time travel or options.
  // Set if the name is in the namespace of one of the pipeline's replicas.
  std::shared_ptr<const replica::Definition> replica;
};

// The CREATE MATERIALIZED VIEW of a view that no pipeline declares, with all that gives it meaning.
struct ViewStatement {
  std::string sql;
  std::string catalog;  // The current catalog. Empty if that is the view's own.
  std::string ns;
  std::string folder;  // Where relative paths start.
  std::map<std::string, std::string> settings;
};

// A named write into one dataset: an append, a mirror, AUTO CDC, a materialized view's query, or a
// replica's rounds.
struct Flow {
  bool is_view() const { return declaration->kind == sql::Declaration::kMaterializedView; }
  bool takes_snapshots() const { return declaration->cdc && declaration->cdc->clauses.is_snapshot; }
  // The labels of what the flow's own text reads, without what stored views read for it.
  std::vector<std::string> InputLabels() const;
  // Null for AUTO CDC.
  const QueryNodePtr& query() const {
    return declaration->insert ? declaration->insert->query : declaration->query;
  }

  std::string name;
  std::string kind;  // As FlowPlan::kind.
  std::shared_ptr<const Script> script;
  // In the declaration, paths are absolute, and temporary views are replaced by their queries.
  std::shared_ptr<const sql::Declaration> declaration;
  // The SQL of the flow, of the temporary views that it uses, and of the SET and USE statements,
  // with the values of their parameters.
  std::string text;
  spark::Dialect dialect = spark::Dialect::kTarn;

  std::shared_ptr<const replica::Definition> replica;  // Null unless the flow is a replica.
  std::optional<ViewStatement> statement;  // Set if the flow is a view outside any pipeline.

  std::vector<std::shared_ptr<const Stream>> streams;
  std::vector<Read> reads;
  bool has_unknown_reads = false;  // Whether `reads` may be incomplete, as with a table function.
  std::set<size_t> upstream;       // The positions in the Graph of the datasets among `reads`.
  std::vector<sql::Name> awaited;  // The names of those datasets.
};

// A streaming table or a materialized view, with the flows that write it. A replica is one dataset,
// with the name of its namespace, and has one flow.
struct Dataset {
  bool is_view() const {
    return declaration && declaration->kind == sql::Declaration::kMaterializedView;
  }
  // Null unless the dataset is a replica.
  const replica::Definition* replica() const {
    return flows.empty() ? nullptr : flows[0].replica.get();
  }
  // Returns the dataset of the quarantine table that receives this dataset's rejected records.
  Dataset Quarantine() const;

  sql::Name name;
  std::string full_name;
  std::shared_ptr<const Script> script;
  std::shared_ptr<const sql::Declaration> declaration;  // Null if only a flow names the table.
  std::vector<Flow> flows;
};

// A pipeline's datasets in dependency order: each dataset comes after the datasets that it reads.
using Graph = std::vector<Dataset>;

// Sorts the datasets into dependency order, and sets each flow's `upstream` and `awaited`. Fails,
// showing the cycle, if there is one.
Graph Order(std::vector<Dataset> datasets);

// One flow of a graph. A table that has no flow gets a FlowSlot too, whose `flow` is null.
struct FlowSlot {
  const std::string& name() const {
    return flow != nullptr ? flow->name : dataset->name.parts.back();
  }
  // The lower-case names of the table and the flow, which identify the flow across runs.
  std::pair<std::string, std::string> key() const {
    return {Lower(dataset->full_name), Lower(name())};
  }
  const Script& script() const { return flow != nullptr ? *flow->script : *dataset->script; }
  std::string kind() const { return flow != nullptr ? flow->kind : "table"; }
  std::vector<std::string> InputLabels() const {
    return flow != nullptr ? flow->InputLabels() : std::vector<std::string>();
  }

  size_t position;  // The dataset's position in the graph.
  const Dataset* dataset;
  const Flow* flow;
};

// A position in the result of ListFlows.
using FlowId = size_t;

// Returns the flows in dependency order. They point into `graph`.
std::vector<FlowSlot> ListFlows(const Graph& graph);

}  // namespace tarn::pipeline
