#pragma once

#include "bridge/duckdb.h"
#include "table/engine.h"

namespace tarn::bridge {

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

  const table::Io io;

  // These last for one statement, and are touched only by the thread that runs it.
  std::vector<std::string> warnings;
  std::set<std::string> column_hints;  // to add to an error about an unknown column

 private:
  std::once_flag utc_once_;
  std::optional<dd::Connection> utc_;
};

inline Environment& EnvironmentOf(ClientContext& context) {
  return SessionState<Environment>(context);
}

}  // namespace tarn::bridge
