#pragma once

#include <condition_variable>

#include "catalog/replica_record.h"
#include "replica/copy/copy_reader.h"
#include "replica/copy/copy_workers.h"
#include "replica/source_view.h"

namespace tarn::replica {

// Copies one source table into new data files, beside the stream of the log. The result is exactly
// the table in one snapshot, with the changes that the snapshot lacks.
//
// A small table, or one with no key, is read in that snapshot. A large table is first read in
// ranges, each in a short transaction, while the keys that change meanwhile are noted. Only those
// keys are then read in the snapshot. Ranges and keys are saved as they come, so such a copy can be
// resumed.
//
// One thread at a time may call the methods. Tasks share the object, so make it with make_shared.
class TableCopy : public std::enable_shared_from_this<TableCopy> {
 public:
  // The copy takes the log's changes from `start` on, which must not have been applied yet.
  TableCopy(ClientContext& context, table::TablePtr table, connector::SourceTable source,
            Mapping mapping, Position start);

  // Takes over the copy that `entry` names, if that is for the same columns of the same source.
  // `plan_mapping` makes the mapping in which some columns are text, as in Mapping::ForCopy.
  static std::shared_ptr<TableCopy> Resume(
      ClientContext& context, const table::TablePtr& table, const connector::SourceTable& source,
      const catalog::ReplicaRecord::Table& entry,
      const std::function<Mapping(const std::set<ColumnId>&)>& plan_mapping);

  // What the copy needs of its replica.
  struct Services {
    SourceView& source;
    CopyWorkers& workers;
    int64_t chunk_bytes;
    Position applied;  // The end of the last batch that was given to Add.
  };
  // Starts whatever can start. Throws the error of a task that has failed.
  void Step(const Services& services);
  // The position that the log must reach, in a round, for the copy to go on, if it waits for one.
  std::optional<Position> awaited_position(Position applied) const;
  std::optional<std::string> awaited_writer() const { return writers_.first(); }

  // Takes a batch's changes to the table.
  void Add(ClientContext& context, const connector::Database& database,
           const TableChanges& changes);

  // Whether Apply can be called, once the log has reached awaited_position.
  bool is_read() const { return phase_ == kRead; }
  // Adds the steps that make the table equal to its source, as of the last batch.
  void Apply(TableWrite& write, const connector::Database& database, int epoch);

  // Stops the tasks. A copy that is only suspended keeps what is needed to resume it.
  void Suspend();
  // Call this before a commit that may make the table refer to the copy's data files.
  void HandOverFiles();
  // Stops the tasks, and removes the copy's files.
  void Discard();

  void Describe(catalog::ReplicaRecord::Table& entry) const;
  const std::string& id() const { return id_; }
  const Mapping& mapping() const { return mapping_; }
  // Whether `table` is still as it was when the copy began, apart from its rows.
  bool IsFor(const table::Table& table) const {
    return table.uuid() == table_->uuid() && table.schema() == table_->schema() &&
           table.spec()->id == table_->spec()->id;
  }

 private:
  enum Phase : uint8_t {
    kBeforeSplit,  // Waits for the table's open writers.
    kSplit,
    kRanges,
    kBeforeSnapshot,  // Waits for the writers again, and for the log to catch up.
    kSnapshot,
    kRead,
  };

  void Submit(const Services& services, std::function<void(const CopyReader&)> read);
  void Split(const CopyReader& reader, int64_t chunk_bytes);
  void StartRanges(const Services& services);
  void ReadSnapshot(const CopyReader& reader);
  void StepSnapshot(const Services& services, bool is_idle);
  void NoteKeys(ClientContext& context, const connector::Database& database,
                const TableChanges& changes);
  void CheckFilesExist(std::span<const table::DataFile> files) const;
  CopyFiles progress() const { return {*store_, *table_, id_}; }

  const std::shared_ptr<storage::ObjectStore> store_;
  const table::TablePtr table_;
  const connector::SourceTable source_;
  Mapping mapping_;
  std::string id_;
  Position start_;

  Phase phase_ = kBeforeSplit;
  OpenWriters writers_;
  bool has_ranges_ = false;
  bool has_noted_keys_ = false;  // Whether the key files cover every batch so far.
  // The snapshot will have every transaction before this position, so later changes are kept.
  std::optional<Position> keeps_from_;
  TableChanges kept_;
  std::optional<Position> end_;  // A position after every transaction that the snapshot has.
  int64_t key_files_ = 0;
  bool owns_files_ = true;

  std::atomic<bool> is_stopped_ = false;
  std::atomic<int64_t> rows_read_ = 0;
  mutable std::mutex mutex_;  // Guards the remaining members, which tasks use.
  std::condition_variable changed_;
  size_t running_tasks_ = 0;
  std::exception_ptr failure_;
  std::vector<connector::Range> ranges_;
  std::set<size_t> read_ranges_;
  CopiedRows rows_;
  table::PendingFiles snapshot_files_;  // The files among `rows_` that no other process can use.
  connector::Snapshot snapshot_;
  std::optional<int64_t> key_files_for_snapshot_;
};

}  // namespace tarn::replica
