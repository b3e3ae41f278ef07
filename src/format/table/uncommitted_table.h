#pragma once

#include <functional>

#include "format/table/history/change_plan.h"
#include "format/table/table.h"

namespace tarn::table {

// A table as an open transaction or a dry run sees it: a committed `base`, and changes that have
// not been committed to the base. Commit publishes nothing. It makes a new UncommittedTable that
// includes the change, and passes that table to the CommitHandler. The history is the base's.
class UncommittedTable final : public Table, public Committer {
 public:
  // Receives the table that a Commit made. It takes over the change's files, or throws to refuse
  // the change.
  using CommitHandler =
      std::function<void(const std::shared_ptr<const UncommittedTable>&, PendingFiles&)>;

  UncommittedTable(TablePtr base, CommitHandler on_commit);

  // `table` without any uncommitted changes.
  static TablePtr Committed(const TablePtr& table);

  const Table& base() const { return *base_; }
  // All the changes as one change. It lacks the rows of PartlyDeleted, which the caller must copy
  // into new files.
  Change Net() const;
  // The live rows of the uncommitted files from which a later change deleted other rows.
  std::vector<FileRows> PartlyDeleted() const;
  // The uncommitted files that later changes deleted from or removed. The commit will not use them.
  std::vector<std::string> Superseded() const;
  // The rows that the changes removed from the base and added to it.
  RowDifference Difference() const;

  const History& history() const override { return base_->history(); }
  const Committer& committer() const override { return *this; }
  TablePtr OnBranch(const std::string& branch) const override;
  TablePtr Reload() const override { return base_->Reload(); }
  const Version* FindRef(const std::string& ref) const override;
  bool IsAncestor(int64_t number) const override;
  Extent Measure(const Version& version) const override;
  std::vector<LiveFilePtr> Files(const Version& version, const Schema& schema,
                                 const Predicate& filter) const override;

  int64_t next_version_number() const override { return version_.number.value(); }
  void AssignFieldIds(std::span<Field> fields) const override {
    base_->committer().AssignFieldIds(fields);
  }
  TablePtr StageReplacement(const NewTable& replacement) const override;
  std::optional<Version> Commit(const Change& change, PendingFiles& files) const override;

 private:
  // The rows that have been deleted from one file, which may be committed or not.
  struct PendingDeletes {
    LiveFilePtr file;
    std::shared_ptr<const Positions> positions;  // Null if the whole file has been removed.
  };

  bool has_changes() const { return !combined_.operation.empty(); }
  // Records that `positions` are deleted from `file`, or that the file is removed if they are null.
  void RecordDeletes(const LiveFilePtr& file, const Positions* positions);

  TablePtr base_;
  CommitHandler on_commit_;
  Version version_;  // Stands for the base's current version with the changes applied.
  Change combined_{.read = Predicate::False()};  // All the changes as one, without their files.
  std::vector<LiveFilePtr> added_files_;         // The files that the changes added.
  std::map<std::string, PendingDeletes> deletes_by_path_;
};

}  // namespace tarn::table
