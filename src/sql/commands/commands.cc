#include "sql/commands/commands.h"

#include <pwd.h>
#include <unistd.h>
#include "base/error.h"
#include "base/text.h"
#include "cdc/state/other_commands.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/session/tables.h"
#include "format/table/history/versions.h"
#include "sql/parser/options.h"

namespace tarn::sql {

std::optional<table::Version> CommitRows(ClientContext& context, const table::TablePtr& table,
                                         const std::string& operation, engine::Edited& edited,
                                         table::PendingFiles& pending) {
  table::Change& change = edited.change;
  if (!change.touches_files()) return std::nullopt;
  change.operation = operation;
  change.read = engine::TablesOf(context).reads()->Of(*table);
  if (edited.updated > 0) cdc::CheckMayUpdate(*duck::EnvironmentOf(context).io.store, *table);
  cdc::RememberDeletes(context, table, edited.deleted_rows, change, pending);
  return table->Commit(change, pending);
}

int64_t ParseDuration(const Syntax& duration, int64_t least) {
  constexpr std::pair<std::string_view, int64_t> kUnits[] = {
      {"minute", 60'000}, {"hour", 3'600'000}, {"day", 86'400'000}};
  const std::string unit = duration.Words().back();
  for (const auto& [name, millis] : kUnits) {
    if (Lower(unit) == name || Lower(unit) == Format("{}s", name)) {
      return duration.Integer(least, INT32_MAX, unit) * millis;
    }
  }
  Fail(sqlstate::kSyntax, "A retention is in DAYS, HOURS or MINUTES, not {}", unit);
}

Outcome WithVersion(Outcome outcome, const std::optional<table::Version>& version) {
  if (version) {
    outcome.summary += Format(" (version {})", table::Label(*version));
    outcome.counts["version"] = table::Label(*version);
  }
  return outcome;
}

Outcome DescribeApply(const std::string& table, const cdc::Report& report) {
  const cdc::Counts& counts = report.counts;
  Outcome outcome{Format("Applied {} to {}: {} stale, {} inserted, {} updated, {} deleted",
                         Count(counts.events, "event"), table, counts.stale, counts.inserted,
                         counts.updated, counts.deleted),
                  {{"events", counts.events},
                   {"stale", counts.stale},
                   {"inserted", counts.inserted},
                   {"updated", counts.updated},
                   {"deleted", counts.deleted},
                   {"ties", counts.ties + counts.tied_deletes}}};
  if (counts.skipped > 0) {
    outcome.summary += Format(", {} skipped", Count(counts.skipped, "other record"));
    outcome.counts["skipped"] = counts.skipped;
  }
  return WithVersion(std::move(outcome), report.version);
}

Outcome Listing(const std::vector<std::string>& names, const std::vector<Row>& rows, Types types) {
  types.resize(names.size(), LogicalType::VARCHAR);
  return {.rows = duck::Statement(duck::Rows(names, types, rows))};
}

table::Properties Unreserved(table::Properties properties, bool of_table) {
  std::erase_if(properties,
                [&](const auto& property) { return IsReserved(property.first, of_table); });
  return properties;
}

std::string SpellName(const catalog::Catalog& catalog, const catalog::TableName& name) {
  std::string text = Quoted(catalog.name());
  for (const std::string& part : Split(name.ns, '.'))
    text += "." + (part == catalog::kDefaultNamespace ? part : Quoted(part));
  return text + "." + Quoted(name.name);
}

table::Properties ShownProperties(ClientContext& context, const ResolvedRelation& relation) {
  if (relation.view) return Unreserved(relation.view->Load(context).properties, true);
  if (relation.files) return relation.files->schema.properties;
  table::Properties properties = relation.table->Describe().protocol;
  properties.merge(Unreserved(relation.table->properties(), true));
  return properties;
}

OnTaken::OnTaken(const Syntax& command)
    : replace_(command.Has("OrReplace")), if_missing_(command.Has("TarnIfNotExists")) {
  if (replace_ && if_missing_)
    command.Get("TarnIfNotExists")
        .Fail(sqlstate::kSyntax, "OR REPLACE and IF NOT EXISTS exclude each other");
}

std::optional<Outcome> OnTaken::Check(const ResolvedIdentifier& name, catalog::Kind kind) const {
  if (!replace_ && !if_missing_) name.CheckFree();
  name.CheckMayReplace(kind);
  if (!if_missing_ || !name.is_taken()) return std::nullopt;
  return Outcome{name.view.exists ? Format("View {} already exists", name.view.FullName())
                                  : Format("Table {} already exists", name.table.FullName())};
}

std::string Rename(ClientContext& context, catalog::Catalog& catalog, const catalog::Entry& entry,
                   const Name& name) {
  const ResolvedIdentifier target = Resolve(
      context, UnresolvedIdentifier{.name = name, .catalog = &catalog, .ns = entry.name.ns});
  if (target.table.catalog != &catalog) {
    duck::FailAt(name.location,
                 Error(sqlstate::kUnsupported,
                       Format("{} cannot leave its catalog", catalog.FullName(entry.name))));
  }
  const catalog::TableName renamed{target.table.name.ns, name.parts.back()};
  const bool changes_only_case = target.table.name == entry.name && renamed != entry.name;
  if (!changes_only_case) target.CheckFree();
  catalog.Rename(entry, renamed);
  return catalog.FullName(renamed);
}

std::string CurrentUser() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16'384> buffer{};
  ::getpwuid_r(::geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? Excerpt(found->pw_name) : std::to_string(::geteuid());
}

Name OptionalName(const Syntax& syntax, std::string_view rule) {
  const auto clause = syntax.Find(rule);
  return clause ? ParseName(clause->Get("TarnName")) : Name();
}

}  // namespace tarn::sql
