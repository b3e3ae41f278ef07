#include "replica/run/table_set.h"

#include "base/text.h"
#include "replica/run/lake_table.h"
#include "replica/schema/column_guard.h"

namespace tarn::replica {

using catalog::TableName;
using connector::SourceTable;

std::vector<std::string> FindUnmatchedNames(const Definition& definition,
                                            std::string_view default_schema,
                                            std::span<const SourceTable> tables) {
  std::vector<TablePattern> patterns = definition.tables;
  for (const TableRules& rules : definition.rules) patterns.push_back(rules.table);
  std::vector<std::string> warnings;
  for (const TablePattern& pattern : patterns) {
    const auto matches = [&](const SourceTable& table) {
      return pattern.Matches(default_schema, table.schema, table.name);
    };
    if (std::ranges::none_of(tables, matches))
      warnings.push_back(
          Format("{} matches none of the tables that the replica takes", pattern.ToString()));
  }
  return warnings;
}

TableSet::TableSet(const Shared& shared, const catalog::ReplicaRecord& record, Failures& failures)
    : shared_(shared), failures_(failures) {
  for (const auto& [name, entry] : record.tables)
    followers_.try_emplace(name, shared, name, entry, failures[name]);
}

// The lake's names ignore case, and the source's may not. A table that has a follower comes first.
TableSet::Named TableSet::Name(catalog::Catalog& catalog, std::vector<SourceTable> tables,
                               std::vector<Error>& errors) {
  const auto name_of = [&](const SourceTable& table) -> TableName {
    const auto [ns, is_new] = namespaces_.try_emplace(
        Lower(table.schema) + (table.schema == shared_.default_schema ? "" : "."));
    if (is_new)
      ns->second = LakeNameOf(catalog, shared_.definition, shared_.default_schema, table).ns;
    return {.ns = ns->second, .name = table.name};
  };
  std::ranges::stable_partition(tables, [&](const SourceTable& table) {
    const auto follower = followers_.find(name_of(table));
    return follower != followers_.end() && follower->second.entry().source_id == table.id;
  });
  const std::set<uint64_t> reported = std::exchange(refused_, {});
  Named named;
  std::map<TableName, std::string> taken;
  for (SourceTable& table : tables) {
    const TableName name = name_of(table);
    const auto [first, is_free] =
        taken.try_emplace({Lower(name.ns), Lower(name.name)}, table.FullName());
    if (is_free) {
      named[name] = std::move(table);
    } else if (refused_.insert(table.id).second && !reported.contains(table.id)) {
      errors.emplace_back(
          sqlstate::kTableExists,
          Format("{} is not replicated, since its name differs from that of {} only in case",
                 table.FullName(), first->second));
    }
  }
  return named;
}

// Renames one table whose new name is free, and returns whether there was one. If the process dies
// before the record is saved, the table is copied again under its new name.
bool TableSet::FollowRename(ClientContext& context, const Named& tables,
                            catalog::ReplicaRecord& saved) {
  catalog::Catalog& catalog = CatalogOf(context, shared_.definition);
  for (const auto& [name, table] : tables) {
    if (followers_.contains(name)) continue;
    const auto old = std::ranges::find_if(followers_, [&](const auto& follower) {
      const Follower::Entry entry = follower.second.entry();
      return entry.source_id == table.id && entry.status != Follower::Entry::kDropped;
    });
    if (old == followers_.end()) continue;
    const std::optional<catalog::Entry> entry = catalog.Find(old->first);
    const std::optional<catalog::Entry> holder = catalog.Find(name);
    if (!entry || !old->second.entry().version_id || (holder && holder->name != entry->name) ||
        HasControlCharacter(name.ns + name.name))
      continue;
    catalog.CreateNamespace(name.ns, {{table::kOwnerKey, shared_.definition.owner}});
    catalog.Rename(*entry, name);
    catalog::ReplicaRecord next = saved;
    next.tables[name] = next.tables.extract(old->first).mapped();
    next.Save(catalog, shared_.definition.ns, saved);
    saved = std::move(next);
    auto node = followers_.extract(old);
    node.key() = name;
    node.mapped().Rename(name);
    followers_.insert(std::move(node));
    return true;
  }
  return false;
}

void TableSet::Review(ClientContext& context, std::vector<SourceTable> tables,
                      catalog::ReplicaRecord& saved, std::vector<Error>& errors) {
  const Definition& definition = shared_.definition;
  catalog::Catalog& catalog = CatalogOf(context, definition);
  const ColumnGuard guard(definition, shared_.default_schema, tables);
  Named named = Name(catalog, std::move(tables), errors);
  while (FollowRename(context, named, saved)) continue;

  // The record names a table before the table exists, so that no reader takes it for an empty one.
  catalog::ReplicaRecord next = saved;
  for (const auto& [name, table] : named) {
    const Follower::Entry entry{.source_id = table.id, .source_name = table.FullName()};
    if (followers_.try_emplace(name, shared_, name, entry, failures_[name]).second)
      next.tables[name] = entry;
  }
  next.Save(catalog, definition.ns, saved);
  saved = std::move(next);

  SourceView view(shared_.database);
  for (auto& [name, follower] : followers_) {
    const auto table = named.find(name);
    if (table == named.end()) {
      follower.Retire("The source has dropped it, or the replica no longer takes it.");
      continue;
    }
    const Follower::Entry entry = follower.entry();
    if (!entry.version_id || entry.source_id != table->second.id ||
        entry.status != Follower::Entry::kCurrent)
      guard.Check(table->second);
    follower.Review(std::move(table->second), view);
  }
  // The record forgets a table that is in neither the source nor the lake.
  std::erase_if(followers_, [&](const auto& follower) {
    return follower.second.entry().status == Follower::Entry::kDropped &&
           !catalog.Find(follower.first);
  });
}

std::map<TableName, Follower::Entry> TableSet::entries() const {
  std::map<TableName, Follower::Entry> entries;
  for (const auto& [name, follower] : followers_) entries[name] = follower.entry();
  return entries;
}

}  // namespace tarn::replica
