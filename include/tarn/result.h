#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tarn {

struct Column {
  std::string name;
  std::string type;  // as SQL spells it
  bool is_numeric = false;
};

// What one statement gave. A write has already committed; a query's rows are computed as they are
// read. Use it from one thread, and before its session's next statement, which ends it.
class Result {
 public:
  class State;
  explicit Result(std::unique_ptr<State> state);
  Result(Result&&) noexcept;
  Result& operator=(Result&&) noexcept;
  ~Result();

  // None for a statement that gives no rows.
  const std::vector<Column>& columns() const;

  // Moves to the next row, or at first to the first. Throws Error if the query fails on the way.
  bool Next();

  // The current row's values, valid until Next. Text gives nothing for NULL.
  std::optional<std::string_view> Text(size_t column);
  std::string_view Json(size_t column);

  // What a command did, for people; empty for a query.
  const std::string& summary() const;

  // The same for programs: "inserted", "updated", "deleted", "events", "stale", "ties" and
  // "version", where they apply.
  const std::map<std::string, int64_t>& counts() const;

  const std::vector<std::string>& warnings() const;

 private:
  std::unique_ptr<State> state_;
};

// `text` as a JSON string, with its quotes.
std::string JsonString(std::string_view text);

}  // namespace tarn
