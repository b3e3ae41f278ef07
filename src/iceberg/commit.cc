// How an IcebergTable commits: the catalog's compare-and-swap, and what follows each outcome.

#include <algorithm>

#include "base/ids.h"
#include "base/limits.h"
#include "base/time.h"
#include "iceberg/iceberg_table.h"
#include "iceberg/metadata_edits.h"
#include "iceberg/snapshot_writer.h"
#include "storage/path.h"

namespace tarn::iceberg {
namespace {

using table::CommitOutcome;

constexpr int kSettleAttempts = 5;

[[noreturn]] void FailConflict(const std::string& name) {
  Fail(sqlstate::kCommitConflict, "Another writer changed table {}, and nothing was committed",
       name);
}

}  // namespace

Json IcebergTable::DocumentWith(const table::Change& change) const {
  Json document = metadata_.document;
  if (change.schema && *change.schema != schema()) {
    SetSchema(document, *change.schema);
    // A staged table's own schema was never published, so nothing can refer to it.
    if (staged_) document["schemas"].erase(document["schemas"].size() - 2);
  }
  if (change.state) document["properties"][kStateProperty] = *change.state;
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
  const Metadata winner = ReadMetadata(*registration_.store, *current);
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
  if (staged_ || !change.blind || change.schema) FailConflict(name());
  const std::optional<std::string> current = registration_.pointer->Current();
  if (!current) FailConflict(name());
  auto winner = std::make_shared<IcebergTable>(
      registration_, ReadMetadata(*registration_.store, *current), current);
  if (winner->uuid() != uuid() || winner->metadata_.schema_id != metadata_.schema_id ||
      winner->metadata_.spec_id != metadata_.spec_id) {
    FailConflict(name());
  }
  winner->CheckWritable();
  return winner;
}

std::optional<table::Version> IcebergTable::Commit(const table::Change& change,
                                                   table::PendingFiles& files) const {
  CheckWritable();
  std::optional<SnapshotWriter> writer;
  if (!change.added.empty() || !change.deleted.empty() || change.state) {
    writer.emplace(DocumentWith(change), reader_, change, files);
  }

  std::shared_ptr<const IcebergTable> winner;
  for (int attempt = 0; attempt < limits::kCommitAttempts; ++attempt) {
    const IcebergTable& base = winner ? *winner : *this;
    table::PendingFiles attempt_files(*registration_.store);
    // Times must rise, even if the clock does not: time travel relies on it.
    const int64_t now_ms = std::max(NowMillis(), base.metadata_.last_updated_ms + 1);
    Json document = base.DocumentWith(change);
    document["last-updated-ms"] = now_ms;
    std::optional<table::Version> version;
    if (writer) {
      AddSnapshot(document, writer->Attempt(base.metadata_, base.reader_, now_ms, attempt_files));
      version = {writer->snapshot_id(), base.next_version_number(), now_ms,
                 base.metadata_.current_id};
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
    Fail(sqlstate::kCommitUnknown,
         "The catalog did not say whether the commit to {} happened. No file was removed. Look at "
         "the table before running the statement again; the commit's metadata file is '{}'.",
         name(), path);
  }
  FailConflict(name());
}

}  // namespace tarn::iceberg
