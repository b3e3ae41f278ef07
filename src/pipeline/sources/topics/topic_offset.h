#pragma once

#include "pipeline/run/checkpoint.h"
#include "pipeline/sources/path_state.h"

namespace tarn::pipeline {

// How far a flow has read one topic.
struct TopicPlace {
  // How far the flow has read one partition.
  struct Partition {
    int64_t next = 0;
    // The last record that was read, by which a log that has been cut back and refilled is known.
    int64_t last = -1;
    int32_t last_epoch = 0;
    // These two are as in files::Records.
    int64_t thinned_end = 0;
    std::string memory;
  };

  std::string name;
  int64_t as_of_ms = 0;  // Every record that the flow has yet to read was written after this time.
  std::vector<Partition> partitions;
};

// How far a flow has read all of its topics. docs/internals/on-disk-layout.md specifies its JSON.
struct TopicOffset {
  static TopicOffset Parse(const Offset& offset);
  // Returns an empty offset if the flow has no topics.
  Offset Print() const;

  std::map<std::string, TopicPlace> topics;  // By id, so that a cluster may change its address.
  PathStates streams;                        // By the stream's pattern.
};

}  // namespace tarn::pipeline
