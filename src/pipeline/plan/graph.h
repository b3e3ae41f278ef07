#pragma once

#include "sql/declaration.h"
#include "sql/parser/relation_syntax.h"
#include "sql/resolver/relations.h"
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

  std::string path;    // As the user gave it.
  std::string folder;  // Absolute.
  std::shared_ptr<const std::string> text;
};

// One STREAM(...) in a flow's query. It is a placeholder: before each batch, a FileInput or a
// TableInput sets `batch` to the rows that the stream is to give.
class Stream final : public sql::StreamBatch {
 public:
  using Binder = std::function<TableRefPtr(const std::vector<table::Field>& expected,
                                           const std::string& alias)>;

  explicit Stream(sql::RelationCall call) : call(std::move(call)) {}

  TableRefPtr Bind(dd::Binder& binder, const std::vector<table::Field>& expected,
                   const std::string& alias) override;
  bool is_files() const override { return reads_files; }

  const sql::RelationCall call;
  Binder batch;
  bool reads_files = false;
  // For each time that the stream has been bound, a table index that was taken just before the
  // stream's scan got its own. CheckNeedsNoState finds the scans by these indexes.
  std::vector<idx_t> bind_indexes;
};

// A table, a view or a path of files that a flow's query names.
struct Read {
  sql::Name name;
  std::optional<sql::Home> home;  // If the name is in a stored view, where that view resolves it.
  std::string key;                // The full name, in lower case.
  std::string label;              // The name as shown to users, as in STREAM(lake.default.raw).
  bool is_stream = false;
};

// A named write into one dataset: an append, a mirror, AUTO CDC, or a materialized view's query.
struct Flow {
  bool is_view() const { return declaration->kind == sql::Declaration::kMaterializedView; }
  // Null for AUTO CDC.
  QueryNodePtr& query() const {
    return declaration->insert ? declaration->insert->query : declaration->query;
  }

  std::string name;
  std::shared_ptr<const Script> script;
  // In the declaration, paths are absolute, and temporary views are replaced by their queries.
  std::shared_ptr<sql::Declaration> declaration;
  // The SQL of the flow, of the temporary views that it uses, and of the SET and USE statements.
  std::string text;

  std::vector<std::shared_ptr<Stream>> streams;
  std::vector<Read> reads;
  bool has_unknown_reads = false;  // Whether `reads` may be incomplete, as with a table function.
  std::set<size_t> upstream;       // The positions in the Graph of the datasets among `reads`.
  std::vector<sql::Name> awaited;  // The names of those datasets.
};

// A streaming table or a materialized view, with the flows that write it.
struct Dataset {
  bool is_view() const {
    return declaration && declaration->kind == sql::Declaration::kMaterializedView;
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

}  // namespace tarn::pipeline
