#pragma once

#include "pipeline/sources/tables/table_stream.h"

namespace tarn::pipeline {

// The input of all of one flow's streams that read tables.
class TableInput final : public Input {
 public:
  void Begin(const Start& start) override;
  void Add(const Stream& stream, const sql::ResolvedRelation& relation,
           const Value& options) override;
  void Choose(const OnReject& on_reject, BatchPlan& plan) override;
  void WithholdRows() override;
  Offset Commit(const cdc::UncommittedWrite& write, table::PendingFiles& pending) override;
  std::optional<PassedInput> Pass(const cdc::UncommittedWrite& write) override;
  PassedInput PassedWithoutBatch() override { return passed_; }
  void Measure(Backlog& backlog) override;
  std::optional<std::string> FindLost(bool needs_history) override;
  std::optional<std::string> FindUnreadIn(const Offset& other) override;
  void End() override { streams_.clear(); }

  // Returns the offset after the batch. The offset records which source column fills which column
  // of the target, so this fails as cdc::FollowColumns does.
  Offset Reached(const cdc::UncommittedWrite& write);

 private:
  ClientContext* context_ = nullptr;
  PassedInput passed_;
  TableOffsets committed_;
  TableOffsets offsets_;  // Where the batch starts and, after Choose, where it ends.
  std::vector<TableStream> streams_;
};

}  // namespace tarn::pipeline
