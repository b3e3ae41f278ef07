#pragma once

#include "cdc/auto_cdc.h"
#include "pipeline/plan/graph.h"
#include "pipeline/run/checkpoint.h"
#include "pipeline/run/committers.h"
#include "sql/resolver/resolved.h"

namespace tarn::pipeline {

// The table that a dataset's flows write, with its flow state and checkpoint, as loaded for one
// statement. Make a new object after each commit. The constructor's arguments must outlive the
// object.
//
// A full refresh starts in a transaction that has written nothing. In such a transaction the table
// counts as missing, and creating the table replaces the old one.
class FlowTarget final : public cdc::TargetTable {
 public:
  FlowTarget(ClientContext& context, const Dataset& dataset,
             const TargetCommitter& committer = RealCommitter());

  const sql::ResolvedTable& name() const { return name_; }
  bool is_kept_by_auto_cdc() const { return state_.has_keys(); }

  // Null until the table exists, or has been staged.
  const table::TablePtr& table() const override { return table_; }
  Checkpoint& checkpoint() { return checkpoint_; }
  // Makes the outbox replace the quarantine table's rows, rather than add to them.
  void ReplaceQuarantine();

  // Returns the definition that the dataset's declaration gives a table with these columns.
  table::NewTable Declared(const std::vector<table::Field>& fields) const;
  // Stages the table. The dataset's declaration takes precedence over `definition`.
  table::TablePtr Create(const table::NewTable& definition) override;
  std::vector<table::Field> DeclaredColumns() const override;
  // Returns the table's schema, extended to hold `incoming` too. If there is no table yet, stages
  // one whose primary key is `keys`.
  table::Schema MergeSchema(const std::vector<table::Field>& incoming,
                            const std::vector<std::string>& keys = {});

  // Creates the table if it is missing and its columns are declared. Gives an existing table the
  // declared properties, comment and new columns. Fails on any other difference from the
  // declaration.
  void ApplyDeclaration();

  // Commits the write together with the checkpoint, even if the write changes no row.
  std::optional<table::Version> Commit(cdc::UncommittedWrite write, table::PendingFiles& pending);
  // Commits the checkpoint alone, which also creates a staged table.
  void CommitCheckpoint(const char* operation);
  // Is the cdc::MergeCheckpoint of this object's commits.
  bool MergeCheckpoint(const table::Table& winner, cdc::State& state);
  // Whether the table does not exist yet, and the next commit will create it.
  bool is_staged() const { return is_staged_; }

 private:
  void AlterToMatch(table::NewTable declared);

  ClientContext& context_;
  const Dataset& dataset_;
  const TargetCommitter& committer_;
  sql::ResolvedTable name_;
  table::TablePtr table_;
  bool is_staged_ = false;
  bool replaces_ = false;  // Whether this is the first write of a full refresh.
  cdc::State state_;
  Checkpoint checkpoint_;
};

// Returns each name's position among the schema's visible columns, or engine::kNowhere. Fails if a
// column is named twice.
std::vector<size_t> PlaceByName(const table::Table& table, const table::Schema& schema,
                                const std::vector<std::string>& names);

}  // namespace tarn::pipeline
