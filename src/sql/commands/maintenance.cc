// OPTIMIZE, REORG, VACUUM and RESTORE.

#include "base/error.h"
#include "base/text.h"
#include "catalog/sqlite/runs_file.h"
#include "cdc/state/manual_deletes.h"
#include "cdc/state/restore.h"
#include "cdc/state/state.h"
#include "cdc/uncommitted_write.h"
#include "engine/cache/table_cache.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/maintenance/rewrite.h"
#include "engine/maintenance/vacuum.h"
#include "engine/session/tables.h"
#include "format/table/history/versions.h"
#include "sql/command.h"
#include "sql/commands/listing.h"
#include "sql/commands/materialized_views.h"
#include "sql/commands/registry.h"
#include "sql/commands/row_commits.h"
#include "sql/parser/duration_syntax.h"
#include "sql/resolver/versions.h"

namespace tarn::sql {
namespace {

// OPTIMIZE, and REORG ... APPLY (PURGE).
class Compact final : public CommandOn<UnresolvedTable> {
 public:
  explicit Compact(const Syntax& syntax)
      : CommandOn({.name = ParseTarget(syntax.Get("TarnTarget")), .or_branch = true}),
        purge_(syntax.Has("TarnPurge")) {
    if (const auto where = syntax.Find("TarnWhere")) where_ = where->Expression();
  }

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const override {
    const table::TablePtr table = target.Load(context);
    table::PendingFiles pending(duck::StoreOf(context));
    table::Change change = purge_
                               ? engine::PurgeDeletes(context, *table, pending)
                               : engine::Optimize(context, table, DefaultAlias(this->target().name),
                                                  where_ ? where_->Copy() : nullptr, pending);
    change.operation = purge_ ? "REORG" : "OPTIMIZE";
    if (purge_) cdc::PurgeState(context, table, change, pending);
    Outcome outcome{Format("Rewrote {} of {} into {}", Count(change.files.removed.size(), "file"),
                           table->name(), change.files.added.size()),
                    {{"files_removed", std::ssize(change.files.removed)},
                     {"files_added", std::ssize(change.files.added)}}};
    if (!change.files.empty() || change.intent.purges)
      outcome = WithVersion(std::move(outcome), Commit(context, table, change, pending));
    if (!purge_) return outcome;
    catalog::RunsFile(engine::TablesOf(context).registry().warehouse()).EraseErrors();
    engine::ClearCache(context, *table);
    return outcome;
  }

  static std::optional<table::Version> Commit(ClientContext& context, const table::TablePtr& table,
                                              const table::Change& change,
                                              table::PendingFiles& pending) {
    const std::optional<table::Version> version = cdc::Commit(context, table, change, pending);
    // The metadata that records a file's removal includes the file's partition values. If no new
    // file has the same values, a purge must erase them too, which takes a second, empty commit.
    const bool leaves_values =
        change.intent.purges &&
        std::ranges::any_of(change.files.removed, [&](const table::LiveFilePtr& file) {
          return !file->partition.empty() &&
                 (file->CountLive() == 0 || file->spec->id != table->spec()->id);
        });
    const table::TablePtr next = leaves_values ? table->Reload() : nullptr;
    if (!next) return version;
    return cdc::Commit(context, next,
                       {.operation = change.operation,
                        .intent = {.changes_rows = false, .purges = true},
                        .read = table::Predicate::False()},
                       pending);
  }

  bool purge_;
  ParsedExpr where_;
};

void WarnOfRetainedData(const engine::VacuumResult& vacuumed, const table::Table& table,
                        std::vector<std::string>& warnings) {
  const table::Settings& settings = table.settings();
  if (vacuumed.shares_folder) {
    warnings.push_back(
        Format("Another table has metadata in '{}', so the orphan files of {} were not removed.",
               table.location(), table.name()));
  }
  if (vacuumed.keeps_purged_versions) {
    warnings.push_back(
        Format("A tag, a branch or '{}' keeps other versions of {}, which may hold the rows that "
               "its REORG erased.",
               settings.min_versions_property, table.name()));
  }
  if (vacuumed.keeps_purged_records) {
    warnings.push_back(
        Format("The log of {} from before its REORG is kept as long as '{}' says, and may show "
               "values of deleted rows. To erase them now, set that property to '{}' and run "
               "REORG and VACUUM again.",
               table.name(), settings.record_age_property, settings.zero_record_age));
  }
}

class Vacuum final : public CommandOn<UnresolvedTable> {
 public:
  explicit Vacuum(const Syntax& syntax)
      : CommandOn({ParseTarget(syntax.Get("TarnTarget"))}), dry_run_(syntax.Has("TarnDryRun")) {
    if (const auto retain = syntax.Find("TarnDuration")) retain_ms_ = ParseRetention(*retain, 0);
  }

  Effect effect() const override { return dry_run_ ? Effect::kNone : Effect::kCatalog; }

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const override {
    // A dry run is refused too, because it would not know of a transaction's uncommitted files.
    CheckMayChangeCatalog(context);
    const table::TablePtr table = target.Load(context);
    storage::ObjectStore& store = duck::StoreOf(context);
    const engine::VacuumResult vacuumed =
        engine::Vacuum(store, *table,
                       {.retention = {.max_age_ms = retain_ms_},
                        .dry_run = dry_run_,
                        .files_of_state = [&](const std::string& state) {
                          return cdc::FilesOfState(store, *table, state);
                        }});
    if (!dry_run_) engine::ClearCache(context, *table);
    WarnOfRetainedData(vacuumed, *table, duck::EnvironmentOf(context).warnings);
    Outcome outcome{
        Format("{} {} of {} and {} {}", dry_run_ ? "Would expire" : "Expired",
               Count(vacuumed.versions, "version"), table->name(), dry_run_ ? "remove" : "removed",
               Count(vacuumed.paths.size(), "file")),
        {{"versions_expired", vacuumed.versions}, {"files_removed", std::ssize(vacuumed.paths)}}};
    if (!dry_run_) return outcome;
    std::vector<Row> rows;
    for (const std::string& path : vacuumed.paths) rows.push_back({Value(TextOrExcerpt(path))});
    outcome.rows = Listing({"path"}, rows).rows;
    return outcome;
  }

  bool dry_run_;
  std::optional<int64_t> retain_ms_;
};

class Restore final : public CommandOn<UnresolvedTable> {
 public:
  explicit Restore(const Syntax& syntax)
      : CommandOn({ParseTarget(syntax.Get("TarnTarget"))}),
        by_time_(syntax.Has("TarnAtTime")),
        when_(syntax.Get(by_time_ ? "TarnAtTime" : "TarnAtVersion").Expression()) {}

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const override {
    const table::TablePtr table = target.Load(context);
    const Value when = duck::Evaluate(context, when_->Copy());
    const table::Version& version =
        by_time_ ? table::GetVersionAt(*table, ToMillis(context, when, false))
                 : VersionNamed(*table, when);
    table::PendingFiles pending(duck::StoreOf(context));
    table::Change change = engine::Restore(context, *table, version, pending);
    cdc::RestoreState(duck::StoreOf(context), *table, version, change, pending);
    // A version that was written to a branch has no state, and the state holds a view's only text.
    if (change.state == "" &&
        std::ranges::count(table::Ancestry(*table, table->current()), version.id,
                           &table::Version::id) == 0 &&
        MaterializedViews::Of(context).HasStatement(context, target))
      Fail(sqlstate::kBadState,
           "Version {} of the materialized view {} does not hold its query. Restore a version that "
           "Tarn wrote to the main branch.",
           table::Label(version), table->name());
    change.operation = "RESTORE";
    Outcome outcome{
        Format("Restored {} to the contents of version {}", table->name(), table::Label(version))};
    if (change.files.empty() && !change.metadata.schema && !change.state) return outcome;
    return WithVersion(std::move(outcome), cdc::Commit(context, table, change, pending));
  }

  bool by_time_;
  ParsedExpr when_;
};

}  // namespace

void AddMaintenanceCommands(Grammar& grammar) {
  grammar.Add("TarnDryRun <- 'DRY' 'RUN'");
  AddCommand<Compact>(grammar, "TarnOptimize <- 'OPTIMIZE' 'TABLE'? TarnTarget TarnWhere?");
  AddCommand<Compact>(grammar,
                      "TarnReorg <- 'REORG' 'TABLE'? TarnTarget 'APPLY' '(' TarnPurge ')'");
  AddCommand<Vacuum>(
      grammar, "TarnVacuum <- 'VACUUM' 'TABLE'? TarnTarget ('RETAIN' TarnDuration)? TarnDryRun?");
  AddCommand<Restore>(
      grammar, "TarnRestore <- 'RESTORE' 'TABLE'? TarnTarget 'TO'? (TarnAtVersion / TarnAtTime)");
}

}  // namespace tarn::sql
