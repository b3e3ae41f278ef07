#pragma once

#include "pipeline/replica/cut_planner.h"
#include "pipeline/replica/topic_catalog.h"

namespace tarn::pipeline {

// A topic that a cut must cover, with the offset from which each partition is unread.
struct UnreadTopic {
  const connector::Topic& topic;
  std::vector<int64_t> next;
};

// Fails unless the topic has its records in one order.
void CheckTransactionTopic(const connector::Topic& topic);

// Reads the transaction topic and the unread events, and returns the latest cut that they allow.
// The cut does not wait for the topics that are `left_out`.
CutPlanner::Cut ReadCut(const TopicCatalog& catalog, const connector::Topic& transactions,
                        CutPlanner::Progress progress, std::span<const UnreadTopic> topics,
                        const std::set<std::string>& left_out, int64_t described_ms);

}  // namespace tarn::pipeline
