#pragma once

#include "connector/mysql/binlog/checkpoint.h"
#include "connector/mysql/client/connection.h"

namespace tarn::connector::mysql {

// One file of a binary log.
struct LogFile {
  std::string name;
  uint64_t size = 0;
};

// Asks a server about itself and its binary log. Not thread-safe.
class Server {
 public:
  explicit Server(const Access& access);

  const Access& access() const { return access_; }
  Connection& connection() { return connection_; }
  const std::string& id() const { return id_; }  // As in Numbering.
  const std::string& database() const { return database_; }
  bool folds_case() const { return folds_case_; }

  // As Database::FindProblems. The first has only those that the server's settings cause.
  std::vector<std::string> FindSettingProblems();
  std::vector<std::string> FindProblems();

  std::map<int64_t, LogFile> ListFiles();  // By their numbers.
  Coordinates FindEnd();
  // The server logs a transaction before queries can see it. Returns the end of the log, once
  // queries see all that is before that end.
  Coordinates AwaitVisibleEnd();
  // For MariaDB, where the log was at the open snapshot or, without one, at the last commit.
  Coordinates FindSnapshotEnd();

  GtidSet ReadExecuted();
  // Returns the transactions before `place`. MySQL adds those that have committed since.
  GtidSet ReadExecutedAt(const Coordinates& place);
  // The transactions that MySQL has, but not in its log. MariaDB does not say.
  GtidSet ReadPurged();

  // Whether some connection holds the lock by which a replica's reader is known.
  bool IsRead(const std::string& replica_id);

 private:
  Connection::Row ReadStatus();

  const Access access_;
  Connection connection_;
  std::string id_;
  std::string database_;
  bool folds_case_ = false;
};

std::string ReadServerId(Connection& connection);

// Returns the name of a replica's lock, as SQL.
std::string LockNameOf(const std::string& replica_id);

}  // namespace tarn::connector::mysql
