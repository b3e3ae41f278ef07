#include "pipeline/sources/readers.h"

#include "base/text.h"
#include "catalog/sqlite/runs_file.h"
#include "engine/session/tables.h"
#include "format/table/history/versions.h"
#include "pipeline/run/checkpoint.h"

namespace tarn::pipeline {
namespace {

// A remote catalog may hold very many tables, so only the tables that the run log names are taken
// from it. `written` has those names.
std::vector<catalog::Entry> TablesToAsk(catalog::Catalog& catalog,
                                        const std::vector<std::string>& written) {
  std::vector<catalog::Entry> entries;
  if (!catalog.is_remote()) {
    for (const std::string& ns : catalog.ListNamespaces())
      std::ranges::move(catalog.List(ns), std::back_inserter(entries));
    return entries;
  }
  const std::string prefix = Lower(catalog.name()) + ".";
  for (const std::string& name : written) {
    if (!name.starts_with(prefix)) continue;
    // A table's own name may hold a dot too.
    for (size_t dot = name.rfind('.'); dot > prefix.size(); dot = name.rfind('.', dot - 1)) {
      const std::string ns = name.substr(prefix.size(), dot - prefix.size());
      if (auto entry = catalog.Find({ns, name.substr(dot + 1)})) entries.push_back(*entry);
    }
  }
  return entries;
}

// Returns an empty checkpoint for a table that is so damaged that no flow could go on writing it.
Checkpoint CheckpointOf(storage::ObjectStore& store, catalog::Catalog& catalog,
                        const catalog::TableName& name) try {
  std::vector<std::string> warnings;
  const table::TablePtr table = catalog.LoadTable(name, {warnings});
  const std::optional<cdc::State> state = table ? cdc::LoadState(store, *table) : std::nullopt;
  return state && !state->checkpoint.empty() ? Checkpoint::From(*state, *table) : Checkpoint();
} catch (const Error& error) {
  constexpr std::array kLasting = {sqlstate::kBadState, sqlstate::kUnsupported, sqlstate::kCorrupt,
                                   sqlstate::kNoFile, sqlstate::kWrongKind};
  if (std::ranges::count(kLasting, error.sqlstate()) == 0) throw;
  return {};
}

}  // namespace

int64_t Readers::NeededByKnown(engine::Tables& tables, storage::ObjectStore& store,
                               const table::Table& table) {
  return NeededBy(tables, store, known_[table.uuid()], table);
}

int64_t Readers::NeededByAll(engine::Tables& tables, storage::ObjectStore& store,
                             const table::Table& table) {
  const std::vector<std::string> written =
      catalog::RunsFile(tables.registry().warehouse()).TableNames();
  std::set<Name> candidates;
  for (const auto& catalog : tables.catalogs()) {
    for (const catalog::Entry& entry : TablesToAsk(*catalog, written)) {
      if (entry.kind == catalog::EntryKind::kTable && !entry.is_files && !entry.is_followed)
        candidates.emplace(catalog->name(), entry.name);
    }
  }
  return NeededBy(tables, store, candidates, table);
}

int64_t Readers::NeededBy(engine::Tables& tables, storage::ObjectStore& store,
                          const std::set<Name>& candidates, const table::Table& table) {
  const std::vector<const table::Version*> ancestry = table::Ancestry(table, table.current());
  std::set<Name> readers;
  int64_t needed = 0;
  for (const Name& name : candidates) {
    catalog::Catalog* catalog = tables.FindCatalog(name.first);
    if (catalog == nullptr) continue;
    for (const auto& [flow, checkpoint] : CheckpointOf(store, *catalog, name.second).flows) {
      for (const auto& [label, offset] : checkpoint.offsets) {
        const auto unread =
            offset.uuid == table.uuid() ? offset.FirstUnread(ancestry) : std::nullopt;
        if (!unread) continue;
        readers.insert(name);
        // The last version read is needed too: the next commit's rows are found by comparison with
        // it.
        needed = std::max(needed, static_cast<int64_t>(ancestry.size() - *unread) + 1);
      }
    }
  }
  known_[table.uuid()] = std::move(readers);
  return needed;
}

}  // namespace tarn::pipeline
