#include "format/table/uncommitted_table.h"

#include "base/error.h"

namespace tarn::table {
namespace {

// A file less some more of its rows.
struct Thinned final : LiveFile {
  Thinned(const LiveFilePtr& file, std::shared_ptr<const Positions> positions)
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

// One that makes the table says so, because that breaks its line of versions.
std::string JointOperation(const std::string& so_far, const std::string& next) {
  if (so_far.empty()) return next;
  return so_far == next || so_far.ends_with(" TABLE") ? so_far : "TRANSACTION";
}

}  // namespace

UncommittedTable::UncommittedTable(TablePtr base, Keeper keeper)
    : Table(base->members()),
      base_(std::move(base)),
      keeper_(std::move(keeper)),
      version_{.number = base_->committer().next_version_number()} {
  // The real commit writes the change files, for the sum of all the changes.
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
  return (whole_.state && number == version_.number) || base_->IsAncestor(number);
}

Extent UncommittedTable::Measure(const Version& version) const {
  if (&version != &version_) return base_->Measure(version);
  Extent extent = base_->current() != nullptr ? base_->Measure(*base_->current()) : Extent();
  extent.files += std::ssize(own_);
  for (const LiveFilePtr& file : own_) extent.rows += file->row_count;
  return extent;
}

std::vector<LiveFilePtr> UncommittedTable::Files(const Version& version, const Schema& schema,
                                                 const Predicate& filter) const {
  if (&version != &version_) return base_->Files(version, schema, filter);
  std::vector<LiveFilePtr> files;
  if (base_->current() != nullptr) files = base_->Files(*base_->current(), schema, filter);
  for (const LiveFilePtr& file : own_) {
    if (MayMatch(filter, *file)) files.push_back(file);
  }
  for (LiveFilePtr& file : files) {
    const auto loss = losses_.find(file->path);
    if (loss == losses_.end()) continue;
    const auto& positions = loss->second.positions;
    file = positions ? std::make_shared<Thinned>(file, positions) : nullptr;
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
                                            keeper_);
}

void UncommittedTable::Take(const LiveFilePtr& file, const Positions* positions) {
  // A file that has lost rows before is thinned, so the first to be seen is the original.
  Loss& loss = losses_.try_emplace(file->path, Loss{file}).first->second;
  if (positions == nullptr) return loss.positions.reset();
  auto all = std::make_shared<Positions>(*positions);
  if (loss.positions) all->Add(*loss.positions);
  loss.positions = std::move(all);
}

std::optional<Version> UncommittedTable::Commit(const Change& change, PendingFiles& files) const {
  CheckWritable();
  const auto next = std::make_shared<UncommittedTable>(*this);
  next->whole_.operation = JointOperation(whole_.operation, change.operation);
  if (change.metadata.schema && *change.metadata.schema != schema()) {
    next->whole_.metadata.schema = change.metadata.schema;
    next->mutable_members().schema = *change.metadata.schema;
  }
  if (change.state) {
    next->whole_.state = change.state;
    next->mutable_members().state = {change.state->empty() ? std::nullopt : change.state};
  }
  next->whole_.intent.rewrites_all_files |= change.intent.rewrites_all_files;
  next->whole_.read = Union(std::move(next->whole_.read), change.read);
  for (const RowDeletes& deletes : change.files.deleted)
    next->Take(deletes.file, &deletes.positions);
  for (const LiveFilePtr& file : change.files.removed) next->Take(file, nullptr);
  for (const DataFile& added : change.files.added) {
    const auto file = std::make_shared<LiveFile>(added);
    file->is_committed = false;
    next->own_.push_back(file);
  }
  keeper_(next, files);
  return std::nullopt;
}

Change UncommittedTable::Net() const {
  Change change = whole_;
  for (const LiveFilePtr& file : own_) {
    if (!losses_.contains(file->path))
      change.files.added.push_back(static_cast<const DataFile&>(*file));
  }
  for (const auto& [path, loss] : losses_) {
    if (!loss.file->is_committed) continue;
    if (loss.positions) {
      change.files.deleted.push_back({loss.file, *loss.positions});
    } else {
      change.files.removed.push_back(loss.file);
    }
  }
  return change;
}

std::vector<FileRows> UncommittedTable::PartlyDeleted() const {
  std::vector<FileRows> rows;
  for (const auto& [path, loss] : losses_) {
    if (loss.file->is_committed || !loss.positions) continue;
    rows.push_back({std::make_shared<Thinned>(loss.file, loss.positions)});
  }
  return rows;
}

std::vector<std::string> UncommittedTable::Superseded() const {
  std::vector<std::string> paths;
  for (const auto& [path, loss] : losses_) {
    if (!loss.file->is_committed) paths.push_back(path);
  }
  return paths;
}

RowDifference UncommittedTable::Difference() const {
  RowDifference difference{.added = PartlyDeleted()};
  for (const LiveFilePtr& file : own_) {
    if (!losses_.contains(file->path)) difference.added.push_back({file});
  }
  for (const auto& [path, loss] : losses_) {
    if (loss.file->is_committed) difference.removed.push_back({loss.file, loss.positions});
  }
  return difference;
}

}  // namespace tarn::table
