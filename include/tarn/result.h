#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tarn/datum.h"

// Defined by tarn/arrow.h, or by any Arrow library.
struct ArrowArray;
struct ArrowArrayStream;
struct ArrowSchema;

namespace tarn {

// The name and type of one column of a result.
struct Column {
  std::string name;
  std::string type;  // The type's name in SQL.
  bool is_numeric = false;
  DataType data_type;
};

// The result of one statement. A write has already run, and outside a transaction has committed. A
// query's rows are computed as they are read. Use a result from one thread. The session's next
// statement ends the result, so read the rows before then, or call Keep.
class Result {
 public:
  class State;
  explicit Result(std::unique_ptr<State> state);
  Result(Result&&) noexcept;
  Result& operator=(Result&&) noexcept;
  ~Result();

  // The statement's text, as it stood in the script.
  const std::string& statement() const;

  // Empty for a statement that returns no rows.
  const std::vector<Column>& columns() const;

  // Moves to the next row, or to the first row at the first call. Returns false after the last row.
  // Throws Error if the query fails while computing rows.
  bool Next();

  // A value of the current row, which is valid until Next. Text returns nothing for NULL.
  std::optional<std::string_view> Text(size_t column);
  std::string_view Json(size_t column);
  const Datum& Get(size_t column);

  // These two export the rows after the current row as Arrow batches. NextBatch returns false after
  // the last batch. The caller releases the schema and each batch. A VARIANT is exported as JSON
  // text.
  void ExportSchema(ArrowSchema& schema) const;
  bool NextBatch(ArrowArray& batch);

  // Blocks until the first rows are ready, and so throws most of the errors that Next would.
  void Wait();

  // Computes and buffers the remaining rows, so that they outlast the session's next statement. The
  // buffer spills to disk. If the query fails, Next throws after the rows that preceded the error.
  void Keep();

  // What a command did, as text for people. Empty for a query.
  const std::string& summary() const;

  // What a command did, as numbers for programs: "inserted", "updated", "deleted", "events",
  // "stale", "ties", "copied" and "version", where they apply.
  const std::map<std::string, int64_t>& counts() const;

  // The statement's warnings. Warnings about rows that a query skipped are added when Next returns
  // false.
  const std::vector<std::string>& warnings() const;

 private:
  std::unique_ptr<State> state_;
};

// `text` as a JSON string, with its quotes.
std::string JsonString(std::string_view text);

}  // namespace tarn
