#include "pipeline/sources/topics/topic_source.h"

namespace tarn::pipeline {

// A poll holds up other sources' polls, so only the flows wait long for a broker.
void TopicSource::Poll(ClientContext&) {
  constexpr int64_t kPatienceMs = 2'000;
  const std::scoped_lock lock(mutex_);
  std::optional<std::vector<connector::Topic>> topics;
  try {
    topics = broker_.Describe(address_, {.millis = kPatienceMs, .is_stopped = is_stopped_});
  } catch (const Error&) {
    topics.reset();
  }
  if (std::exchange(topics_, topics) != topics) Advance(latest() + 1);
}

}  // namespace tarn::pipeline
