#include "replica/commands/verify.h"

#include "base/text.h"
#include "engine/session/tables.h"
#include "replica/commands/table_comparison.h"

namespace tarn::replica {

std::vector<Verdict> Verify(ClientContext& context, const StoredReplica& replica,
                            const std::optional<catalog::TableName>& only, bool repairs) {
  const std::unique_ptr<connector::Database> database = replica.Connect(context);
  if (!database)
    Fail(sqlstate::kUnsupported,
         "The replica {} reads topics, so VERIFY has no database to compare it with",
         replica.FullName());
  // The log is copied first, so that it starts no later than any version that is loaded here.
  LogCopy log(context, *database, replica.record);
  const catalog::ReplicaRecord record = StoredReplica::Load(replica.catalog, replica.ns).record;
  std::vector<std::pair<Verdict, table::TablePtr>> tables;
  for (const auto& [name, entry] : record.tables) {
    if (only ? name != *only : entry.status == catalog::ReplicaRecord::Table::kDropped) continue;
    auto& [verdict, table] = tables.emplace_back(Verdict{.table = name}, nullptr);
    if (entry.status == catalog::ReplicaRecord::Table::kCurrent) {
      table = engine::TablesOf(context).Load(replica.catalog, name);
      if (!table) verdict.note = "The table has been dropped from the lake.";
    } else {
      verdict.note = Trim(Format("The table is {}. {}", entry.StatusName(), entry.note));
    }
  }

  std::vector<Verdict> verdicts;
  for (auto& [verdict, table] : tables) {
    try {
      if (table) {
        TableComparison comparison(context, *database, log, table);
        comparison.Compare(verdict);
        if (repairs) comparison.Repair(verdict);
      }
    } catch (const Error& error) {
      if (error.sqlstate() != sqlstate::kMustCopy && error.sqlstate() != sqlstate::kBadCast) throw;
      verdict.note = Format("{}. Run the replica, and then verify again.", error.message());
    }
    verdicts.push_back(std::move(verdict));
  }
  return verdicts;
}

}  // namespace tarn::replica
