#pragma once

#include "pipeline/sources/files/file_source.h"
#include "pipeline/sources/subscriptions.h"

namespace tarn::pipeline {

// What the flows of one run share of their input. Thread-safe.
class Sources {
 public:
  // `wake` is as in Subscriptions. If it is null, nothing is watched that no stream reads.
  Sources(ClientContext& context, std::function<void(FlowId)> wake);

  // Subscribes a flow to everything whose changes concern it: what it reads, and its own table,
  // which a user may restore, alter or drop.
  void Subscribe(ClientContext& context, FlowId id, const FlowSlot& slot);
  // Subscribes a flow to the files that `path` stands for.
  FileSource& SubscribeToFiles(FlowId id, Subscriptions::Use use, const std::string& path);

  Subscriptions& subscriptions() { return subscriptions_; }
  ProgressLog& progress() { return progress_; }

 private:
  const bool watches_;
  ProgressLog progress_;
  Subscriptions subscriptions_;
};

}  // namespace tarn::pipeline
