#include "pipeline/run/maintenance.h"

#include "base/options.h"
#include "base/time.h"
#include "cdc/uncommitted_write.h"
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
            Readers& readers, std::optional<int64_t> read_since_ms) {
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
  if (read_since_ms) {
    // A version can become visible some time after its timestamp.
    const auto is_recent = [&](const table::Version* version) {
      return version->timestamp_ms >= *read_since_ms - kMillisPerMinute;
    };
    retention.min_versions = std::max<int64_t>(
        retention.min_versions,
        1 + std::ranges::count_if(table::Ancestry(table, table.current()), is_recent));
  }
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

// Returns null if the table is missing, or is not to be maintained.
table::TablePtr LoadToMaintain(ClientContext& context, const Dataset& dataset) {
  sql::BeginStatement(context);
  const sql::ResolvedTable name = sql::Locate(context, dataset.name).table;
  if (!name.exists) return nullptr;
  table::TablePtr table = name.Load(context);
  return table::FlagProperty(table->properties(), "pipelines.autoOptimize.managed", true) ? table
                                                                                          : nullptr;
}

}  // namespace

void CompactTable(ClientContext& context, const Dataset& dataset, MemoryBudget& budget) {
  const table::TablePtr table = LoadToMaintain(context, dataset);
  if (!table) return;
  const std::vector<table::LiveFilePtr> files = engine::FilesDueForMerge(*table);
  if (files.empty()) return;
  uint64_t bytes = 0;
  for (const table::LiveFilePtr& file : files) bytes += file->size_bytes;
  const MemoryBudget::Reservation reservation(budget, MemoryBudget::ForInput(bytes));
  table::PendingFiles pending(duck::StoreOf(context));
  table::Change change = engine::MergeFiles(context, *table, files, pending);
  if (change.files.empty()) return;
  change.operation = "OPTIMIZE";
  change.intent.is_frequent = true;
  cdc::Commit(context, table, std::move(change), pending);
}

void ExpireVersions(ClientContext& context, const Dataset& dataset, Readers& readers,
                    std::optional<int64_t> read_since_ms) {
  if (const table::TablePtr table = LoadToMaintain(context, dataset))
    Expire(engine::TablesOf(context), duck::StoreOf(context), *table, readers, read_since_ms);
}

}  // namespace tarn::pipeline
