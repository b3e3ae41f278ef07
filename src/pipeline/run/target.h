#pragma once

#include "cdc/auto_cdc.h"
#include "pipeline/plan/graph.h"
#include "pipeline/run/checkpoint.h"
#include "pipeline/run/committers.h"
#include "sql/resolver/resolved.h"

namespace tarn::pipeline {

// A dataset's table and progress, for one statement.
//
// In a transaction that has yet to write, which is how a full refresh starts, the table is taken
// not to exist, and creating it replaces it.
class Target final : public cdc::TargetTable {
 public:
  Target(ClientContext& context, const Dataset& dataset,
         const TargetCommitter& committer = RealCommitter());

  const sql::ResolvedTable& name() const { return name_; }
  bool is_kept_by_auto_cdc() const { return state_.has_keys(); }

  // Null until it exists, or has been staged.
  const table::TablePtr& table() const override { return table_; }
  Checkpoint& checkpoint() { return checkpoint_; }
  // Makes the outbox take the place of what is in quarantine.
  void ReplaceQuarantine();

  // What its declaration says of a table with those columns.
  table::NewTable Declared(const std::vector<table::Field>& fields) const;
  // Stages it. What its declaration says comes before what `definition` does.
  table::TablePtr Create(const table::NewTable& definition) override;
  std::vector<table::Field> DeclaredColumns() const override;
  // The schema that holds `incoming` too. The table is staged if need be.
  table::Schema MergeSchema(const std::vector<table::Field>& incoming,
                            const std::vector<std::string>& keys = {});

  // Creates a table whose columns are declared, and gives one that exists the declared properties,
  // comment and new columns. Any other difference is an error.
  void Conform();

  // Commits the write together with the checkpoint, even if the write changes no row.
  std::optional<table::Version> Commit(cdc::UncommittedWrite write, table::PendingFiles& pending);
  void CommitCheckpoint(const char* operation);

 private:
  void Align(table::NewTable declared);

  ClientContext& context_;
  const Dataset& dataset_;
  const TargetCommitter& committer_;
  sql::ResolvedTable name_;
  table::TablePtr table_;
  bool is_staged_ = false;
  bool replaces_ = false;
  cdc::State state_;
  Checkpoint checkpoint_;
};

// The position among the schema's visible columns of each name, or engine::kNowhere.
std::vector<size_t> PlaceByName(const table::Table& table, const table::Schema& schema,
                                const std::vector<std::string>& names);

}  // namespace tarn::pipeline
