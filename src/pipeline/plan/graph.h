#pragma once

#include "sql/declaration.h"
#include "sql/parser/relation_syntax.h"
#include "sql/resolver/relations.h"
#include "sql/resolver/scope.h"

// A pipeline as it was declared: its datasets, the flows that write them, and what those read.
namespace tarn::pipeline {

constexpr const char* kQuarantineSuffix = "_quarantine";

struct Script {
  // The error, placed in this file.
  Error Place(ClientContext& context, const std::exception& exception) const;
  // `path` from this file's folder.
  std::string Locate(const std::string& path) const;

  std::string path;  // as it was given
  std::string folder;
  std::shared_ptr<const std::string> text;
};

// One STREAM(...). Before a batch, its input says what it is to stand for.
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
  std::vector<idx_t> marks;  // as for CheckNeedsNoState, one for each time that it has been bound
};

// A table, a view or some files that a query names.
struct Read {
  sql::Name name;
  std::optional<sql::Home> home;  // of the stored view that names it, if one does
  std::string key;                // its full name, in lower case
  std::string label;              // for people
  bool is_stream = false;
};

struct Flow {
  bool is_view() const { return declaration->kind == sql::Declaration::kMaterializedView; }
  // Null for AUTO CDC.
  QueryNodePtr& query() const {
    return declaration->insert ? declaration->insert->query : declaration->query;
  }

  std::string name;
  std::shared_ptr<const Script> script;
  // Its paths are absolute, and its temporary views have given way to their queries.
  std::shared_ptr<sql::Declaration> declaration;
  std::string text;  // of all the statements that bear on it

  std::vector<std::shared_ptr<Stream>> streams;
  std::vector<Read> reads;
  bool has_unknown_reads = false;  // as through a table function
  std::set<size_t> upstream;       // the datasets among its reads
  std::vector<sql::Name> awaited;  // their names
};

struct Dataset {
  bool is_view() const {
    return declaration && declaration->kind == sql::Declaration::kMaterializedView;
  }
  // Where its rejected records go.
  Dataset Quarantine() const;

  sql::Name name;
  std::string full_name;
  std::shared_ptr<const Script> script;
  std::shared_ptr<const sql::Declaration> declaration;  // null if only a flow names it
  std::vector<Flow> flows;
};

// Each dataset comes after those that it reads.
using Graph = std::vector<Dataset>;

// Sets each flow's `upstream`, and puts the datasets in order. A cycle is an error that shows it.
Graph Order(std::vector<Dataset> datasets);

}  // namespace tarn::pipeline
