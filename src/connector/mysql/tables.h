#pragma once

#include "connector/mysql/schema/catalog.h"
#include "connector/mysql/stream.h"

namespace tarn::connector::mysql {

// Describes the tables of a replica that has its log open.
//
// The catalog is ahead of the log, and has no ids. So when either has changed, this class reads on
// in the log, for its statements alone, until it has the lineage that belongs to the catalog. Not
// thread-safe.
class Tables {
 public:
  // `server` must outlive the object.
  Tables(Server& server, Database::TableFilter filter, std::shared_ptr<Charsets> charsets);

  // What a stream for these tables needs. It stays up to date, and may outlive the object.
  const Scope& scope() const { return scope_; }

  // Reads the catalog. `read` is how far the replica has read the log, and may get the catalog's
  // fingerprint.
  void Refresh(Checkpoint& read);
  const std::vector<SourceTable>& list() const { return list_; }

 private:
  // Holds the watchlist for another thread.
  struct Board {
    std::mutex mutex;
    std::shared_ptr<const Watchlist> watchlist = std::make_shared<Watchlist>();
  };

  Catalog CatchUp();
  void Describe(const Catalog& catalog);

  Server& server_;
  const std::shared_ptr<Charsets> charsets_;
  const std::shared_ptr<Board> board_ = std::make_shared<Board>();
  const Scope scope_;

  std::optional<Checkpoint> ahead_;  // Has the lineage and the fingerprint of `list_`.
  std::vector<SourceTable> list_;
  int64_t expires_ms_ = 0;
};

// Describes the tables of a server whose log is not open, so that their ids are of no use.
std::vector<SourceTable> ListTablesOnce(Server& server, const Database::TableFilter& filter);

}  // namespace tarn::connector::mysql
