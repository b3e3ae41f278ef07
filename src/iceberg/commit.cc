// How an IcebergTable commits: the catalog's compare-and-swap, and what follows each outcome.

#include <algorithm>

#include "base/ids.h"
#include "base/limits.h"
#include "base/time.h"
#include "iceberg/iceberg_table.h"
#include "iceberg/metadata_edits.h"
#include "iceberg/settings.h"
#include "iceberg/snapshot_writer.h"
#include "storage/path.h"
#include "table/conflicts.h"

namespace tarn::iceberg {
namespace {

using table::CommitOutcome;

constexpr int kSettleAttempts = 5;

}  // namespace

Json IcebergTable::DocumentWith(const table::Change& change) const {
  Json document = AlteredDocument(metadata_, change);
  // A staged table's own schema was never published, so nothing can refer to it.
  if (staged_ && change.schema && *change.schema != schema()) {
    document["schemas"].erase(document["schemas"].size() - 2);
  }
  if (metadata_path_) LogPrevious(document, *metadata_path_, metadata_.last_updated_ms);
  return document;
}

// Learns what became of a swap that gave no answer.
CommitOutcome IcebergTable::Settle(const std::string& path,
                                   std::optional<int64_t> snapshot_id) const {
  const std::optional<std::string> current = registration_.pointer->Current();
  if (current == path) return CommitOutcome::kDone;
  if (current == metadata_path_) {
    // The first swap may yet arrive. Repeating it is harmless; a conflict may be with itself.
    const bool done = registration_.pointer->Swap(metadata_path_, path) == CommitOutcome::kDone;
    return done ? CommitOutcome::kDone : CommitOutcome::kUnknown;
  }
  if (!current) return CommitOutcome::kUnknown;
  const Metadata winner = ReadMetadata(store(), *current);
  if (std::ranges::count(winner.metadata_log, path) > 0 ||
      (snapshot_id && winner.snapshots.contains(*snapshot_id))) {
    return CommitOutcome::kDone;
  }
  // Absence proves a loss only if the winner's log reaches back to where we started.
  const bool lost = metadata_path_ ? std::ranges::count(winner.metadata_log, *metadata_path_) > 0
                                   : winner.uuid != uuid();
  return lost ? CommitOutcome::kConflict : CommitOutcome::kUnknown;
}

CommitOutcome IcebergTable::Publish(const std::string& path,
                                    std::optional<int64_t> snapshot_id) const {
  CommitOutcome outcome = registration_.pointer->Swap(metadata_path_, path);
  for (int attempt = 0; outcome == CommitOutcome::kUnknown && attempt < kSettleAttempts;
       ++attempt) {
    try {
      outcome = Settle(path, snapshot_id);
    } catch (const std::exception&) {
      BackOff(attempt);
    }
  }
  return outcome;
}

// The table as the winner of a conflict left it, if `change` still holds there.
std::shared_ptr<const IcebergTable> IcebergTable::Rebase(const table::Change& change) const {
  const std::optional<std::string> current = registration_.pointer->Current();
  if (staged_ || !current) table::FailConflict(*this);
  auto winner =
      std::make_shared<IcebergTable>(registration_, ReadMetadata(store(), *current), current);
  winner->branch_ = branch_;
  const bool branch_gone = branch_ != table::kMainBranch && winner->current() == nullptr;
  if (branch_gone || winner->metadata_.format_version != metadata_.format_version ||
      !table::HoldsOn(*this, *winner, change)) {
    table::FailConflict(*this);
  }
  winner->CheckWritable();
  return winner;
}

std::optional<table::Version> IcebergTable::Commit(const table::Change& change,
                                                   table::PendingFiles& files) const {
  change.properties.contains("format-version") ? CheckOwned() : CheckWritable();
  if (change.state && branch_ != table::kMainBranch) {
    Fail(sqlstate::kUnsupported, "Flows keep only the main branch of {}, not '{}'", name(),
         branch_);
  }
  const Metadata next = Metadata::FromJson(DocumentWith(change));
  if (staged_ || !change.properties.empty()) CheckProperties(next);
  std::optional<SnapshotWriter> writer;
  if (change.touches_files() || change.state)
    writer.emplace(next, reader_, current(), change, files);
  files.CheckFresh();
  std::shared_ptr<const IcebergTable> winner;
  for (int attempt = 0; attempt < limits::kCommitAttempts; ++attempt) {
    const IcebergTable& base = winner ? *winner : *this;
    table::PendingFiles attempt_files(store());
    Json document = base.DocumentWith(change);
    std::optional<table::Version> version;
    if (writer) {
      const auto now_ms = Get<int64_t>(document, "last-updated-ms");
      std::optional<Json> snapshot =
          writer->Attempt(base.reader_, base.current(), now_ms, attempt_files);
      if (!snapshot) table::FailConflict(*this);
      const std::optional<std::string> state = change.state ? change.state : base.state();
      if (state && !state->empty() && branch_ == table::kMainBranch) {
        (*snapshot)["summary"][kStateKey] = *state;
      }
      AddSnapshot(document, *snapshot, branch_);
      version = {writer->snapshot_id(), base.next_version_number(), now_ms,
                 GetOptional<int64_t>(*snapshot, "parent-snapshot-id")};
    }
    const int64_t number = MetadataFileNumber(base.metadata_path_.value_or("")).value_or(-1) + 1;
    const std::string path = storage::JoinPath(
        location(), Format("metadata/{:05}-{}.metadata.json", number, RandomUuid()));
    attempt_files.Write(path, document.dump());

    const CommitOutcome outcome =
        base.Publish(path, version ? std::optional(version->id) : std::nullopt);
    if (outcome == CommitOutcome::kConflict) {
      BackOff(attempt);
      winner = Rebase(change);
      continue;
    }
    files.Keep();
    attempt_files.Keep();
    if (outcome == CommitOutcome::kDone) return version;
    table::FailUnknown(*this, path);
  }
  table::FailConflict(*this);
}

}  // namespace tarn::iceberg
