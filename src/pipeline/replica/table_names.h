#pragma once

#include "catalog/replica_record.h"
#include "pipeline/replica/topic_catalog.h"

namespace tarn::pipeline {

// Gives each topic its table's name in the lake. A table whose name is not yet `known` is left out
// until its topic has an event, and gets a `problem` if it cannot be replicated.
std::map<catalog::TableName, TableTopic> NameTables(ClientContext& context,
                                                    const replica::Definition& definition,
                                                    TopicCatalog& topics,
                                                    std::vector<TableTopic> listed,
                                                    const catalog::ReplicaRecord& known,
                                                    std::vector<std::string>& problems);

// Returns a warning for each name in the definition that matches none of the `listed` tables.
std::vector<std::string> FindNamesWithoutTopic(const replica::Definition& definition,
                                               const TopicCatalog& topics,
                                               std::span<const TableTopic> listed);

}  // namespace tarn::pipeline
