#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "tarn/error.h"
#include "tarn/result.h"

// Everything here reports failure by throwing tarn::Error.
namespace tarn {

namespace storage {
class ObjectStore;
}

struct DatabaseOptions {
  std::string warehouse = "warehouse";  // a folder, created at the first write
  uint64_t memory_limit_bytes = 0;      // 0 for 80% of the machine's
  int threads = 0;                      // 0 for one a core, as far as memory allows

  // The local disk if null. Tarn's own tests use it to inject faults.
  std::shared_ptr<storage::ObjectStore> store;
};

// One user's conversation, with its own current namespace and settings. Use it from one thread at
// a time. It keeps its database alive.
class Session {
 public:
  class State;
  explicit Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

  // Runs exactly one statement.
  Result Execute(std::string_view sql);

  // Runs statements in order, and stops at the first that fails. Each runs before the next is
  // parsed. Rows that `use` leaves unread are not computed.
  void ExecuteScript(std::string_view sql, const std::function<void(Result&)>& use);

 private:
  std::shared_ptr<State> state_;
};

// An open warehouse. Thread-safe. Any number of these, in any processes, may share a warehouse.
class Database {
 public:
  class State;
  explicit Database(const DatabaseOptions& options = {});

  Session Connect() const;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace tarn
