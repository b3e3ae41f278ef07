#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::replica {

// The sessions in which a replica's threads work on tables. Thread-safe.
class Sessions {
 public:
  // `connect` makes a new session, on any thread.
  explicit Sessions(std::function<dd::Connection()> connect) : connect_(std::move(connect)) {}

  // Runs `work` in a session that has nothing else running, and that has loaded no table.
  void Run(const std::function<void(ClientContext&)>& work);

 private:
  const std::function<dd::Connection()> connect_;
  std::mutex mutex_;
  std::vector<dd::Connection> idle_;
};

// How many tables commit at once. A small commit spends most of its time waiting for storage.
size_t CountCommitters(ClientContext& context);

// Makes the session forget the tables that it has loaded, and what it has read of them.
void ForgetTables(ClientContext& context);

}  // namespace tarn::replica
