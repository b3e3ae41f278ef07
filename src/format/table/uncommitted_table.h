#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "format/table/history/change_plan.h"
#include "format/table/table.h"

namespace tarn::table {

// A table as an open transaction sees it: `base`, and the changes that have yet to be committed to
// it. Commit publishes nothing, and hands the next draft to the keeper. The history is the base's.
class UncommittedTable final : public Table {
 public:
  // Takes over the files, or throws to refuse the change.
  using Keeper = std::function<void(const std::shared_ptr<const UncommittedTable>&, PendingFiles&)>;

  UncommittedTable(TablePtr base, Keeper keeper);

  // `table` without any uncommitted changes.
  static TablePtr Committed(const TablePtr& table);

  const Table& base() const { return *base_; }
  // What the changes come to, less the live rows of PartlyDeleted, which have to be copied.
  Change Net() const;
  std::vector<FileRows> PartlyDeleted() const;
  // Files that were written, and that the commit will not name.
  std::vector<std::string> Superseded() const;
  RowDifference Difference() const;

  const Schema& schema() const override { return whole_.schema ? *whole_.schema : base_->schema(); }
  Settings settings() const override;
  std::optional<std::string> state() const override;
  TablePtr OnBranch(const std::string& branch) const override;
  const Version* FindRef(const std::string& ref) const override;
  bool IsAncestor(int64_t number) const override;
  Extent Measure(const Version& version) const override;
  std::vector<LiveFilePtr> Files(const Version& version, const Schema& schema,
                                 const Predicate& filter) const override;
  TablePtr StageReplacement(const NewTable& definition) const override;
  std::optional<Version> Commit(const Change& change, PendingFiles& files) const override;

  // clang-format off
  const std::string& name() const override { return base_->name(); }
  const std::string& uuid() const override { return base_->uuid(); }
  const std::string& location() const override { return base_->location(); }
  PartitionSpecPtr spec() const override { return base_->spec(); }
  const SortOrder& sort_order() const override { return base_->sort_order(); }
  const Properties& properties() const override { return base_->properties(); }
  Description Describe() const override { return base_->Describe(); }
  ColumnMatching matching() const override { return base_->matching(); }
  std::optional<Lineage> lineage() const override { return base_->lineage(); }
  const FeedDialect& feed_dialect() const override { return base_->feed_dialect(); }
  void AssignFieldIds(std::span<Field> fields) const override { base_->AssignFieldIds(fields); }
  const std::vector<Version>& versions() const override { return base_->versions(); }
  const std::map<std::string, Ref>& refs() const override { return base_->refs(); }
  const std::string& branch() const override { return base_->branch(); }
  TablePtr Reload() const override { return base_->Reload(); }
  const Version* FindAt(int64_t timestamp_ms) const override { return base_->FindAt(timestamp_ms); }
  const Schema& SchemaOf(const Version& version) const override { return base_->SchemaOf(version); }
  VersionRecord RecordOf(const Version& version) const override { return base_->RecordOf(version); }
  std::vector<DataFile> DeleteFiles(const Version& version) const override { return base_->DeleteFiles(version); }
  std::vector<FileChange> Diff(const Version* from, const Version& to, const Schema& schema) const override { return base_->Diff(from, to, schema); }
  std::vector<LiveFilePtr> ChangeFiles(const Version& version, const Schema& schema) const override { return base_->ChangeFiles(version, schema); }
  std::set<std::string> Paths(std::span<const Version> versions) const override { return base_->Paths(versions); }
  Stray Classify(const std::string& path) const override { return base_->Classify(path); }
  void CheckWritable() const override { base_->CheckWritable(); }
  int64_t next_version_number() const override { return base_->next_version_number(); }
  // clang-format on

 private:
  // What has been taken from one file, the base's or the draft's own.
  struct Loss {
    LiveFilePtr file;
    std::shared_ptr<const Positions> positions;  // null if the file has gone
  };

  bool has_changes() const { return !whole_.operation.empty(); }
  void Take(const LiveFilePtr& file, const Positions* positions);

  TablePtr base_;
  Keeper keeper_;
  Version version_;
  Change whole_{.read = Predicate::False()};  // without files
  std::vector<LiveFilePtr> own_;
  std::map<std::string, Loss> losses_;  // by path
};

}  // namespace tarn::table
