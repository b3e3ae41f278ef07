#include "pipeline/sources/tables/readers.h"

#include "base/text.h"
#include "catalog/sqlite/runs_file.h"
#include "engine/session/tables.h"
#include "format/table/history/versions.h"
#include "pipeline/sources/tables/table_offset.h"
#include "pipeline/views/view_state.h"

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

// Returns how far the flows or the view that write a table have read other tables. Returns no
// offsets for a table that is so damaged that no flow could go on writing it.
std::vector<TableOffset> OffsetsOf(storage::ObjectStore& store, catalog::Catalog& catalog,
                                   const catalog::TableName& name) try {
  std::vector<std::string> warnings;
  const table::TablePtr table = catalog.LoadTable(name, {warnings});
  const std::optional<cdc::State> state = table ? cdc::LoadState(store, *table) : std::nullopt;
  if (!state || state->checkpoint.empty()) return {};
  const Checkpoint checkpoint = Checkpoint::From(*state, *table);
  std::vector<TableOffset> offsets = ViewState::Of(checkpoint).inputs;
  for (const auto& [flow_name, flow] : checkpoint.flows) {
    for (const auto& [label, offset] : ParseTableOffsets(flow.OffsetOf(kTablesKind)))
      offsets.push_back(offset);
  }
  return offsets;
} catch (const Error& error) {
  constexpr std::array kLasting = {sqlstate::kBadState, sqlstate::kUnsupported, sqlstate::kCorrupt,
                                   sqlstate::kNoFile, sqlstate::kWrongKind};
  if (std::ranges::count(kLasting, error.sqlstate()) == 0) throw;
  return {};
}

}  // namespace

int64_t Readers::NeededByKnown(engine::Tables& tables, storage::ObjectStore& store,
                               const table::Table& table) {
  std::unique_lock lock(mutex_);
  const std::set<Name> known = known_[table.uuid()];
  lock.unlock();
  return NeededBy(tables, store, known, table);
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
    for (const TableOffset& offset : OffsetsOf(store, *catalog, name.second)) {
      const auto unread = offset.uuid == table.uuid() ? offset.FirstUnread(ancestry) : std::nullopt;
      if (!unread) continue;
      readers.insert(name);
      // The last version read is needed too: the next commit's rows are found by comparison with
      // it.
      needed = std::max(needed, static_cast<int64_t>(ancestry.size() - *unread) + 1);
    }
  }
  const std::scoped_lock lock(mutex_);
  known_[table.uuid()] = std::move(readers);
  return needed;
}

}  // namespace tarn::pipeline
