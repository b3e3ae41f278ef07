#include "connector/mysql/tables.h"

#include <algorithm>

#include "base/time.h"

namespace tarn::connector::mysql {

Tables::Tables(Server& server, Database::TableFilter filter, std::shared_ptr<Charsets> charsets)
    : server_(server),
      charsets_(std::move(charsets)),
      scope_{.takes = std::move(filter),
             .folds_case = server.folds_case(),
             .watchlist = [board = board_] {
               const std::scoped_lock lock(board->mutex);
               return board->watchlist;
             }} {}

// Reading the catalog takes several queries, and a statement may be logged before it shows there.
// So the catalog counts only if the log has no change of schema from the time that it was read.
Catalog Tables::CatchUp() {
  Connection& connection = server_.connection();
  const Numbering numbering = ahead_->numbering;
  ahead_->oldest_prepare = 0;
  Stream stream(server_, *ahead_, scope_, charsets_, Stream::kLineage);
  // Most of a backlog is passed first, so that the catalog is not old by the end of it.
  stream.SkipTo(numbering.PositionOf(server_.FindEnd()));
  for (;;) {
    const Position visible = numbering.PositionOf(server_.AwaitVisibleEnd());
    Catalog catalog = Catalog::Read(connection, scope_.takes);
    catalog.ReadDefinitions(connection);
    ahead_ = stream.SkipTo(numbering.PositionOf(server_.FindEnd()));
    if (ahead_->lineage->changed_at < visible) return catalog;
  }
}

void Tables::Describe(const Catalog& catalog) {
  constexpr int64_t kLifetimeMs = 60'000;
  constexpr int64_t kProblemLifetimeMs = 5'000;
  ahead_->catalog = catalog.fingerprint;
  list_.clear();
  Watchlist watchlist;
  for (const auto& [name, table] : catalog.tables) {
    const PartId id =
        list_
            .emplace_back(DescribeTable(name, table, ahead_->lineage->Find(scope_.Fold(name)),
                                        ahead_->numbering))
            .id;
    watchlist.schemas.insert(scope_.Fold(name).schema);
    for (const Cascade& cascade : table.cascades) {
      watchlist.children.emplace(scope_.Fold(cascade.parent), std::pair(cascade, id));
      watchlist.schemas.insert(scope_.Fold(cascade.parent).schema);
    }
  }
  // Grants, sizes and the foreign keys of other tables change with no sign.
  const bool has_problem = std::ranges::any_of(
      list_, [](const SourceTable& table) { return table.problem.has_value(); });
  expires_ms_ = NowMillis() + (has_problem ? kProblemLifetimeMs : kLifetimeMs);
  const std::scoped_lock lock(board_->mutex);
  if (watchlist != *board_->watchlist)
    board_->watchlist = std::make_shared<Watchlist>(std::move(watchlist));
}

void Tables::Refresh(Checkpoint& read) {
  if (!ahead_ || read.position >= ahead_->position) {
    const bool is_same = ahead_ && read.lineage->changed_at == ahead_->lineage->changed_at;
    if (is_same) read.catalog = ahead_->catalog;
    ahead_ = read;
  }
  Catalog catalog = Catalog::Read(server_.connection(), scope_.takes);
  if (catalog.fingerprint != ahead_->catalog) {
    Describe(CatchUp());
  } else if (NowMillis() >= expires_ms_) {
    catalog.ReadDefinitions(server_.connection());
    Describe(catalog);
  }
  if (read.lineage->changed_at == ahead_->lineage->changed_at) read.catalog = ahead_->catalog;
}

std::vector<SourceTable> ListTablesOnce(Server& server, const Database::TableFilter& filter) {
  Catalog catalog = Catalog::Read(server.connection(), filter);
  catalog.ReadDefinitions(server.connection());
  std::vector<SourceTable> tables;
  for (const auto& [name, table] : catalog.tables)
    tables.push_back(DescribeTable(name, table, Lineage().Find(name), {.server = server.id()}));
  return tables;
}

}  // namespace tarn::connector::mysql
