#pragma once

#include "pipeline/replica/topic_table.h"
#include "replica/commands/check.h"

namespace tarn::pipeline {

// Does for a replica of topics what replica::Check does for that of a database.
replica::Findings CheckTopics(ClientContext& context, const TopicTable::Shared& shared);

}  // namespace tarn::pipeline
