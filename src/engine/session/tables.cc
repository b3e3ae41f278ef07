#include "engine/session/tables.h"

#include "base/text.h"
#include "base/time.h"
#include "catalog/path_tables.h"
#include "engine/duck/environment.h"
#include "engine/duck/types/time_zone.h"

namespace tarn::engine {

void Reads::Add(const table::Table& table, table::Predicate rows) {
  const std::scoped_lock lock(mutex_);
  by_uuid_[table.uuid()].push_back(std::move(rows));
}

table::Predicate Reads::Of(const table::Table& table) const {
  const std::scoped_lock lock(mutex_);
  table::Predicate any = table::Predicate::False();
  if (const auto found = by_uuid_.find(table.uuid()); found != by_uuid_.end())
    any.children = found->second;
  return any;
}

const std::vector<std::shared_ptr<catalog::Catalog>>& Tables::catalogs() {
  if (catalogs_.empty()) catalogs_ = registry_->List();
  return catalogs_;
}

catalog::Catalog* Tables::FindCatalog(std::string_view name) {
  for (const auto& catalog : catalogs()) {
    if (EqualsFolded(catalog->name(), name)) return catalog.get();
  }
  return nullptr;
}

std::optional<std::string> Tables::FindNamespace(catalog::Catalog& catalog, const std::string& ns) {
  for (const auto& [key, entry] : found_) {
    if (key.first == &catalog && entry.name.ns == ns) return ns;
  }
  if (auto found = catalog.FindNamespace(ns)) return found;
  for (const auto& [owner, assumed] : assumed_) {
    // A namespace exists if any namespace inside it does.
    if (owner == catalog.name() && Lower(assumed + ".").starts_with(Lower(ns + ".")))
      return assumed.substr(0, ns.size());
  }
  return std::nullopt;
}

std::optional<catalog::Entry> Tables::Find(catalog::Catalog& catalog,
                                           const catalog::TableName& name) {
  if (const auto found = found_.find({&catalog, name}); found != found_.end()) return found->second;
  if (auto entry = catalog.Find(name)) {
    found_[{&catalog, entry->name}] = *entry;
    return found_[{&catalog, name}] = *entry;
  }
  // The transaction may have created the table, or have read it before it was dropped.
  for (const auto& [key, table] : tables_) {
    const auto& [owner, known] = key;
    if (table && owner == &catalog && EqualsFolded(known.ns, name.ns) &&
        EqualsFolded(known.name, name.name)) {
      return catalog::Entry{known};
    }
  }
  return std::nullopt;
}

table::TablePtr Tables::Track(table::TablePtr table, table::TablePtr& slot) {
  return table && transaction_ ? transaction_->Track(std::move(table), slot) : table;
}

catalog::LoadContext Tables::ForLoading() const {
  return {environment_.warnings, [&zone = duck::TimeZone::OfSession(context_)](int64_t local) {
            return zone.ToInstant(local);
          }};
}

table::TablePtr Tables::Load(catalog::Catalog& catalog, const catalog::TableName& name) {
  table::TablePtr& slot = tables_[{&catalog, name}];
  if (slot) return slot;
  Value zone;
  context_.TryGetCurrentSetting("TimeZone", zone);
  return slot = Track(registry_->loaded_tables().Load(catalog, name, zone.ToString(), ForLoading()),
                      slot);
}

table::TablePtr Tables::Load(const catalog::TablePath& path) {
  table::TablePtr& slot = by_path_[path];
  if (!slot) {
    slot = Track(catalog::OpenPathTable(environment_.io, path, "'" + path.path + "'", ForLoading()),
                 slot);
  }
  return slot;
}

std::shared_ptr<const table::View> Tables::LoadView(catalog::Catalog& catalog,
                                                    const catalog::TableName& name) {
  std::shared_ptr<const table::View>& slot = views_[{&catalog, name}];
  if (slot) return slot;
  if (auto view = catalog.LoadView(name)) slot = std::make_shared<table::View>(std::move(*view));
  return slot;
}

table::TablePtr Tables::Stage(catalog::Catalog& catalog, const catalog::TableName& name,
                              const table::NewTable& definition) {
  return Track(staged_.emplace_back(catalog.StageTable(name, definition)),
               tables_[{&catalog, name}]);
}

table::TablePtr Tables::Stage(const catalog::TablePath& path, const table::NewTable& definition) {
  return Track(catalog::StagePathTable(environment_.io, path.path, definition), by_path_[path]);
}

void Tables::OverrideTable(catalog::Catalog& catalog, const catalog::TableName& name,
                           table::TablePtr table) {
  overrides_[{&catalog, name}] = tables_[{&catalog, name}] = std::move(table);
}

void Tables::BeginStatement() {
  partial_feed.reset();
  statement_started_ms_ = NowMillis();
  if (transaction_) return;
  staged_.clear();
  found_.clear();
  tables_ = overrides_;
  by_path_.clear();
  views_.clear();
  cuts_ = {};
  catalogs_.clear();
  reads_ = std::make_shared<Reads>();
}

void Tables::BeginTransaction(bool read_only) {
  transaction_ = std::make_unique<Transaction>(*environment_.io.store, read_only);
}

Tables& TablesOf(ClientContext& context) { return duck::SessionState<Tables>(context); }

}  // namespace tarn::engine
