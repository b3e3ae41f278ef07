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

// Everything here reports failure by throwing tarn::Error.
namespace tarn {

namespace storage {
class ObjectStore;
}

struct DatabaseOptions {
  std::string warehouse = "warehouse";  // a folder, created at the first write
  uint64_t memory_limit_bytes = 0;      // 0 for 80% of the machine's
  int threads = 0;                      // 0 for one a core, as far as memory allows

  // The local disk and S3 if null. Tarn's own tests use it to inject faults.
  std::shared_ptr<storage::ObjectStore> store;

  bool is_read_only = false;

  // If set, sessions are confined, as a server's are: they reach the warehouse, its catalogs'
  // tables and these folders, and nothing else. They change no setting but their own.
  std::optional<std::vector<std::string>> allowed_folders;
};

struct SessionOptions {
  bool tracks_progress = false;

  // For a client of PostgreSQL's, the parameters that it starts with: "user", "database" and any
  // settings. The session then has PostgreSQL's settings too, and a pg_catalog that shows its
  // tables.
  std::optional<std::map<std::string, std::string>> postgres;
};

// Rows that a program has handed to a database, for any of its sessions. They spill to disk.
class Rows {
 public:
  struct State;
  explicit Rows(std::shared_ptr<const State> state) : state_(std::move(state)) {}

 private:
  friend class Session;

  std::shared_ptr<const State> state_;
};

// One user's conversation, with its own current namespace and settings. Use it from one thread at
// a time, except where noted. It keeps its database alive.
class Session {
 public:
  class State;
  class Batch;  // in tarn/batch.h
  explicit Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

  // Runs exactly one statement.
  Result Execute(std::string_view sql);

  // Runs statements in order, and stops at the first that fails. Each runs before the next is
  // parsed. Rows that `use` leaves unread are not computed. Without `autocommit`, a statement that
  // changes rows opens a transaction if none is open.
  void ExecuteScript(std::string_view sql, const std::function<void(Result&)>& use,
                     bool autocommit = true);

  // Parses exactly one statement.
  Prepared Prepare(std::string_view sql);

  // `values` has one for each parameter. It is converted to its place's type in `types`, if that
  // has one. Text converts as a string literal does.
  Result Execute(const Prepared& statement, const std::vector<Datum>& values,
                 const std::vector<DataType>& types = {});

  // Runs it for each of `rows`, and adds up the counts. If it changes rows, and no transaction is
  // open, that makes one commit. In an open transaction, an error says how many rows had been run.
  std::map<std::string, int64_t> ExecuteMany(const Prepared& statement,
                                             const std::vector<std::vector<Datum>>& rows);

  // These two change nothing, but end the session's result as a statement does. The first gives the
  // columns that Execute would. The second fills in the unknown types that the statement settles.
  std::vector<Column> Describe(const Prepared& statement, const std::vector<Datum>& values,
                               const std::vector<DataType>& types = {});
  std::vector<DataType> InferParameters(const Prepared& statement,
                                        const std::vector<DataType>& declared = {});

  // Makes a temporary view of them, in the place of any of that name.
  void Register(const std::string& name, const Rows& rows);
  void Unregister(const std::string& name);

  // From now on they write the files of its AUTO CDC, mirrors and compactions, and it commits them.
  void Use(std::optional<Workers> workers);
  // A worker's part. It commits nothing. A fault in the data is in what it gives, and is not
  // thrown.
  std::string RunTask(std::string_view task);

  // Cuts a query into between 1 and `count` tasks, whose rows together are its rows as of now. It
  // must read one table or one CHANGES, a row at a time: no join, grouping, order or limit.
  std::vector<std::string> Split(std::string_view query, int count);
  // The rows of such a task, in any process that can reach the table's files.
  Result ReadTask(std::string_view task);

  // Nothing if there is no such setting.
  std::optional<std::string> Setting(const std::string& name) const;

  // Makes the running statement or script fail with 57014, unless it has committed. Safe from any
  // thread, and from a signal handler.
  void Cancel() const;

  // From 0 to 1, for the step that the running statement is at, if that is known and tracked. Safe
  // from any thread.
  std::optional<double> progress() const;

  // Whether BEGIN has run, and neither COMMIT nor ROLLBACK. A session that ends so is rolled back.
  bool in_transaction() const;

 private:
  std::shared_ptr<State> state_;
};

// An open warehouse. Thread-safe. Any number of these, in any processes, may share a warehouse.
class Database {
 public:
  class State;
  explicit Database(const DatabaseOptions& options = {});

  Session Connect() const;
  Session Connect(const SessionOptions& options) const;

  // Copies all that the stream gives, and releases it.
  Rows Import(ArrowArrayStream& stream) const;

 private:
  friend class Pipeline;

  std::shared_ptr<State> state_;
};

}  // namespace tarn
