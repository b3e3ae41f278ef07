#pragma once

#include "pipeline/replica/topic_table.h"
#include "replica/run/replicator.h"

// A replica whose source is the topics of a Debezium connector.
namespace tarn::pipeline {

// `shared.sources` must outlive the replicator. `forces_refresh` is as in TopicTable::Refresh.
std::unique_ptr<replica::Replicator> FollowTopics(const TopicTable::Shared& shared,
                                                  replica::Host host, bool forces_refresh);

}  // namespace tarn::pipeline
