#pragma once

#include <mutex>

#include "connector/broker.h"
#include "pipeline/sources/source.h"

namespace tarn::pipeline {

// The topics at one address. It advances whenever any of them has new records, or a new partition.
class TopicSource final : public Source {
 public:
  // `broker` must outlive the source.
  TopicSource(connector::Broker& broker, connector::TopicAddress address,
              std::function<bool()> is_stopped)
      : broker_(broker), address_(std::move(address)), is_stopped_(std::move(is_stopped)) {}

  void Poll(ClientContext& context) override;

 private:
  connector::Broker& broker_;
  const connector::TopicAddress address_;
  const std::function<bool()> is_stopped_;
  std::mutex mutex_;
  std::optional<std::vector<connector::Topic>> topics_;  // Nothing if the last poll failed.
};

}  // namespace tarn::pipeline
