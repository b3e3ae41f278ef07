#pragma once

#include "engine/duck/io/parquet_writer.h"
#include "pipeline/run/target.h"

// A commit is to one table, so rejected records get to the quarantine table in two steps. They are
// committed with their batch, as an outbox in its table's state. The quarantine table then takes
// them, and records the outbox's id in the same commit, so that it never takes them again.
namespace tarn::pipeline {

struct Reject {
  std::optional<std::string> file;
  std::optional<int64_t> line;
  std::string raw;
  std::string reason;
};

// Writes one batch's rejected records.
class OutboxWriter {
 public:
  OutboxWriter(ClientContext& context, Target& target, std::string flow);

  // Thread-safe. The target must have been staged.
  void Add(const Reject& reject);
  // Puts them in the target's progress.
  void Finish(table::PendingFiles& pending);

 private:
  void Flush();

  ClientContext& context_;
  Target& target_;
  std::string flow_;
  int64_t started_ms_;
  std::mutex mutex_;
  table::PendingFiles files_;
  std::optional<duck::ParquetWriter> writer_;
  std::optional<duck::ParquetWriter::Stream> stream_;
  DataChunk rows_;
  size_t bytes_ = 0;
};

// Creates the dataset's quarantine table, unless it exists.
void CreateQuarantine(ClientContext& context, const Dataset& dataset,
                      const TargetCommitter& committer);

// Empties the dataset's outbox into that table. It starts statements of its own.
void DeliverOutbox(ClientContext& context, const Dataset& dataset);

}  // namespace tarn::pipeline
