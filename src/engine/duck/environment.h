#pragma once

#include "base/warning_counter.h"
#include "engine/duck/duckdb.h"
#include "format/table/engine.h"
#include "io/storage/local/cache.h"

namespace tarn::duck {

// The session's T, or null if the context has no T, as when Tarn made the context for internal use.
template <typename T>
T* FindSessionState(ClientContext& context) {
  return context.registered_state->Get<T>(typeid(T).name()).get();
}

// The session's T, which Install must have created. DuckDB's callbacks reach Tarn's state this way.
template <typename T>
T& SessionState(ClientContext& context) {
  return *context.registered_state->Get<T>(typeid(T).name());
}

// Attaches a new T to the session, unless the session already has a T. The context owns the T.
template <typename T, typename... Args>
T& Install(ClientContext& context, Args&&... args) {
  return *context.registered_state->GetOrCreate<T>(typeid(T).name(), std::forward<Args>(args)...);
}

// The session state that every layer needs: storage, access restrictions, cancellation, and the
// running statement's parameters and warnings. The session's ClientContext owns it.
struct Environment : dd::ClientContextState {
  Environment(table::Io io, std::shared_ptr<storage::LocalCache> cache)
      : io(std::move(io)), cache(std::move(cache)) {}

  // A context whose time zone is UTC, for binding casts that must not shift a time. Thread-safe.
  ClientContext& InUtc(dd::DatabaseInstance& db) {
    std::call_once(utc_once_, [&] {
      utc_.emplace(db).Query("SET TimeZone = 'UTC'")->ThrowIfError();
      utc_->BeginTransaction();  // Binding needs a transaction to look up functions.
    });
    return *utc_->context;
  }

  void Warn(const std::string& warning) { WarnOnce(warnings, warning); }

  // One statement may run several DuckDB queries, and each query clears any earlier interrupt.
  void QueryBegin(ClientContext& context) override {
    if (is_cancelled) context.Interrupt();
  }

  const table::Io io;
  const std::shared_ptr<storage::LocalCache> cache;  // Null in a context for internal use.
  bool is_read_only = false;
  bool is_sandboxed = false;
  std::atomic<bool> is_cancelled = false;
  WarningCounter warning_counter;  // Counts the running statement's warnings.

  // The members below last for one statement, and only the statement's thread may use them.
  // `script` is the SQL text that error locations refer to.
  std::shared_ptr<const std::string> script = std::make_shared<std::string>();
  dd::identifier_map_t<dd::BoundParameterData> parameters;
  std::vector<std::string> warnings;
  std::set<std::string> column_hints;  // Added to an error about an unknown column.

 private:
  std::once_flag utc_once_;
  std::optional<dd::Connection> utc_;
};

inline Environment& EnvironmentOf(ClientContext& context) {
  return SessionState<Environment>(context);
}

// For code that needs the session anyway. A function that needs only the store takes the store.
inline storage::ObjectStore& StoreOf(ClientContext& context) {
  return *EnvironmentOf(context).io.store;
}

}  // namespace tarn::duck
