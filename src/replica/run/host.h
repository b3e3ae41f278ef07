#pragma once

#include "catalog/catalog.h"
#include "cdc/counts.h"
#include "engine/duck/duckdb.h"
#include "tarn/pipeline.h"

namespace tarn::replica {

constexpr const char* kRefreshNote = "A full refresh was asked for.";
// An idle replica saves its record only this often.
constexpr int64_t kIdleSaveMs = 10'000;

// What a replica needs from the program that runs it. Each function is called on any thread.
struct Host {
  std::function<dd::Connection()> connect;  // Makes a new session.
  std::function<bool()> is_stopped;
  std::function<void(const std::string&)> warn;
  // Is given the rows that have been copied so far, and the copies' progress, if there are any.
  std::function<void(int64_t rows, std::optional<int> percent)> show_progress;
  bool is_continuous = false;
};

// What one round did.
struct Round {
  cdc::Counts counts;
  int64_t rejected = 0;  // The records that could not be read.
  std::vector<catalog::TableName> committed;
  std::vector<Error> errors;  // One for each table that the round has stopped.
  bool has_stopped_tables = false;
  bool has_more = false;  // Whether the next round should start at once.
  int64_t as_of_ms = 0;   // As in catalog::ReplicaRecord.
  ReplicaState state;
};

}  // namespace tarn::replica
