#include "pipeline/run/maintenance.h"

#include "base/options.h"
#include "base/time.h"
#include "cdc/state/state.h"
#include "engine/duck/environment.h"
#include "engine/maintenance/rewrite.h"
#include "engine/maintenance/vacuum.h"
#include "format/table/history/versions.h"
#include "format/table/properties.h"
#include "sql/dispatch.h"
#include "sql/resolver/resolver.h"

namespace tarn::pipeline {
namespace {

// A commit's cost grows with the number of versions kept, so a table that commits often does not
// keep its versions for days, unless its properties ask for that. Versions still have a minimum
// age, so that a query that has begun can finish.
table::Retention RetentionOf(const table::Table& table, int64_t now_ms) {
  const int64_t max_versions =
      FindInteger(table.properties(), "pipelines.maxVersions", 1).value_or(1'000);
  const int64_t min_age_ms =
      1'000 *
      std::min<int64_t>(
          FindInteger(table.properties(), "pipelines.minVersionAgeInSeconds", 0).value_or(3'600),
          INT32_MAX);
  const std::vector<const table::Version*> ancestry = table::Ancestry(table, table.current());
  if (std::ssize(ancestry) <= max_versions || table.settings().sets_version_age) return {};
  const int64_t age_ms = now_ms - ancestry[ancestry.size() - max_versions]->timestamp_ms;
  if (age_ms > table.settings().max_version_age_ms) return {};
  return {.max_age_ms = std::min(min_age_ms, table.settings().max_version_age_ms),
          .min_versions = max_versions};
}

void Expire(engine::Tables& tables, storage::ObjectStore& store, const table::Table& table,
            Readers& readers) {
  const int64_t now_ms = NowMillis();
  table::Retention retention = RetentionOf(table, now_ms);
  retention.spares_whole_versions = false;
  // Finding the files to remove reads all the table's metadata, so expiry waits until over a tenth
  // of the versions can go.
  const auto is_due = [&] {
    return table::PlanExpiry(table, now_ms, retention).metadata.expired.size() * 10 >
           table.history().versions().size();
  };
  if (!table.settings().may_remove_files || !store.MayRemove(table.location()) || !is_due()) return;
  for (const auto needed : {&Readers::NeededByKnown, &Readers::NeededByAll}) {
    retention.min_versions =
        std::max(retention.min_versions, (readers.*needed)(tables, store, table));
    if (!is_due()) return;
  }
  const auto files_of_state = [&](const std::string& state) {
    return cdc::FilesOfState(store, table, state);
  };
  engine::Vacuum(store, table, {.retention = retention, .files_of_state = files_of_state});
}

}  // namespace

void MaintainTable(ClientContext& context, const Dataset& dataset, Readers& readers) {
  sql::BeginStatement(context);
  const sql::ResolvedTable name = sql::Locate(context, dataset.name).table;
  if (!name.exists) return;
  table::TablePtr table = name.Load(context);
  if (!table::FlagProperty(table->properties(), "pipelines.autoOptimize.managed", true)) return;
  table::PendingFiles pending(duck::StoreOf(context));
  table::Change change = engine::MergeTiers(context, *table, pending);
  if (!change.files.empty()) {
    change.operation = "OPTIMIZE";
    change.intent.is_frequent = true;
    table->committer().Commit(change, pending);
    sql::BeginStatement(context);
    table = sql::Locate(context, dataset.name).table.Load(context);
  }
  Expire(engine::TablesOf(context), duck::StoreOf(context), *table, readers);
}

}  // namespace tarn::pipeline
