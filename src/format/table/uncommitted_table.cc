#include "format/table/uncommitted_table.h"

#include "base/error.h"

namespace tarn::table {
namespace {

// A file as a transaction sees it, with uncommitted deletes on top of the file's own deletes.
struct FileWithDeletes final : LiveFile {
  FileWithDeletes(const LiveFilePtr& file, std::shared_ptr<const Positions> positions)
      : LiveFile(*file), file(file), positions(std::move(positions)) {
    if (deleted_count) *deleted_count += static_cast<int64_t>(this->positions->size());
  }
  Positions ReadDeletes() const override {
    Positions all = file->ReadDeletes();
    all.Add(*positions);
    return all;
  }

  LiveFilePtr file;
  std::shared_ptr<const Positions> positions;
};

// The operation to record for two changes that are committed as one. An operation that creates or
// replaces the table keeps its name, because it breaks the table's chain of versions.
std::string CombinedOperation(const std::string& so_far, const std::string& next) {
  if (so_far.empty()) return next;
  return so_far == next || so_far.ends_with(" TABLE") ? so_far : "TRANSACTION";
}

}  // namespace

UncommittedTable::UncommittedTable(TablePtr base, CommitHandler on_commit)
    : Table(base->members()),
      base_(std::move(base)),
      on_commit_(std::move(on_commit)),
      version_{.number = base_->committer().next_version_number()} {
  // The real commit writes the change files, for all the changes together.
  mutable_members().settings.held.change_folder.reset();
}

TablePtr UncommittedTable::Committed(const TablePtr& table) {
  const auto* uncommitted = dynamic_cast<const UncommittedTable*>(table.get());
  return uncommitted != nullptr ? uncommitted->base_ : table;
}

TablePtr UncommittedTable::OnBranch(const std::string& branch) const {
  if (branch == this->branch()) return shared_from_this();
  return std::make_shared<UncommittedTable>(
      base_->OnBranch(branch), [](const auto& uncommitted, PendingFiles&) {
        Fail(sqlstate::kInTransaction,
             "A transaction writes only to the main branch of {}, not to '{}'", uncommitted->name(),
             uncommitted->branch());
      });
}

const Version* UncommittedTable::FindRef(const std::string& ref) const {
  return has_changes() && ref == branch() ? &version_ : base_->FindRef(ref);
}

bool UncommittedTable::IsAncestor(int64_t number) const {
  return (combined_.state && number == version_.number) || base_->IsAncestor(number);
}

Extent UncommittedTable::Measure(const Version& version) const {
  if (&version != &version_) return base_->Measure(version);
  Extent extent = base_->current() != nullptr ? base_->Measure(*base_->current()) : Extent();
  extent.files += std::ssize(added_files_);
  for (const LiveFilePtr& file : added_files_) extent.rows += file->row_count;
  return extent;
}

std::vector<LiveFilePtr> UncommittedTable::Files(const Version& version, const Schema& schema,
                                                 const Predicate& filter) const {
  if (&version != &version_) return base_->Files(version, schema, filter);
  std::vector<LiveFilePtr> files;
  if (base_->current() != nullptr) files = base_->Files(*base_->current(), schema, filter);
  for (const LiveFilePtr& file : added_files_) {
    if (MayMatch(filter, *file)) files.push_back(file);
  }
  for (LiveFilePtr& file : files) {
    const auto pending = deletes_by_path_.find(file->path);
    if (pending == deletes_by_path_.end()) continue;
    const auto& positions = pending->second.positions;
    file = positions ? std::make_shared<FileWithDeletes>(file, positions) : nullptr;
  }
  std::erase(files, nullptr);
  return files;
}

TablePtr UncommittedTable::StageReplacement(const NewTable& replacement) const {
  if (has_changes()) {
    Fail(sqlstate::kInTransaction, "This transaction has written to {}, and cannot now replace it",
         name());
  }
  return std::make_shared<UncommittedTable>(base_->committer().StageReplacement(replacement),
                                            on_commit_);
}

void UncommittedTable::RecordDeletes(const LiveFilePtr& file, const Positions* positions) {
  // After its first deletes a file comes wrapped in a FileWithDeletes, so keep the first file that
  // is seen for a path, which is the original.
  PendingDeletes& pending =
      deletes_by_path_.try_emplace(file->path, PendingDeletes{file}).first->second;
  if (positions == nullptr) return pending.positions.reset();
  auto all = std::make_shared<Positions>(*positions);
  if (pending.positions) all->Add(*pending.positions);
  pending.positions = std::move(all);
}

std::optional<Version> UncommittedTable::Commit(const Change& change, PendingFiles& files) const {
  CheckWritable();
  const auto next = std::make_shared<UncommittedTable>(*this);
  next->combined_.operation = CombinedOperation(combined_.operation, change.operation);
  if (change.metadata.schema && *change.metadata.schema != schema()) {
    next->combined_.metadata.schema = change.metadata.schema;
    next->mutable_members().schema = *change.metadata.schema;
  }
  if (change.state) {
    next->combined_.state = change.state;
    next->mutable_members().state = {change.state->empty() ? std::nullopt : change.state};
  }
  next->combined_.intent.rewrites_all_files |= change.intent.rewrites_all_files;
  next->combined_.read = Union(std::move(next->combined_.read), change.read);
  for (const RowDeletes& deletes : change.files.deleted)
    next->RecordDeletes(deletes.file, &deletes.positions);
  for (const LiveFilePtr& file : change.files.removed) next->RecordDeletes(file, nullptr);
  for (const DataFile& added : change.files.added) {
    const auto file = std::make_shared<LiveFile>(added);
    file->is_committed = false;
    next->added_files_.push_back(file);
  }
  on_commit_(next, files);
  return std::nullopt;
}

Change UncommittedTable::Net() const {
  Change change = combined_;
  for (const LiveFilePtr& file : added_files_) {
    if (!deletes_by_path_.contains(file->path))
      change.files.added.push_back(static_cast<const DataFile&>(*file));
  }
  for (const auto& [path, pending] : deletes_by_path_) {
    if (!pending.file->is_committed) continue;
    if (pending.positions) {
      change.files.deleted.push_back({pending.file, *pending.positions});
    } else {
      change.files.removed.push_back(pending.file);
    }
  }
  return change;
}

std::vector<FileRows> UncommittedTable::PartlyDeleted() const {
  std::vector<FileRows> rows;
  for (const auto& [path, pending] : deletes_by_path_) {
    if (pending.file->is_committed || !pending.positions) continue;
    rows.push_back({std::make_shared<FileWithDeletes>(pending.file, pending.positions)});
  }
  return rows;
}

std::vector<std::string> UncommittedTable::Superseded() const {
  std::vector<std::string> paths;
  for (const auto& [path, pending] : deletes_by_path_) {
    if (!pending.file->is_committed) paths.push_back(path);
  }
  return paths;
}

RowDifference UncommittedTable::Difference() const {
  RowDifference difference{.added = PartlyDeleted()};
  for (const LiveFilePtr& file : added_files_) {
    if (!deletes_by_path_.contains(file->path)) difference.added.push_back({file});
  }
  for (const auto& [path, pending] : deletes_by_path_) {
    if (pending.file->is_committed) difference.removed.push_back({pending.file, pending.positions});
  }
  return difference;
}

}  // namespace tarn::table
