#pragma once

#include "pipeline/plan/graph.h"
#include "pipeline/run/checkpoint.h"
#include "pipeline/sources/input.h"

namespace tarn::pipeline {

// One stream that reads a table: its rows as they are, and then what each later commit did.
class TableInput {
 public:
  TableInput(ClientContext& context, Stream& stream, table::TablePtr table, const Value& options,
             const FlowCheckpoint& checkpoint);

  const std::string& label() const { return label_; }
  const table::Table& table() const { return *table_; }
  // Empty if it has yet to start.
  const std::string& stored_label() const { return stored_label_; }

  // The id of the last version that earlier batches have read.
  std::optional<int64_t> last_read() const {
    return offset_ ? std::optional(offset_->version_id) : std::nullopt;
  }

  // Sets the stream to the next commits, and moves `checkpoint` past them. Streams of one table
  // must share `most_bytes`, to move in step.
  BatchPlan Choose(FlowCheckpoint& checkpoint, uint64_t most_bytes) const;
  // Sets the stream to no commits.
  void WithholdRows() const { Bind({table_->schema()}); }
  uint64_t most_bytes() const { return most_bytes_; }

  void Measure(Backlog& backlog) const;
  // Whether it has read rows or changes that starting again would not give it.
  bool HasLost(bool needs_history) const;

 private:
  // Where the unread versions start in the table's line. Fails if that is not known.
  size_t FirstUnread() const;
  table::CommitRows RowsOf(size_t position) const;
  void Bind(table::ChangePlan plan) const;

  ClientContext& context_;
  Stream& stream_;
  table::TablePtr table_;
  table::TablePtr committed_;  // which differs in a dry run
  std::string label_;
  std::vector<const table::Version*> line_;
  std::optional<Offset> offset_;
  std::string stored_label_;  // which differs after a rename, or a switch to CHANGES
  uint64_t most_bytes_;
  bool quarantines_;
};

}  // namespace tarn::pipeline
