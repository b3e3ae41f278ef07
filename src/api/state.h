#pragma once

#include "catalog/catalogs.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/environment.h"
#include "format/table/engine.h"
#include "io/storage/local/cache.h"
#include "sql/outcome.h"
#include "tarn/database.h"

// The private state behind the public classes of include/tarn/.
namespace tarn {

// The DuckDB instance, the storage and the catalogs that a database's sessions share. Thread-safe.
class Database::State {
 public:
  explicit State(const DatabaseOptions& options);

  // Opens a DuckDB connection that has Tarn's grammar, and starts in the default namespace.
  dd::Connection Connect(const SessionOptions& options);
  dd::DatabaseInstance& duckdb() const { return *duckdb_.instance; }

 private:
  const bool is_read_only_;
  const bool is_sandboxed_;
  dd::DuckDB duckdb_;
  table::Io io_;
  std::shared_ptr<storage::LocalCache> cache_;
  std::shared_ptr<catalog::Catalogs> catalogs_;
};

// A session's DuckDB connection and its open result stream. The session and its results share this
// state. Not thread-safe, except for what Session::Cancel and Session::progress use.
class Session::State {
 public:
  explicit State(std::shared_ptr<Database::State> database, const SessionOptions& options = {})
      : database_(std::move(database)),
        connection_(database_->Connect(options)),
        environment_(duck::EnvironmentOf(context())) {}

  ClientContext& context() const { return *connection_.context; }
  const std::shared_ptr<Database::State>& database() const { return database_; }
  duck::Environment& environment() const { return environment_; }

  // Runs `body`, and turns whatever it throws into an Error.
  void Guard(const std::function<void()>& body) const;

  // Each API call begins with this, since an earlier Cancel was meant for an earlier call.
  void ClearCancel() const;
  // Ends the latest statement's result, and clears that statement's parameters.
  void EndStatement();

  // The rows of the latest statement. The next statement closes the stream.
  std::unique_ptr<dd::QueryResultStream<>> stream;
  // Counts calls of EndStatement, so that a result can tell whether `stream` is still its own.
  uint64_t statements = 0;

 private:
  std::shared_ptr<Database::State> database_;
  dd::Connection connection_;
  duck::Environment& environment_;
};

// Imported rows, as a query that scans them.
struct Rows::State {
  // The database whose buffer manager holds the rows.
  std::shared_ptr<Database::State> database;
  QueryNodePtr query;
};

// A parsed statement, with its text and its parameters' names. Each run takes a copy of
// `statement`.
struct Prepared::State {
  std::shared_ptr<const std::string> sql;
  dd::unique_ptr<dd::SQLStatement> statement;
  std::vector<std::string> parameters;
};

// Runs one statement, and iterates over its rows a chunk at a time. The public methods implement
// the methods of Result that have the same names. Not thread-safe.
class Result::State {
 public:
  // Runs the statement, or only starts it if it returns rows. The caller must have called
  // EndStatement.
  State(std::shared_ptr<Session::State> session, dd::unique_ptr<dd::SQLStatement> statement);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State();

  bool Next();
  std::optional<std::string_view> Text(size_t column);
  std::string_view Json(size_t column);
  const Datum& Get(size_t column);
  void Wait();
  void Keep();
  void ExportSchema(ArrowSchema& schema) const;
  bool NextBatch(ArrowArray& batch);

  std::string statement;
  std::vector<Column> columns;
  sql::Outcome outcome;
  std::vector<std::string> warnings;

 private:
  // One column of the current chunk. Each representation is computed for the whole chunk when it is
  // first asked for.
  struct ConvertedColumn {
    std::optional<Vector> text;
    std::vector<std::string> json;
    std::vector<Datum> datums;
  };

  // The rows that Keep has buffered, and the error that cut them short, if any.
  struct BufferedRows {
    BufferedRows(dd::BufferManager& buffers, const Types& types) : rows(buffers, types) {}

    dd::ColumnDataCollection rows;
    dd::ColumnDataScanState scan;
    std::optional<Error> error;
  };

  void Start();
  void AddCountedWarnings();
  bool NextChunk();
  dd::unique_ptr<DataChunk> Fetch();
  dd::unique_ptr<DataChunk> FetchBuffered();
  Vector& Current(size_t column);

  std::shared_ptr<Session::State> session_;
  uint64_t statement_number_;  // Session::State::statements when the statement began.
  Types types_;
  bool is_streaming_ = false;
  std::optional<BufferedRows> buffered_;
  dd::unique_ptr<DataChunk> prefetched_;  // The first chunk, if Wait has fetched it.
  dd::unique_ptr<DataChunk> chunk_;
  idx_t row_ = 0;
  std::vector<ConvertedColumn> converted_;
};

std::vector<Column> ToColumns(const dd::vector<Identifier>& names, const Types& types);

namespace api {

// Fails if the workers could not run a task.
void CheckWorkers(const std::optional<Workers>& workers);

}  // namespace api

}  // namespace tarn
