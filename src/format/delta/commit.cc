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

using storage::PublishOutcome;
using table::CommitOutcome;

// Compares by member, because a checkpoint orders an action's members differently from a log entry,
// and may leave out empty members.
bool IsSameMetadata(const DeltaMetadata& a, const DeltaMetadata& b) {
  const auto agree = [&](const char* key) {
    return a.action.value(key, Json()) == b.action.value(key, Json());
  };
  return a.protocol == b.protocol && a.properties == b.properties &&
         std::ranges::all_of(
             std::array{"schemaString", "partitionColumns", "name", "description", "createdTime"},
             agree);
}

}  // namespace

// Keeps another table from being created in this folder while `holder` lives. A table is created
// only in an empty folder, so with a placeholder file there, a log that passes the identity check
// cannot be replaced afterwards. VACUUM removes the placeholder if the process dies.
void DeltaTable::HoldFolder(table::PendingFiles& holder) const {
  const std::string path = storage::JoinPath(location(), RandomUuid() + ".bin");
  if (io().store->MayRemove(path)) holder.Write(path, "");
}

void DeltaTable::CheckSameLog() const {
  if (identity_.Check(*io().store) != LogIdentity::kSame) table::FailConflict(*this);
}

// Given that this version's log entry is gone, tells whether the table was purged. Log clean-up,
// the other possible cause, would have left a later checkpoint of the same table.
bool DeltaTable::WasPurged() const {
  if (DeltaLog(*io().store, location()).CheckpointFor(INT64_MAX) < snapshot_->version) return true;
  const table::TablePtr now = Reload();
  return !now || now->uuid() != uuid();
}

CommitOutcome DeltaTable::Publish(const Actions& actions, const std::string& id) const {
  storage::ObjectStore& store = *io().store;
  const int64_t base = snapshot_->version;
  // Once the log has been cleaned up past this version, or purged, the next entry's name is free
  // again, so creating that file would not detect a conflict.
  if (identity_.Check(store) != LogIdentity::kSame) return CommitOutcome::kConflict;
  std::string text;
  for (const auto& [kind, action] : actions) text += Json{{kind, action}}.dump() + "\n";
  const std::string path = LogPath(location(), base + 1, ".json");
  PublishOutcome outcome = store.Publish(path, text);
  const bool was_refused = outcome == PublishOutcome::kAlreadyExists;
  const auto holds_ours = [&] {
    return store.Stat(path) && store.ReadWhole(path).find(id) != std::string::npos;
  };
  return table::ResolveUnknownOutcome([&] {
    // The first request may still arrive. Repeating the request is harmless, but the repeat may
    // find the name taken by the first.
    if (outcome == PublishOutcome::kUnknown) outcome = store.Publish(path, text);
    if (outcome == PublishOutcome::kUnknown && !store.Stat(path)) return CommitOutcome::kUnknown;
    const bool is_ours = outcome == PublishOutcome::kDone || holds_ours();
    if (was_refused && !is_ours) return CommitOutcome::kConflict;
    const LogIdentity::Verdict verdict = identity_.Check(store);
    if (verdict == LogIdentity::kSame)
      return is_ours ? CommitOutcome::kDone : CommitOutcome::kConflict;
    if (verdict == LogIdentity::kEntryGone && !WasPurged()) return CommitOutcome::kUnknown;
    // The entry landed in the log of another table. Remove it, unless a later entry builds on it.
    if (!holds_ours() || store.Stat(LogPath(location(), base + 2, ".json")))
      return CommitOutcome::kUnknown;
    store.Remove(path);
    return CommitOutcome::kConflict;
  });
}

// Adds a new table to its catalog, after the table's first log entry has been written.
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

// Reloads the table after a lost commit race. Fails unless `change` can be committed on top of the
// winner's version.
std::shared_ptr<const DeltaTable> DeltaTable::Rebase(const table::Change& change) const {
  if (versions_.empty()) table::FailConflict(*this);
  const auto winner = std::static_pointer_cast<const DeltaTable>(Reload());
  if (!winner || !IsSameMetadata(winner->metadata_, metadata_) ||
      !table::CanRebase(*this, *winner, change)) {
    table::FailConflict(*this);
  }
  return winner;
}

// Writes a checkpoint of the next version if one is due. `actions` have just been committed on top
// of this version.
void DeltaTable::Checkpoint(const Actions& actions, const DeltaMetadata& next) const {
  try {
    const std::optional<int64_t> interval = CheckpointInterval(next);
    const int64_t version = snapshot_->version + 1;
    if (!interval || version - log_.CheckpointFor(version).value_or(0) < *interval) return;
    DeltaSnapshot after = *snapshot_;
    after.version = version;
    for (const auto& [kind, action] : actions) after.Apply(location(), kind, action);
    const int64_t retention_ms = ReadSettings(next, location()).max_version_age_ms;
    WriteCheckpoint(io(), location(), after,
                    {.schema = next.schema,
                     .removed_since_ms = NowMillis() - retention_ms,
                     .check_table = [this] { CheckSameLog(); }});
  } catch (const std::exception&) {
    // The commit succeeded, and must be reported as a success. The next commit tries again.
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
  const SchemaChangeOptions options{
      .may_add_features = versions_.empty() && !replaced_,
      .has_flow_state = change.state ? !change.state->empty() : state().has_value(),
      .restored =
          change.intent.restores ? &MetadataOf(*SnapshotAt(*change.intent.restores)) : nullptr,
      .rewrites_all_files = change.intent.rewrites_all_files};
  const DeltaMetadata next = Alter(metadata_, change, options);
  if (const auto& domains = Base().snapshot_->domains;
      (replaced_ || change.metadata.schema) && domains.contains("delta.clustering"))
    CheckClustering(*domains.at("delta.clustering"), next);
  // These files are removed after a conflict, even if the caller commits its own files again.
  table::PendingFiles vector_files(*io().store);
  EntryWriter writer(location(), next, change.metadata.schema.value_or(schema()), change,
                     vector_files);
  if (replaced_) {
    replaced_->ReadSnapshot(replaced_->snapshot_->version,
                            [&](const SnapshotPtr& snapshot) { writer.RemoveAll(*snapshot); });
  }
  table::PendingFiles holder(*io().store);
  if (change.files.added.empty() && change.files.deleted.empty() && Base().current() != nullptr)
    HoldFolder(holder);
  std::shared_ptr<const DeltaTable> winner;
  for (int attempt = 0; attempt < limits::kCommitAttempts; ++attempt) {
    files.CheckFresh();
    vector_files.CheckFresh();
    const DeltaTable& base = winner ? *winner : Base();
    const table::Version* parent = base.current();
    const int64_t now_ms = std::max(NowMillis(), parent != nullptr ? parent->timestamp_ms + 1 : 0);
    Actions actions;
    base.ReadSnapshot(base.snapshot_->version, [&](const SnapshotPtr& snapshot) {
      actions = writer.BuildEntry(*snapshot, parent != nullptr ? &base.metadata_ : nullptr, now_ms);
    });
    CommitOutcome outcome = base.Publish(actions, writer.id());
    if (outcome == CommitOutcome::kDone && entry_) outcome = Register(files);
    if (outcome == CommitOutcome::kConflict) {
      BackOff(attempt);
      winner = Rebase(change);
      change.before_retry();
      continue;
    }
    files.Keep();
    vector_files.Keep();
    const int64_t number = base.snapshot_->version + 1;
    if (outcome == CommitOutcome::kUnknown)
      table::FailUnknown(*this, LogPath(location(), number, ".json"));
    // After a purge, VACUUM writes the checkpoint, which then omits the paths of the removed files.
    if (!change.intent.purges) base.Checkpoint(actions, next);
    return table::Version{.id = number, .number = number, .timestamp_ms = now_ms};
  }
  table::FailConflict(*this);
}

}  // namespace tarn::delta
