#pragma once

#include <mutex>

#include "format/delta/delta.h"
#include "format/delta/log/entry_writer.h"
#include "format/delta/log/log_identity.h"

namespace tarn::delta {

// A Delta table at the latest version that its log had when it was listed, or a staged table that
// has no version yet. Thread-safe. commit.cc holds the code that commits, and history.cc the code
// that lists and expires versions.
class DeltaTable final : public table::Table, public table::History, public table::Committer {
 public:
  // Loads the latest version of `log`, which must not be empty. If `previous` is not null, `log` is
  // the log of that table with additions.
  DeltaTable(DeltaRegistration registration, DeltaLog log, const DeltaTable* previous);

  // The table as it is now, from the additions to its log. Null if that is not enough, and the
  // table must be loaded afresh.
  table::TablePtr Successor(const DeltaRegistration& registration) const;

  // Stages a table that its first commit creates, or that takes the place of `replaced` if that is
  // not null.
  DeltaTable(DeltaRegistration registration, DeltaMetadata metadata,
             std::shared_ptr<const DeltaTable> replaced,
             std::shared_ptr<table::MetadataPointer> entry);

  const table::History& history() const override { return *this; }
  const table::Committer& committer() const override { return *this; }

  const std::vector<table::Version>& versions() const override { return versions_; }
  const std::map<std::string, table::Ref>& refs() const override { return refs_; }

  table::TablePtr OnBranch(const std::string&) const override { return shared_from_this(); }
  table::TablePtr Reload() const override { return Open(registration_, shared_from_this()); }
  size_t memory_bytes() const override;
  const table::Version* FindRef(const std::string& ref) const override;
  const table::Version* FindAt(int64_t timestamp_ms) const override;
  bool IsAncestor(int64_t number) const override;
  const table::Schema& SchemaOf(const table::Version& version) const override;
  table::VersionRecord RecordOf(const table::Version& version) const override;
  table::Extent Measure(const table::Version& version) const override;
  std::vector<table::LiveFilePtr> Files(const table::Version& version, const table::Schema& schema,
                                        const table::Predicate& filter) const override;
  std::vector<table::DataFile> DeleteFiles(const table::Version& version) const override;
  std::vector<table::FileChange> Diff(const table::Version* from, const table::Version& to,
                                      const table::Schema& schema) const override;
  std::vector<table::LiveFilePtr> ChangeFiles(const table::Version& version,
                                              const table::Schema& schema) const override;
  std::set<std::string> Paths(std::span<const table::Version> versions) const override;
  table::UnlistedFile Classify(const std::string& path) const override;
  void AssignFieldIds(std::span<table::Field> fields) const override;
  table::PropertyChanges PropertiesNeededFor(const table::Schema& next) const override;
  int64_t next_version_number() const override { return Base().snapshot_->version + 1; }
  table::TablePtr StageReplacement(const table::NewTable& definition) const override;
  std::optional<table::Version> Commit(const table::Change& change,
                                       table::PendingFiles& files) const override;

 private:
  const table::Io& io() const { return registration_.io; }

  // The table whose log the next commit extends.
  const DeltaTable& Base() const { return replaced_ ? *replaced_ : *this; }

  void FillDefinition();
  void ListVersions(const DeltaTable* previous);
  // Builds the snapshot of `version` from the files that `log_` lists.
  SnapshotPtr ReplayTo(int64_t version) const;
  // Calls `read` with the snapshot of `version`. A snapshot may load its files lazily from a
  // checkpoint that a concurrent VACUUM removes. So read the files inside `read`, which is then
  // called again with a snapshot from the new log.
  void ReadSnapshot(int64_t version, const std::function<void(const SnapshotPtr&)>& read) const;
  // Like ReadSnapshot, but without the retry for files that are read later.
  SnapshotPtr SnapshotAt(int64_t version) const;
  // The snapshot's parsed metadata, which lasts as long as this table.
  const DeltaMetadata& MetadataOf(const DeltaSnapshot& snapshot) const;
  int64_t FirstLogVersion(int64_t oldest_kept) const;

  std::set<std::string> LogPaths(int64_t oldest_kept) const;

  void HoldFolder(table::PendingFiles& holder) const;
  // Fails with a conflict unless the folder still holds the log that was loaded.
  void CheckSameLog() const;
  bool WasPurged() const;
  void Expire(const std::set<int64_t>& versions, table::PendingFiles& holder) const;
  // Creates the next log entry, unless another writer has. `id` is a string that occurs only in
  // this entry, by which the entry is recognised if the store's reply is lost.
  table::CommitOutcome Publish(const Actions& actions, const std::string& id) const;
  table::CommitOutcome Register(table::PendingFiles& files) const;
  std::shared_ptr<const DeltaTable> Rebase(const table::Change& change) const;
  void Checkpoint(const Actions& actions, const DeltaMetadata& next) const;

  DeltaRegistration registration_;
  DeltaLog log_;
  LogIdentity identity_;
  SnapshotPtr snapshot_;
  DeltaMetadata metadata_;
  std::vector<table::Version> versions_;
  std::map<std::string, table::Ref> refs_;

  // Only a staged table has these two: the table that it replaces, or its entry in a catalog.
  std::shared_ptr<const DeltaTable> replaced_;
  std::shared_ptr<table::MetadataPointer> entry_;

  // Guards the two caches below. Earlier versions are mostly read in order, so the last snapshot is
  // kept, and the next is replayed from it.
  mutable std::mutex mutex_;
  mutable std::shared_ptr<DeltaSnapshot> last_read_;
  mutable std::map<std::string, DeltaMetadata> earlier_metadata_;  // By the action's JSON text.
};

}  // namespace tarn::delta
