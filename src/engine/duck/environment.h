#pragma once

#include "base/warning_counter.h"
#include "engine/duck/duckdb.h"
#include "format/table/engine.h"

namespace tarn::duck {

// Null if it has none, as when the context is one of our own and no session's.
template <typename T>
T* FindSessionState(ClientContext& context) {
  return context.registered_state->Get<T>(typeid(T).name()).get();
}

// The session's T, which was put there by Install. This is how DuckDB's callbacks reach our state.
template <typename T>
T& SessionState(ClientContext& context) {
  return *context.registered_state->Get<T>(typeid(T).name());
}

template <typename T, typename... Args>
T& Install(ClientContext& context, Args&&... args) {
  return *context.registered_state->GetOrCreate<T>(typeid(T).name(), std::forward<Args>(args)...);
}

// What every layer needs of the session.
struct Environment : dd::ClientContextState {
  explicit Environment(table::Io io) : io(std::move(io)) {}

  // A context whose time zone is UTC, for binding casts that must not shift a time. Thread-safe.
  ClientContext& InUtc(dd::DatabaseInstance& db) {
    std::call_once(utc_once_, [&] {
      utc_.emplace(db).Query("SET TimeZone = 'UTC'")->ThrowIfError();
      utc_->BeginTransaction();  // in which binding looks functions up
    });
    return *utc_->context;
  }

  void Warn(const std::string& warning) { WarnOnce(warnings, warning); }

  // A statement is several of DuckDB's queries, each of which forgets an earlier interrupt.
  void QueryBegin(ClientContext& context) override {
    if (is_cancelled) context.Interrupt();
  }

  const table::Io io;
  bool is_read_only = false;
  bool is_sandboxed = false;
  std::atomic<bool> is_cancelled = false;
  WarningCounter warning_counter;  // of the running statement

  // These last for one statement, and are touched only by the thread that runs it.
  std::shared_ptr<const std::string> script =
      std::make_shared<std::string>();  // that locations are in
  dd::identifier_map_t<dd::BoundParameterData> parameters;
  std::vector<std::string> warnings;
  std::set<std::string> column_hints;  // to add to an error about an unknown column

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
