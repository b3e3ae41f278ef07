#pragma once

#include <functional>

#include "format/table/history/change_plan.h"
#include "format/table/table.h"

namespace tarn::table {

// A table as an open transaction or a dry run sees it: a committed `base`, and changes that have
// not been committed to it. Its committer publishes nothing, and instead hands the next uncommitted
// table to the keeper. Its history is that of the base.
class UncommittedTable final : public Table, public Committer {
 public:
  // Takes over the change's files, or throws to refuse the change.
  using Keeper = std::function<void(const std::shared_ptr<const UncommittedTable>&, PendingFiles&)>;

  UncommittedTable(TablePtr base, Keeper keeper);

  // `table` without any uncommitted changes.
  static TablePtr Committed(const TablePtr& table);

  const Table& base() const { return *base_; }
  // The sum of the changes. It lacks the rows of PartlyDeleted, which the caller must copy.
  Change Net() const;
  // The live rows of the uncommitted files from which a later change deleted other rows.
  std::vector<FileRows> PartlyDeleted() const;
  // The files that were written, and that the commit will not name.
  std::vector<std::string> Superseded() const;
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
  struct Loss {
    LiveFilePtr file;
    std::shared_ptr<const Positions> positions;  // Null if the whole file has been removed.
  };

  bool has_changes() const { return !whole_.operation.empty(); }
  void Take(const LiveFilePtr& file, const Positions* positions);

  TablePtr base_;
  Keeper keeper_;
  Version version_;
  Change whole_{.read = Predicate::False()};  // The sum of the changes, without their files.
  std::vector<LiveFilePtr> own_;
  std::map<std::string, Loss> losses_;  // By path.
};

}  // namespace tarn::table
