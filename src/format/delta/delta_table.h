#pragma once

#include <mutex>

#include "format/delta/delta.h"
#include "format/delta/log/entry_writer.h"
#include "format/delta/log/log_identity.h"

namespace tarn::delta {

// A Delta table at the newest version of its log.
class DeltaTable final : public table::Table, public table::History, public table::Committer {
 public:
  // At the newest version of `log`, which is not empty.
  DeltaTable(Registration registration, Log log);

  // A table that is to be created, or to take the place of `replaced`.
  DeltaTable(Registration registration, Metadata metadata,
             std::shared_ptr<const DeltaTable> replaced,
             std::shared_ptr<table::MetadataPointer> entry);

  const table::History& history() const override { return *this; }
  const table::Committer& committer() const override { return *this; }

  const std::vector<table::Version>& versions() const override { return versions_; }
  const std::map<std::string, table::Ref>& refs() const override { return refs_; }

  table::TablePtr OnBranch(const std::string&) const override { return shared_from_this(); }
  table::TablePtr Reload() const override { return Open(registration_); }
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
  int64_t next_version_number() const override { return Base().snapshot_->version + 1; }
  table::TablePtr StageReplacement(const table::NewTable& definition) const override;
  std::optional<table::Version> Commit(const table::Change& change,
                                       table::PendingFiles& files) const override;

 private:
  const table::Io& io() const { return registration_.io; }

  // The table whose log the next commit extends.
  const DeltaTable& Base() const { return replaced_ ? *replaced_ : *this; }

  void FillDefinition();
  void ListVersions();
  SnapshotPtr Replayed(int64_t version) const;
  // A snapshot may leave its files in a checkpoint, which a VACUUM can replace. So they are to be
  // read within `read`, which may be called again.
  void ReadSnapshot(int64_t version, const std::function<void(const SnapshotPtr&)>& read) const;
  SnapshotPtr SnapshotAt(int64_t version) const;
  const Metadata& MetadataOf(const Snapshot& snapshot) const;
  int64_t FirstLogVersion(int64_t oldest_kept) const;

  std::set<std::string> LogPaths(int64_t oldest_kept) const;

  void HoldFolder(table::PendingFiles& holder) const;
  void CheckSameLog() const;
  bool WasPurged() const;
  void Expire(const std::set<int64_t>& versions, table::PendingFiles& holder) const;
  table::CommitOutcome Publish(const Actions& actions, const std::string& id) const;
  table::CommitOutcome Register(table::PendingFiles& files) const;
  std::shared_ptr<const DeltaTable> Rebase(const table::Change& change) const;
  void Checkpoint(const Actions& actions, const Metadata& next) const;

  Registration registration_;
  Log log_;
  LogIdentity identity_;
  SnapshotPtr snapshot_;
  Metadata metadata_;
  std::vector<table::Version> versions_;
  std::map<std::string, table::Ref> refs_;

  // While it is staged.
  std::shared_ptr<const DeltaTable> replaced_;
  std::shared_ptr<table::MetadataPointer> entry_;

  // Earlier versions are mostly read one after another.
  mutable std::mutex mutex_;
  mutable std::shared_ptr<Snapshot> last_read_;
  mutable std::map<std::string, Metadata> earlier_metadata_;  // by its text
};

}  // namespace tarn::delta
