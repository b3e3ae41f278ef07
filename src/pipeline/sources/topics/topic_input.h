#pragma once

#include "pipeline/sources/input.h"
#include "pipeline/sources/sources.h"
#include "pipeline/sources/topics/topic_reader.h"

namespace tarn::pipeline {

// The input of all of one flow's streams that read topics. A topic that several of them read is in
// the same batch for all.
class TopicInput final : public Input {
 public:
  // `sources` and the slot's graph must outlive this object.
  TopicInput(Sources& sources, FlowId flow, const FlowSlot& slot)
      : sources_(sources), flow_(flow), slot_(slot) {}

  void Begin(const Start& start) override;
  void Add(const Stream& stream, const sql::ResolvedRelation& relation,
           const Value& options) override;
  void Choose(const OnReject& on_reject, BatchPlan& plan) override;
  void WithholdRows() override;
  Offset Commit(const cdc::UncommittedWrite& write, table::PendingFiles& pending) override;
  std::optional<PassedInput> Pass(const cdc::UncommittedWrite& write) override;
  PassedInput PassedWithoutBatch() override;
  void End() override;
  void Measure(Backlog& backlog) override;
  std::optional<std::string> FindLost(bool needs_history) override;
  std::optional<std::string> FindUnreadIn(const Offset& other) override;

  // As in FileInput.
  bool WaitForColumns();
  // Makes the next batch a much larger one. Returns false if that would not give it more records.
  bool Enlarge();
  bool has_more() const { return has_more_; }

  // What a replica has settled for the flow of one of its tables, which reads one topic.
  struct Assignment {
    connector::Topic topic;
    int64_t described_ms = 0;
    std::vector<int64_t> stops;                           // As in TopicReader.
    std::optional<std::vector<std::string>> key_columns;  // As in files::Source.
    bool accepts_late_start = false;  // Whether the topic may have discarded its first records.
  };
  // The assignment holds for all later batches. The flow then does not poll its topic.
  void Assign(Assignment assignment) { assignment_ = std::move(assignment); }
  // Where the flow is once its last batch has been committed or passed.
  const TopicOffset& reached() const { return reached_; }

 private:
  // One stream, for one batch.
  struct TopicStream {
    const Stream* stream = nullptr;
    connector::TopicAddress address;
    TopicOptions options;
    connector::Broker* broker = nullptr;
    files::Source format;
  };

  void ForEachTopic(const TopicStream& stream,
                    const std::function<void(const TopicReader&, const TopicPlace&)>& visit);
  bool Bind(const OnReject& on_reject, bool withholds_rows);
  Offset Reach();

  Sources& sources_;
  const FlowId flow_;
  const FlowSlot slot_;
  std::optional<Assignment> assignment_;
  // By a topic's id, when its settings were last asked for, and what they were.
  std::map<std::string, std::pair<int64_t, std::optional<int64_t>>> tombstone_lifetimes_;
  uint64_t min_bytes_ = 1;  // WaitForColumns and Enlarge raise this minimum for a batch.

  // The rest describes the current batch.
  ClientContext* context_ = nullptr;
  std::vector<TopicStream> streams_;
  Offset committed_;
  PassedInput passed_;
  TopicOffset offset_;  // Before the batch.
  TopicOffset reached_;
  std::map<std::string, TopicReader::Fetched> fetched_;  // By the topic's id.
  bool has_more_ = false;
  bool lacks_columns_ = false;
};

}  // namespace tarn::pipeline
