// How a DeltaTable commits: by creating the next log entry, unless another writer has.

#include "base/error.h"
#include "base/ids.h"
#include "base/limits.h"
#include "base/time.h"
#include "format/delta/delta_table.h"
#include "format/delta/log/checkpoint.h"
#include "format/delta/metadata/metadata_edits.h"
#include "format/delta/metadata/settings.h"
#include "format/table/conflicts.h"
#include "io/storage/path.h"

namespace tarn::delta {
namespace {

using storage::Published;
using table::CommitOutcome;

// A checkpoint gives an action's members in another order, and may leave out empty ones.
bool AreAlike(const Metadata& a, const Metadata& b) {
  const auto agree = [&](const char* key) {
    return a.action.value(key, Json()) == b.action.value(key, Json());
  };
  return a.protocol == b.protocol && a.properties == b.properties &&
         std::ranges::all_of(
             std::array{"schemaString", "partitionColumns", "name", "description", "createdTime"},
             agree);
}

}  // namespace

// A table is made only in an empty folder. So while `holder` keeps a file there, a log that is
// found to be ours cannot become another table's. VACUUM removes such a file if the process dies.
void DeltaTable::HoldFolder(table::PendingFiles& holder) const {
  const std::string path = storage::JoinPath(location(), RandomUuid() + ".bin");
  if (io().store->MayRemove(path)) holder.Write(path, "");
}

void DeltaTable::CheckSameLog() const {
  if (identity_.Check(*io().store) != LogIdentity::kSame) table::FailConflict(*this);
}

// For when our version's entry is gone. A clean-up would have left a later checkpoint of this
// table.
bool DeltaTable::WasPurged() const {
  if (Log(*io().store, location()).CheckpointFor(INT64_MAX) < snapshot_->version) return true;
  const table::TablePtr now = Reload();
  return !now || now->uuid() != uuid();
}

CommitOutcome DeltaTable::Publish(const Actions& actions, const std::string& id) const {
  storage::ObjectStore& store = *io().store;
  const int64_t base = snapshot_->version;
  // Once the log has been cut past our version, or purged, the next entry's name is free again.
  if (identity_.Check(store) != LogIdentity::kSame) return CommitOutcome::kConflict;
  std::string text;
  for (const auto& [kind, action] : actions) text += Json{{kind, action}}.dump() + "\n";
  const std::string path = LogPath(location(), base + 1, ".json");
  Published outcome = store.Publish(path, text);
  const bool was_refused = outcome == Published::kTaken;
  const auto holds_ours = [&] {
    return store.Stat(path) && store.ReadWhole(path).find(id) != std::string::npos;
  };
  return table::AskUntilKnown([&] {
    // The first request may yet arrive. Repeating it is harmless; a conflict may be with itself.
    if (outcome == Published::kUnknown) outcome = store.Publish(path, text);
    if (outcome == Published::kUnknown && !store.Stat(path)) return CommitOutcome::kUnknown;
    const bool is_ours = outcome == Published::kDone || holds_ours();
    if (was_refused && !is_ours) return CommitOutcome::kConflict;
    const LogIdentity::Verdict verdict = identity_.Check(store);
    if (verdict == LogIdentity::kSame)
      return is_ours ? CommitOutcome::kDone : CommitOutcome::kConflict;
    if (verdict == LogIdentity::kEntryGone && !WasPurged()) return CommitOutcome::kUnknown;
    // The entry is taken back from a log that is not its table's, unless another builds on it.
    if (!holds_ours() || store.Stat(LogPath(location(), base + 2, ".json")))
      return CommitOutcome::kUnknown;
    store.Remove(path);
    return CommitOutcome::kConflict;
  });
}

// Enters a new table, whose first entry is in place, into its catalog.
CommitOutcome DeltaTable::Register(table::PendingFiles& files) const {
  files.Track(LogPath(location(), 0, ".json"));
  const CommitOutcome outcome = entry_->Swap(std::nullopt, location());
  if (outcome != CommitOutcome::kUnknown) return outcome;
  try {
    return entry_->Current() == location() ? CommitOutcome::kDone : outcome;
  } catch (const std::exception&) {
    return outcome;
  }
}

// The table as the winner of a conflict left it, if `change` still holds there.
std::shared_ptr<const DeltaTable> DeltaTable::Rebase(const table::Change& change) const {
  if (versions_.empty()) table::FailConflict(*this);
  const auto winner = std::static_pointer_cast<const DeltaTable>(Reload());
  if (!winner || !AreAlike(winner->metadata_, metadata_) ||
      !table::CanRebase(*this, *winner, change)) {
    table::FailConflict(*this);
  }
  return winner;
}

// After `actions` have been committed on this version.
void DeltaTable::Checkpoint(const Actions& actions, const Metadata& next) const {
  try {
    const std::optional<int64_t> interval = CheckpointInterval(next);
    const int64_t version = snapshot_->version + 1;
    if (!interval || version - log_.CheckpointFor(version).value_or(0) < *interval) return;
    Snapshot after = *snapshot_;
    after.version = version;
    for (const auto& [kind, action] : actions) after.Apply(location(), kind, action);
    WriteCheckpoint(io(), location(), after,
                    {next.schema, NowMillis() - ReadSettings(next, location()).max_version_age_ms,
                     [this] { CheckSameLog(); }});
  } catch (const std::exception&) {
    // The commit stands, and must be reported so. The next one tries again.
    return;
  }
}

std::optional<table::Version> DeltaTable::Commit(const table::Change& given,
                                                 table::PendingFiles& files) const {
  CheckWritable();
  if (given.intent.expires) {
    Expire(given.metadata.expired, files);
    return std::nullopt;
  }
  table::Change change = given;
  if (replaced_ && replaced_->state() && !change.state) change.state = "";
  const bool removes = replaced_ || !change.files.deleted.empty() || !change.files.removed.empty();
  if (removes && change.intent.changes_rows && Base().metadata_.IsOn(kAppendOnly)) {
    Fail(sqlstate::kReadOnly, "Table {} is append-only, by its property '{}'", name(),
         kAppendOnly.property);
  }
  const SchemaEdit edit{.may_add_features = versions_.empty() && !replaced_,
                        .keeps_flow = change.state ? !change.state->empty() : state().has_value(),
                        .restored = change.intent.restores
                                        ? &MetadataOf(*SnapshotAt(*change.intent.restores))
                                        : nullptr,
                        .rewrites_all_files = change.intent.rewrites_all_files};
  const Metadata next = Alter(metadata_, change, edit);
  if (const auto& domains = Base().snapshot_->domains;
      (replaced_ || change.metadata.schema) && domains.contains("delta.clustering"))
    CheckClustering(*domains.at("delta.clustering"), next);
  EntryWriter writer(location(), next, change.metadata.schema.value_or(schema()), change, files);
  if (replaced_) {
    replaced_->ReadSnapshot(replaced_->snapshot_->version,
                            [&](const SnapshotPtr& snapshot) { writer.RemoveAll(*snapshot); });
  }
  files.CheckFresh();
  table::PendingFiles holder(*io().store);
  if (change.files.added.empty() && change.files.deleted.empty() && Base().current() != nullptr)
    HoldFolder(holder);
  std::shared_ptr<const DeltaTable> winner;
  for (int attempt = 0; attempt < limits::kCommitAttempts; ++attempt) {
    const DeltaTable& base = winner ? *winner : Base();
    const table::Version* parent = base.current();
    const int64_t now_ms = std::max(NowMillis(), parent != nullptr ? parent->timestamp_ms + 1 : 0);
    Actions actions;
    base.ReadSnapshot(base.snapshot_->version, [&](const SnapshotPtr& snapshot) {
      actions = writer.Attempt(*snapshot, parent != nullptr ? &base.metadata_ : nullptr, now_ms);
    });
    CommitOutcome outcome = base.Publish(actions, writer.id());
    if (outcome == CommitOutcome::kDone && entry_) outcome = Register(files);
    if (outcome == CommitOutcome::kConflict) {
      BackOff(attempt);
      winner = Rebase(change);
      continue;
    }
    files.Keep();
    const int64_t number = base.snapshot_->version + 1;
    if (outcome == CommitOutcome::kUnknown)
      table::FailUnknown(*this, LogPath(location(), number, ".json"));
    // VACUUM will checkpoint a purge, and without the paths of the files that it removed.
    if (!change.intent.purges) base.Checkpoint(actions, next);
    return table::Version{number, number, now_ms};
  }
  table::FailConflict(*this);
}

}  // namespace tarn::delta
