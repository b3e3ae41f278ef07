#pragma once

#include "bridge/duckdb.h"
#include "catalog/catalog.h"
#include "sql/outcome.h"
#include "table/engine.h"
#include "tarn/database.h"

// What the public classes hold.
namespace tarn {

class Database::State {
 public:
  explicit State(const DatabaseOptions& options);

  // A connection that has our grammar, and starts in the default namespace.
  dd::Connection Connect();

 private:
  dd::DuckDB duckdb_;
  table::Io io_;
  std::shared_ptr<catalog::Catalog> catalog_;
};

class Session::State {
 public:
  explicit State(std::shared_ptr<Database::State> database)
      : database_(std::move(database)), connection_(database_->Connect()) {}

  ClientContext& context() const { return *connection_.context; }

  // Runs `body`, and turns whatever it throws into an Error. `sql` is what positions refer to.
  void Guard(const std::string& sql, const std::function<void()>& body) const;

  // The rows of the latest statement. The next one ends them.
  std::unique_ptr<dd::QueryResultStream<>> stream;
  uint64_t statements = 0;

 private:
  std::shared_ptr<Database::State> database_;
  dd::Connection connection_;
};

class Result::State {
 public:
  // Runs the statement, or starts it if it has rows.
  State(std::shared_ptr<Session::State> session, dd::unique_ptr<dd::SQLStatement> statement);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State();

  bool Next();
  std::optional<std::string_view> Text(size_t column);
  std::string_view Json(size_t column);

  std::vector<Column> columns;
  sql::Outcome outcome;
  std::vector<std::string> warnings;

 private:
  void Start();
  Vector& Current(size_t column);

  std::shared_ptr<Session::State> session_;
  uint64_t number_;
  bool finished_ = true;
  dd::unique_ptr<DataChunk> chunk_;
  idx_t row_ = 0;

  // Each column of the chunk is rendered as a whole, when it is first asked for.
  std::vector<std::optional<Vector>> texts_;
  std::vector<std::vector<std::string>> jsons_;
};

}  // namespace tarn
