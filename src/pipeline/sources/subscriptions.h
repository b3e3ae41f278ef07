#pragma once

#include <mutex>

#include "pipeline/plan/graph.h"
#include "pipeline/sources/source.h"

namespace tarn::pipeline {

// The sources of a run, which flows read each of them, and how far. Thread-safe.
class Subscriptions {
 public:
  // `wake` is called, on any thread, for each flow that reads a source which has advanced. It may
  // be null.
  explicit Subscriptions(std::function<void(FlowId)> wake) : wake_(std::move(wake)) {}

  // How a flow uses a source. Only a stream holds back the source's acknowledgements.
  enum Use : uint8_t { kWatch, kStream };

  // Makes `flow` a reader of the source that has `key`, and returns that source. If there is none
  // yet, it is made from `arguments`. Every flow must subscribe before the first Acknowledge.
  template <typename T, typename... Arguments>
  T& Subscribe(FlowId flow, Use use, const std::string& key, Arguments&&... arguments) {
    return static_cast<T&>(Add(flow, use, typeid(T).name() + key, [&] {
      return std::make_unique<T>(std::forward<Arguments>(arguments)...);
    }));
  }

  // The number of flows that stream from `source`.
  size_t CountStreams(const Source& source) const;
  // Every source, in the order in which they were made.
  std::vector<Source*> All() const;

  // Records that `flow` has durably consumed the source's input up to `position`.
  void Consume(FlowId flow, const Source& source, Source::Position position);
  // Gives each source the lowest position that its streams have consumed, if that has risen.
  void Acknowledge();

 private:
  // One source and its readers.
  struct Entry {
    std::unique_ptr<Source> source;
    std::set<FlowId> readers;
    std::map<FlowId, Source::Position> consumed;  // Only for the readers that stream.
    Source::Position acknowledged = 0;
  };

  Source& Add(FlowId flow, Use use, const std::string& key,
              const std::function<std::unique_ptr<Source>()>& make);

  const std::function<void(FlowId)> wake_;
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;  // By key.
  std::map<const Source*, Entry*> by_source_;
  std::vector<Source*> in_order_;
};

}  // namespace tarn::pipeline
