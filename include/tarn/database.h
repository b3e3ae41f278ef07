#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tarn/error.h"
#include "tarn/prepared.h"
#include "tarn/result.h"
#include "tarn/workers.h"

// The entry point of Tarn's C++ API: open a Database, connect a Session, and execute SQL. Every
// function reports failure by throwing tarn::Error.
namespace tarn {

namespace storage {
class ObjectStore;
}

// The warehouse that a Database opens, and the limits that apply to all its sessions.
struct DatabaseOptions {
  std::string warehouse = "warehouse";  // A folder, which is created at the first write.
  uint64_t memory_limit_bytes = 0;      // 0 means 80% of the machine's memory.
  int threads = 0;                      // 0 means one thread per core, as far as memory allows.

  // The store that holds the tables' files. Null means the local disk and S3. Tarn's own tests use
  // this option for fault injection.
  std::shared_ptr<storage::ObjectStore> store;

  bool is_read_only = false;

  // If set, sessions are sandboxed, as a server's are. They can reach only the warehouse, its
  // catalogs' tables and these folders, and can change only their own session's settings.
  std::optional<std::vector<std::string>> allowed_folders;

  // The most that the local cache, a folder in the warehouse, may hold. 0 turns the cache off.
  uint64_t cache_limit_bytes = 10'000'000'000;

  // The SQL dialect in which sessions and pipelines start: "tarn" or "spark".
  std::string dialect = "tarn";
};

// The options of one session, for Database::Connect.
struct SessionOptions {
  bool tracks_progress = false;

  // For a PostgreSQL client, the startup parameters: "user", "database" and any settings. The
  // session then also has PostgreSQL's settings, and a pg_catalog that lists Tarn's tables.
  std::optional<std::map<std::string, std::string>> postgres;
};

// Rows that Database::Import has copied, which any session of that database can Register. The rows
// spill to disk if memory is short. Copies of this object share the rows.
class Rows {
 public:
  struct State;
  explicit Rows(std::shared_ptr<const State> state) : state_(std::move(state)) {}

 private:
  friend class Session;

  std::shared_ptr<const State> state_;
};

// A connection to a database, with its own current namespace, settings and transaction. Use a
// session from one thread at a time, except where noted. A session keeps its database alive.
class Session {
 public:
  class State;
  class Batch;  // Defined in tarn/batch.h.
  explicit Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

  // Runs exactly one statement.
  Result Execute(std::string_view sql);

  // Runs statements in order, passes each result to `use`, and stops at the first statement that
  // fails. Each statement runs before the next is parsed. Rows that `use` leaves unread are not
  // computed. Without `autocommit`, a statement that changes rows opens a transaction if none is
  // open.
  void ExecuteScript(std::string_view sql, const std::function<void(Result&)>& use,
                     bool autocommit = true);

  // The setting `dialect`: "tarn" or "spark".
  std::string dialect() const;

  // Parses exactly one statement.
  Prepared Prepare(std::string_view sql);

  // Runs a prepared statement. `values` has one value for each parameter. Each value is converted
  // to the type at the same index of `types`, if a known type is there. Text converts as a string
  // literal does.
  Result Execute(const Prepared& statement, const std::vector<Datum>& values,
                 const std::vector<DataType>& types = {});

  // Runs the statement once for each of `rows`, and returns the sums of Result::counts. If the
  // statement changes rows and no transaction is open, all the runs make one commit. In an open
  // transaction, an error says how many of `rows` had been run.
  std::map<std::string, int64_t> ExecuteMany(const Prepared& statement,
                                             const std::vector<std::vector<Datum>>& rows);

  // Returns the columns that Execute would give. This call changes nothing, but ends the session's
  // open result, as a statement does.
  std::vector<Column> Describe(const Prepared& statement, const std::vector<Datum>& values,
                               const std::vector<DataType>& types = {});
  // Returns each parameter's type: the type in `declared`, or else the type that the statement
  // implies, or else kUnknown. Like Describe, this call may end the session's open result.
  std::vector<DataType> InferParameters(const Prepared& statement,
                                        const std::vector<DataType>& declared = {});

  // Creates a temporary view of `rows`, which replaces any temporary view of that name.
  void Register(const std::string& name, const Rows& rows);
  void Unregister(const std::string& name);

  // Hands the file writing of this session's later AUTO CDC, mirrors and compactions to `workers`.
  // The session still commits the files. With no workers, the session does the work itself.
  void Use(std::optional<Workers> workers);
  // Runs one task on a worker, and returns the reply for Workers::run to pass back. Nothing is
  // committed. An error in the data is part of the reply, and is not thrown.
  std::string RunTask(std::string_view task);

  // Splits a query into between 1 and `count` tasks, which together return the query's rows as of
  // this call. The query must read one table or one CHANGES, a row at a time: no join, grouping,
  // order or limit.
  std::vector<std::string> Split(std::string_view query, int count);
  // Returns the rows of a task from Split, in any process that can reach the table's files.
  Result ReadTask(std::string_view task);

  // The value of a setting, or nothing if there is no such setting.
  std::optional<std::string> Setting(const std::string& name) const;

  // Makes the running statement or script fail with 57014, unless it has committed. Safe to call
  // from any thread, and from a signal handler.
  void Cancel() const;

  // The progress of the running statement's current step, from 0 to 1. Nothing if the progress is
  // unknown, or without SessionOptions::tracks_progress. Safe to call from any thread.
  std::optional<double> progress() const;

  // Whether a transaction is open. If the session ends first, the transaction is rolled back.
  bool in_transaction() const;

 private:
  std::shared_ptr<State> state_;
};

// What a Database has done since it was opened, and what it holds.
struct DatabaseActivity {
  // What the database's sessions and pipelines have committed to one table.
  struct Commits {
    int64_t commits = 0;
    int64_t rows = 0;  // The rows that were written, apart from those that compaction copied.
    int64_t conflicts =
        0;  // The commits that lost to another writer's, and were moved or run again.
  };

  std::map<std::string, Commits> tables;  // By the table's full name.
  uint64_t memory_bytes = 0;              // The memory in use that counts against the limit.
  uint64_t memory_limit_bytes = 0;
};

// An open warehouse. Thread-safe. Any number of Database objects, in any processes, may share a
// warehouse.
class Database {
 public:
  class State;
  explicit Database(const DatabaseOptions& options = {});

  Session Connect() const;
  Session Connect(const SessionOptions& options) const;

  // Copies all the rows of an Arrow stream, and releases the stream.
  Rows Import(ArrowArrayStream& stream) const;

  DatabaseActivity activity() const;

 private:
  friend class Pipeline;

  std::shared_ptr<State> state_;
};

}  // namespace tarn
