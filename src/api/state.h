#pragma once

#include "catalog/catalogs.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/environment.h"
#include "format/table/engine.h"
#include "sql/outcome.h"
#include "tarn/database.h"

// What the public classes hold.
namespace tarn {

class Database::State {
 public:
  explicit State(const DatabaseOptions& options);

  // A connection that has our grammar, and starts in the default namespace.
  dd::Connection Connect(const SessionOptions& options);

 private:
  const bool is_read_only_;
  const bool is_sandboxed_;
  dd::DuckDB duckdb_;
  table::Io io_;
  std::shared_ptr<catalog::Catalogs> catalogs_;
};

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

  void Use(std::optional<Workers> workers) const;

  // A call begins with this, since a Cancel before it was meant for an earlier one.
  void ForgetCancel() const;
  // Ends the latest statement's result, and forgets its parameters.
  void EndStatement();

  // The rows of the latest statement. The next one ends them.
  std::unique_ptr<dd::QueryResultStream<>> stream;
  uint64_t statements = 0;

 private:
  std::shared_ptr<Database::State> database_;
  dd::Connection connection_;
  duck::Environment& environment_;
};

struct Rows::State {
  std::shared_ptr<Database::State> database;  // whose memory they are in
  QueryNodePtr query;
};

struct Prepared::State {
  std::shared_ptr<const std::string> sql;
  dd::unique_ptr<dd::SQLStatement> statement;
  std::vector<std::string> parameters;
};

class Result::State {
 public:
  // Runs the statement, or starts it if it has rows. The session's last one has been ended.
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
  // One column of the chunk, each form made as a whole when it is first asked for.
  struct Forms {
    std::optional<Vector> text;
    std::vector<std::string> json;
    std::vector<Datum> datums;
  };

  // The rest of the rows, and what ended them.
  struct Kept {
    Kept(dd::BufferManager& buffers, const Types& types) : rows(buffers, types) {}

    dd::ColumnDataCollection rows;
    dd::ColumnDataScanState scan;
    std::optional<Error> error;
  };

  void Start();
  void AddTally();
  bool NextChunk();
  dd::unique_ptr<DataChunk> Fetch();
  dd::unique_ptr<DataChunk> FetchKept();
  Vector& Current(size_t column);

  std::shared_ptr<Session::State> session_;
  uint64_t number_;
  Types types_;
  bool is_streaming_ = false;
  std::optional<Kept> kept_;
  dd::unique_ptr<DataChunk> awaited_;
  dd::unique_ptr<DataChunk> chunk_;
  idx_t row_ = 0;
  std::vector<Forms> forms_;
};

std::vector<Column> ToColumns(const dd::vector<Identifier>& names, const Types& types);

}  // namespace tarn
