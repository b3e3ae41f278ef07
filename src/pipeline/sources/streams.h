#pragma once

#include "cdc/uncommitted_write.h"
#include "pipeline/sources/file_input.h"
#include "pipeline/sources/table_input.h"

namespace tarn::pipeline {

// All the streams of one flow, resolved for one statement. This class hands each stream to the
// flow's FileInput or to a TableInput, and drives those inputs together.
class Streams {
 public:
  // `files` is the flow's file input, which lasts from batch to batch. `checkpoint` is the target's
  // checkpoint. Both must outlive this object.
  Streams(ClientContext& context, const Dataset& dataset, const Flow& flow, FileInput& files,
          Checkpoint& checkpoint);

  // Sets every stream to its next batch, as FileInput::Choose and TableInput::Choose do.
  BatchPlan Choose(const FileInput::OnReject& on_reject, const FileInput::Rank& rank);
  // After Choose: makes the streams give their columns and no rows, for a dry run.
  void WithholdRows();
  // Updates the checkpoint's record of which source column fills which column of the target, for a
  // write that is about to commit. Fails as cdc::FollowColumns does.
  void FollowColumns(const cdc::UncommittedWrite& write);
  Backlog Measure();
  // Describes some input that a full refresh could not read again, if there is any.
  std::optional<std::string> FindLost();

 private:
  // Refuses input that one of `predecessors_` has read, as when a flow has been renamed.
  void CheckNotRead();

  ClientContext& context_;
  const Flow& flow_;
  FileInput& files_;
  FlowCheckpoint& checkpoint_;
  std::vector<TableInput> tables_;
  // If the flow's sources are new, the checkpoints of the table's flows that are no longer
  // declared.
  std::map<std::string, FlowCheckpoint> predecessors_;
};

// Whether the pipeline's tables that the flow reads exist yet.
bool HasInputs(ClientContext& context, const Flow& flow);

}  // namespace tarn::pipeline
