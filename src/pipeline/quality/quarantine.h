#pragma once

#include "engine/duck/io/parquet_writer.h"
#include "pipeline/run/flow_target.h"

// A commit changes only one table, so rejected records reach the quarantine table in two steps:
//
//  1. The records are written to files called an outbox. The outbox is named in the checkpoint of
//     the flow's own table, and so is committed together with the batch.
//  2. The quarantine table takes the records, and stores the outbox's id in the same commit, so
//     that it never takes the same outbox again.
namespace tarn::pipeline {

// A rejected record, which becomes one row of the quarantine table.
struct QuarantineRecord {
  std::optional<std::string> file;
  std::optional<int64_t> line;
  std::string raw;  // The record as it was written, or else the row as JSON.
  std::string reason;
};

// Writes one batch's rejected records to the target's outbox.
class OutboxWriter {
 public:
  OutboxWriter(ClientContext& context, FlowTarget& target, std::string flow);

  // Thread-safe. The target's table must exist, or have been staged.
  void Add(const QuarantineRecord& reject);
  // Adds the written files to the outbox in the target's checkpoint, and to `pending`.
  void Finish(table::PendingFiles& pending);

 private:
  void Flush();

  ClientContext& context_;
  FlowTarget& target_;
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

// Moves the records in the dataset's outbox to the quarantine table, and then clears the outbox.
// Begins a new statement in the session.
void DeliverOutbox(ClientContext& context, const Dataset& dataset);

}  // namespace tarn::pipeline
