#pragma once

#include "replica/copy/table_copy.h"
#include "replica/run/host.h"

namespace tarn::replica {

// What the followers of one replica share. None of it changes while they work in parallel.
struct Shared {
  const Definition& definition;
  const Options& options;
  const Host& host;
  connector::Database& database;
  std::string default_schema;
  std::string replica_id;
  int epoch = 0;
  Position applied = 0;  // The end of the last round.
};

// Keeps one table in step with its source: copies it, applies its changes, and copies it again when
// the log cannot keep it right. An error in the table's own data or definition stops the table, and
// is not thrown. One thread at a time may use a follower.
class Follower {
 public:
  using Entry = catalog::ReplicaRecord::Table;

  // `failures` counts the table's transient errors in a row, and must outlive the follower.
  Follower(const Shared& shared, catalog::TableName name, Entry entry, int& failures);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;
  ~Follower();

  // Loads the table's state, and returns its position in the present epoch's log, or 0. That may be
  // after the last cut, if a process died in a round.
  Position Open(ClientContext& context);

  // A round calls Review, which may use the source, or else Retire. It then calls Advance if
  // HasWork.
  void Review(connector::SourceTable source, SourceView& view);
  void Retire(const std::string& note);
  bool HasWork(const Batch& batch) const;
  void Advance(ClientContext& context, const Batch& batch);
  // Adds what the table has done since the last call to `round`.
  void Report(Round& round);

  // Moves the table's copy on, between rounds. Returns the position at which the copy needs a
  // round, if it does.
  std::optional<Position> StepCopy(SourceView& view, CopyWorkers& workers);
  bool awaits_writers() const { return copy_ && copy_->awaited_writer(); }

  // Has the table copied again, even if it has been rolled back.
  void Refresh(const std::string& note);
  void Rename(catalog::TableName name) { name_ = std::move(name); }

  bool is_copying() const { return entry_.status == Entry::kCopying; }
  Entry entry() const;
  const connector::SourceTable& source() const { return source_; }

 private:
  // The lake's table, and what the replica wants of it.
  struct Loaded {
    table::TablePtr table;
    cdc::State stored;
    std::optional<TableState> state;
    Shape shape;
    Mapping mapping;
  };
  using PlanMapping = std::function<Mapping(const Loaded&)>;

  void Guard(const std::function<void()>& work);
  void CopyAgain(const std::string& reason);
  void Stop(const Error& error);
  void DropCopy();
  std::string FullName() const;

  Loaded Load(ClientContext& context) const;
  Loaded Prepare(ClientContext& context, const PlanMapping& plan) const;
  void BeginCopy(ClientContext& context);
  void FinishCopy(ClientContext& context, Position end);
  void Apply(ClientContext& context, const Batch& batch);
  TableState NextState(const Loaded& loaded, const Mapping& mapping) const;
  void Commit(TableWrite& write, TableState state);
  void SetVersion(const table::Table& table, const table::Version& version);

  const Shared& shared_;
  catalog::TableName name_;
  Entry entry_;
  int& failures_;

  connector::SourceTable source_;
  std::optional<TableState> state_;  // As the table last had it. Set if the table is current.
  std::string details_;              // The source's, as Database::Compare gives them.
  bool is_settled_ = false;          // Whether the table has `details_` and its declaration.

  std::shared_ptr<TableCopy> copy_;
  Position copy_start_ = 0;
  int64_t copy_started_ms_ = 0;
  std::set<ColumnId> as_text_;  // As in Mapping::ForCopy.
  int restarts_ = 0;            // Copies that have been given up in a row, for one source table.
  std::string told_writer_;

  int stops_ = 0;
  int64_t retry_at_ms_ = 0;

  cdc::Counts counts_;
  bool has_committed_ = false;
  std::optional<Error> error_;
};

}  // namespace tarn::replica
