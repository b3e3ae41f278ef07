#pragma once

#include "cdc/uncommitted_write.h"
#include "pipeline/sources/file_input.h"
#include "pipeline/sources/table_input.h"

namespace tarn::pipeline {

// All the streams of one flow, as the session's statement finds them.
class Streams {
 public:
  // `files` is the flow's, from batch to batch. `checkpoint` is its target's, and must outlive
  // this.
  Streams(ClientContext& context, const Dataset& dataset, const Flow& flow, FileInput& files,
          Checkpoint& checkpoint);

  // As FileInput::Choose and TableInput::Choose.
  BatchPlan Choose(const FileInput::OnReject& on_reject, const FileInput::Rank& rank);
  // After Choose: makes the streams give their columns and no rows, for a dry run.
  void WithholdRows();
  // Updates the checkpoint's record of which source column fills which column of the target, for a
  // write that is about to commit. Fails as cdc::FollowColumns does.
  void FollowColumns(const cdc::UncommittedWrite& write);
  Backlog Measure();
  // What a full refresh could not read again, if anything.
  std::optional<std::string> FindLost();

 private:
  // Refuses input that one of the predecessors has read.
  void CheckNotRead();

  ClientContext& context_;
  const Flow& flow_;
  FileInput& files_;
  FlowCheckpoint& checkpoint_;
  std::vector<TableInput> tables_;
  // If its sources are new: the table's flows that are no longer declared.
  std::map<std::string, FlowCheckpoint> predecessors_;
};

// Whether the pipeline's tables that the flow reads exist yet.
bool HasInputs(ClientContext& context, const Flow& flow);

}  // namespace tarn::pipeline
