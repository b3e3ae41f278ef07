#pragma once

#include "connector/broker.h"
#include "pipeline/plan/graph.h"

namespace tarn::pipeline {

// The options of a stream or a replica that are about its topics, and not about their format.
struct TopicOptions {
  // Where a flow begins in a topic that it has never read.
  enum Start : uint8_t { kUnset, kEarliest, kLatest, kTime };

  // Takes its options out of `options`. A relative path starts at the folder of `script`.
  static TopicOptions Take(OptionMap& options, const Script& script);

  OptionMap connection;  // For connector::Broker.
  Start start = kUnset;
  int64_t start_ms = 0;
  bool skips_gaps = false;
  uint64_t max_bytes = 0;
  int64_t timeout_ms = 0;
};

}  // namespace tarn::pipeline
