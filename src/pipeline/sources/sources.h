#pragma once

#include "pipeline/sources/files/file_source.h"
#include "pipeline/sources/subscriptions.h"
#include "pipeline/sources/topics/topic_source.h"

namespace tarn::pipeline {

// What the flows of one run share of their input. Thread-safe.
class Sources {
 public:
  // `wake` is as in Subscriptions. If it is null, nothing is watched that no stream reads.
  // `is_stopped` ends the waits for servers.
  Sources(ClientContext& context, std::function<void(FlowId)> wake,
          std::function<bool()> is_stopped = {});

  // Subscribes a flow to everything whose changes concern it: what it reads, and its own table,
  // which a user may restore, alter or drop.
  void Subscribe(ClientContext& context, FlowId id, const FlowSlot& slot);
  // Subscribes a flow to the files that `path` stands for.
  FileSource& SubscribeToFiles(FlowId id, Subscriptions::Use use, const std::string& path);

  // Returns the one connection of the run that has these servers and these options.
  connector::Broker& BrokerFor(const connector::TopicAddress& address, const OptionMap& options);
  const std::function<bool()>& is_stopped() const { return is_stopped_; }

  Subscriptions& subscriptions() { return subscriptions_; }
  ProgressLog& progress() { return progress_; }

 private:
  const bool watches_;
  const std::function<bool()> is_stopped_;
  std::mutex mutex_;
  std::map<std::pair<std::string, OptionMap>, std::unique_ptr<connector::Broker>> brokers_;
  ProgressLog progress_;
  Subscriptions subscriptions_;
};

}  // namespace tarn::pipeline
