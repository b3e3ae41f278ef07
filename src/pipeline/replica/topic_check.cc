#include "pipeline/replica/topic_check.h"

#include "engine/duck/errors.h"
#include "engine/session/tables.h"
#include "pipeline/replica/table_names.h"
#include "pipeline/replica/transaction_reader.h"
#include "replica/run/lake_table.h"

namespace tarn::pipeline {

using catalog::ReplicaRecord;

replica::Findings CheckTopics(ClientContext& context, const TopicTable::Shared& shared) {
  const replica::Definition& definition = shared.definition;
  catalog::Catalog& catalog = replica::CatalogOf(context, definition);
  const ReplicaRecord record =
      ReplicaRecord::Load(catalog, definition.ns).value_or(ReplicaRecord());
  TopicCatalog topics(shared.sources, *shared.script, definition,
                      replica::TopicProgress::Of(record).default_schema);
  const TopicCatalog::Listing listing = topics.List();
  replica::Findings findings{.warnings = FindNamesWithoutTopic(definition, topics, listing.tables)};
  if (listing.transactions) {
    CheckTransactionTopic(*listing.transactions);
  } else {
    findings.warnings.emplace_back(
        "There is no transaction topic, so a query may see part of a transaction. To get one, give "
        "the connector provide.transaction.metadata=true.");
  }
  for (auto& [name, source] :
       NameTables(context, definition, topics, listing.tables, record, findings.problems)) {
    try {
      topics.Describe(source);
      topics.CheckUsable(source);
      engine::TablesOf(context).AssumeNamespace(catalog, name.ns);
      TopicTable(context, shared, name, source,
                 definition.RulesFor(topics.default_schema(), source.table), /*keeps_key=*/true)
          .DryRun(context, {.topic = source.topic, .described_ms = listing.described_ms});
      findings.tables.push_back(source.topic.name);
    } catch (const std::exception& exception) {
      findings.problems.push_back(
          Format("{}: {}", source.topic.name, duck::Translate(exception).message()));
    }
  }
  return findings;
}

}  // namespace tarn::pipeline
