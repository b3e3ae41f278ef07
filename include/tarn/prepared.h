#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace tarn {

// The most that running a statement can change.
enum class Effect : uint8_t {
  // Nothing, as with a query, SHOW or DESCRIBE.
  kNone,
  // The session, as with USE, SET or BEGIN. Also any statement that fits no other value.
  kSession,
  // The rows of one table, which the statement may create.
  kRows,
  // Anything else about a table or a catalog. Such a statement cannot run in a transaction.
  kCatalog,
};

// A parsed statement, which the session that prepared it can run any number of times. The names in
// the statement are resolved at each run. Parameters are written ?, $1 or $name, and may stand
// wherever an expression may.
class Prepared {
 public:
  struct State;
  explicit Prepared(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  // The parameters' names, in the order in which values are given. Positional parameters are named
  // "1", "2" and so on.
  const std::vector<std::string>& parameters() const;
  Effect effect() const;

 private:
  friend class Session;

  std::shared_ptr<const State> state_;
};

}  // namespace tarn
