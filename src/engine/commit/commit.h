#pragma once

#include <duckdb/storage/object_cache.hpp>
#include "engine/duck/duckdb.h"
#include "format/table/table.h"

namespace tarn::engine {

// Gives a change's flow state, which was made for `base`, a new name that fits `winner`. Returns
// false if the winner has changed a part of the state that the change depends on.
using RebaseState = std::function<bool(const table::Table& base, const table::Table& winner,
                                       table::Change&, table::PendingFiles&)>;

// Commits `change` as table::Committer::Commit does, but first waits for any other writer's turn.
// After a conflict, it moves the change past every commit that does not affect the change's rows. A
// change that has flow state is moved only if `rebase_state` is given.
std::optional<table::Version> Commit(ClientContext& context, table::TablePtr table,
                                     table::Change change, table::PendingFiles& pending,
                                     const RebaseState& rebase_state = {});

// What a database's sessions have committed through Commit. Thread-safe.
class CommitCounts : public dd::ObjectCacheEntry {
 public:
  // The totals of one table.
  struct Totals {
    int64_t commits = 0;
    int64_t rows = 0;  // The rows that were written, apart from those that compaction copied.
    int64_t conflicts = 0;
  };

  static CommitCounts& Of(dd::DatabaseInstance& db);

  void Add(const std::string& table, const Totals& more);
  std::map<std::string, Totals> ByTable() const;

  static std::string ObjectType() { return "tarn_commit_counts"; }
  std::string GetObjectType() override { return ObjectType(); }
  dd::optional_idx GetEstimatedCacheMemory() const override { return {}; }  // Never evicted.

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Totals> by_table_;
};

}  // namespace tarn::engine
