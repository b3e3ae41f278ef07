#include "pipeline/replica/table_names.h"

#include "replica/run/lake_table.h"
#include "replica/run/table_set.h"
#include "replica/schema/column_guard.h"

namespace tarn::pipeline {

using catalog::ReplicaRecord;
using catalog::TableName;

std::map<TableName, TableTopic> NameTables(ClientContext& context,
                                           const replica::Definition& definition,
                                           TopicCatalog& topics, std::vector<TableTopic> listed,
                                           const ReplicaRecord& known,
                                           std::vector<std::string>& problems) {
  std::map<std::string, TableName> names;
  for (const auto& [name, entry] : known.tables) {
    if (entry.version_id && entry.status != ReplicaRecord::Table::kDropped)
      names[entry.source_name] = name;
  }
  const auto is_known = [&](const TableTopic& table) { return names.contains(table.topic.name); };
  std::erase_if(listed,
                [&](TableTopic& table) { return !is_known(table) && !topics.Describe(table); });
  // The guard compares new tables with those that have clauses, which costs a read of each topic.
  const bool has_new = !std::ranges::all_of(listed, is_known);
  std::vector<connector::SourceTable> described;
  for (TableTopic& table : listed) {
    const bool has_rules = definition.RulesFor(topics.default_schema(), table.table) != nullptr;
    if (!is_known(table) || (has_new && has_rules && topics.Describe(table)))
      described.push_back(table.table);
  }
  const replica::ColumnGuard guard(definition, topics.default_schema(), described);
  std::ranges::stable_partition(listed, is_known);
  std::map<TableName, std::string> taken;
  std::map<TableName, TableTopic> named;
  for (TableTopic& table : listed) {
    if (!is_known(table)) guard.Check(table.table);
    const TableName name =
        is_known(table) ? names.at(table.topic.name)
                        : replica::LakeNameOf(replica::CatalogOf(context, definition), definition,
                                              topics.default_schema(), table.table);
    const auto [first, is_free] =
        taken.try_emplace({Lower(name.ns), Lower(name.name)}, table.topic.name);
    if (is_free) {
      named[name] = std::move(table);
    } else {
      problems.push_back(Format(
          "The topic {} is not replicated, since its table would have the same name as that of {}",
          table.topic.name, first->second));
    }
  }
  return named;
}

std::vector<std::string> FindNamesWithoutTopic(const replica::Definition& definition,
                                               const TopicCatalog& topics,
                                               std::span<const TableTopic> listed) {
  if (listed.empty())
    return {Format("{} has no topic with events that the replica takes", definition.address.uri)};
  std::vector<connector::SourceTable> tables;
  for (const TableTopic& table : listed) tables.push_back(table.table);
  return replica::FindUnmatchedNames(definition, topics.default_schema(), tables);
}

}  // namespace tarn::pipeline
