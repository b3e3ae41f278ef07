#pragma once

#include "replica/log/receiver.h"
#include "replica/run/table_set.h"

namespace tarn::replica {

// A replica for as long as it is connected to its source. A round takes the transactions that have
// arrived, commits each changed table, records the cut, and only then acknowledges the log. After
// an exception the object must be destroyed, and a new one starts again from the last cut. Not
// thread-safe.
class Rounds {
 public:
  // What outlasts a connection.
  struct Memory {
    TableSet::Failures failures;
    std::set<catalog::TableName> refreshed;  // The tables to copy again, in lower case.
    std::optional<std::string> gap;  // If set, why the replica must start afresh in the log.
    std::optional<Position> target;  // The source's position when the run began.
    bool has_checked_names = false;
  };

  // Opens the source's log, and first starts it if need be. The references must outlive the object.
  Rounds(ClientContext& context, const Definition& definition, const Options& options,
         const Host& host, catalog::ReplicaRecord record, Memory& memory);

  Round Run(ClientContext& context);

 private:
  std::vector<connector::SourceTable> ListTables();
  void StartLog(ClientContext& context);
  void Save(ClientContext& context, catalog::ReplicaRecord next);
  Position OpenTables(ClientContext& context);
  void RefreshTables(ClientContext& context);
  std::optional<Position> StepCopies();
  void AwaitLog();
  void Advance(ClientContext& context, const Batch& batch);
  void RecordCut(ClientContext& context, const Batch& batch, const connector::Retention& retention,
                 int64_t measured_ms);
  bool is_copying();

  Memory& memory_;
  catalog::ReplicaRecord saved_;
  const std::unique_ptr<connector::Database> database_;
  Shared shared_;
  connector::Progress progress_;
  Position min_end_ = 0;  // No cut can be before a table's own position.
  std::pair<Position, int64_t>
      last_measure_;  // The end of the source's log, and when it was there.
  Sessions sessions_;
  // The followers come after the workers, so that they stop their tasks before those are waited
  // for.
  CopyWorkers workers_;
  std::optional<TableSet> tables_;
  std::optional<Receiver> receiver_;
};

}  // namespace tarn::replica
