#pragma once

#include "pipeline/sources/files/file_input.h"
#include "pipeline/sources/tables/table_input.h"
#include "pipeline/sources/topics/topic_input.h"

namespace tarn::pipeline {

// All the input of one flow. This class hands each of the flow's streams to the Input of its kind,
// drives those inputs together, and keeps their offsets in the checkpoint and the ProgressLog. The
// object lasts from batch to batch. Not thread-safe.
class FlowInputs {
 public:
  // `sources` and the slot's graph must outlive this object.
  FlowInputs(Sources& sources, FlowId id, const FlowSlot& slot)
      : sources_(sources), slot_(slot), files_(sources, id), topics_(sources, id, slot) {}

  // One batch, or one look at the input. It must not outlast the statement.
  class Batch {
   public:
    // `target` is the flow's table, or null if there is none yet. `checkpoint` is the table's, and
    // must outlive this object.
    Batch(ClientContext& context, FlowInputs& inputs, const table::Table* target,
          Checkpoint& checkpoint);
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;
    ~Batch();

    // These do what the methods of Input do, for every stream.
    BatchPlan Choose(const Input::OnReject& on_reject);
    void WithholdRows();
    Backlog Measure();
    std::optional<std::string> FindLost();

    // Whether the flow has committed or passed any input.
    bool has_begun() const { return has_committed_ || !LoadPassed().empty(); }

    // For a dry run: fails where Commit would find that a source's columns no longer fit.
    void CheckColumns(const cdc::UncommittedWrite& write) { inputs_.tables_.Reached(write); }
    // Moves the checkpoint past the batch, and then calls `commit`. `has_rows` says whether the
    // batch gave the write any row.
    void Commit(const cdc::UncommittedWrite& write, table::PendingFiles& pending, bool has_rows,
                const std::function<void()>& commit);
    // Records that the batch gave `write` no rows. Returns false if it should be committed instead.
    bool Pass(const cdc::UncommittedWrite& write);
    // Records only the input that Choose could tell is of no concern to the flow.
    void PassWithoutBatch();

   private:
    using Passed = std::map<std::string, PassedInput>;  // By kind.

    std::string LineageFor(const table::Table* target) const;
    void Begin();
    Passed LoadPassed() const;
    void SavePassed(const Passed& passed) const;
    // Refuses input that one of `predecessors_` has read, as when a flow has been renamed.
    void CheckNotRead();

    ClientContext& context_;
    FlowInputs& inputs_;
    const Flow& flow_;
    Checkpoint& checkpoint_;
    const std::map<std::string, Input*> by_kind_;
    const bool has_committed_;
    FlowCheckpoint stored_;  // The flow's entry in the checkpoint, or one for its first commit.
    std::string lineage_;    // Under which the flow's progress is kept.
    // If the flow's sources are new, the checkpoints of the table's flows that are no longer
    // declared.
    std::map<std::string, FlowCheckpoint> predecessors_;
  };

  FileInput& files() { return files_; }
  TopicInput& topics() { return topics_; }
  // Call this after a batch has failed. Returns true if some of its input had no column with a
  // type, and then makes the next batch take more input.
  bool WaitForColumns() { return files_.WaitForColumns() || topics_.WaitForColumns(); }
  // Makes the next batch look at all the input again, as is needed after a failure.
  void Rewind();
  // Makes the flow start afresh, for a full refresh. `before` is its checkpoint until now.
  void BeginRefresh(storage::ObjectStore& store, const FlowCheckpoint& before);
  // Call this once the refresh has committed.
  void EndRefresh(storage::ObjectStore& store);

 private:
  Sources& sources_;
  const FlowSlot slot_;
  FileInput files_;
  TableInput tables_;
  TopicInput topics_;
  std::string lineage_;           // As in the last batch.
  std::string refresh_id_;        // Random during a full refresh, and otherwise empty.
  std::string refresh_progress_;  // It goes to the ProgressLog only once the refresh has committed.
};

// Whether the pipeline's tables that the flow reads exist yet.
bool HasInputs(ClientContext& context, const Flow& flow);

}  // namespace tarn::pipeline
