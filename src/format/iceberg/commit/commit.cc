// IcebergTable's commit loop: it builds the next metadata, publishes it, and rebases on a conflict.

#include "base/limits.h"
#include "base/text.h"
#include "base/time.h"
#include "encoding/parquet/columns.h"
#include "format/iceberg/commit/publisher.h"
#include "format/iceberg/iceberg_table.h"
#include "format/iceberg/manifests/snapshot_writer.h"
#include "format/iceberg/metadata/column_properties.h"
#include "format/iceberg/metadata/metadata_edits.h"
#include "format/iceberg/metadata/settings.h"
#include "format/table/conflicts.h"

namespace tarn::iceberg {

using table::CommitOutcome;

namespace {

// The Parquet data files of every version.
std::set<std::string> ParquetFiles(const SnapshotReader& reader) {
  std::set<std::string> manifests;
  std::set<std::string> paths;
  for (const table::Version& version : reader.metadata().versions) {
    for (const ManifestFile& manifest : reader.Manifests(&version)) {
      if (!manifests.insert(manifest.path).second) continue;
      const SnapshotReader::Entries entries = reader.Read(manifest);
      for (const ManifestEntry& entry : *entries) {
        if (entry.status != kDeleted && entry.content == Content::kData &&
            EqualsFolded(entry.format, table::kParquet))
          paths.insert(reader.access().Locate(entry.path));
      }
    }
  }
  return paths;
}

}  // namespace

Json IcebergTable::DocumentWith(const table::Change& change) const {
  Json document = AlteredDocument(metadata_, change);
  if (metadata_path_) LogPrevious(document, *metadata_path_, metadata_.last_updated_ms);
  return document;
}

// Fails if `next` maps a name to another field while a file without field ids has a column of that
// name. Such a file is read by the name mapping, so its values would appear in the wrong field.
void IcebergTable::CheckMappedFiles(const TableMetadata& next) const {
  const std::set<std::string> names = ReassignedNames(metadata_, next);
  if (names.empty()) return;
  // Earlier versions are read by the current mapping too.
  for (const std::string& path : ParquetFiles(reader_)) {
    for (const auto& [column, id] : parquet::ListFields(store().Open(path))) {
      if (id || !names.contains(column)) continue;
      Fail(sqlstate::kBadState,
           "Another column of {0} was once called '{1}', and the file '{2}' identifies that "
           "column only by its name. Before the name is used again, run "
           "REORG TABLE {0} APPLY (PURGE), and let VACUUM expire the versions before that.",
           name(), column, path);
    }
  }
}

table::TablePtr IcebergTable::Reload() const {
  // A table that was opened by its path stays at the metadata file that was opened.
  if (!registration_.publisher) return shared_from_this();
  std::optional<MetadataFile> current = registration_.publisher->Current();
  return current ? Successor(registration_, std::move(*current)) : nullptr;
}

// The table as the winner of a conflict left it. Fails unless `change` can be committed there.
std::shared_ptr<const IcebergTable> IcebergTable::Rebase(const table::Change& change) const {
  auto winner = std::static_pointer_cast<const IcebergTable>(staged_ ? nullptr : Reload());
  if (!winner) table::FailConflict(*this);
  const bool branch_gone = branch() != table::kMainBranch && winner->current() == nullptr;
  if (branch_gone || winner->metadata_.format_version != metadata_.format_version ||
      !table::CanRebase(*this, *winner, change)) {
    table::FailConflict(*this);
  }
  winner->CheckWritable();
  return winner;
}

std::optional<table::Version> IcebergTable::Commit(const table::Change& change,
                                                   table::PendingFiles& files) const {
  change.metadata.properties.contains("format-version") ? CheckCatalogAllowsWrites()
                                                        : CheckWritable();
  if (change.state && branch() != table::kMainBranch) {
    Fail(sqlstate::kUnsupported, "Flows can write only to the main branch of {}, not to '{}'",
         name(), branch());
  }
  // Parsing the document takes time for every snapshot, so it is done only if the metadata changes.
  const auto altered = !change.metadata.empty()
                           ? std::optional(TableMetadata::FromJson(DocumentWith(change)))
                           : std::nullopt;
  const TableMetadata& next = altered ? *altered : metadata_;
  if (staged_ || !change.metadata.properties.empty()) CheckProperties(next);
  if (change.metadata.schema) CheckMappedFiles(next);
  // These files are removed after a conflict, even if the caller commits its own files again.
  table::PendingFiles snapshot_files(store());
  std::optional<SnapshotWriter> writer;
  if (!change.files.empty() || change.state || change.intent.purges)
    writer.emplace(next, reader_, current(), change, snapshot_files);
  std::shared_ptr<const IcebergTable> winner;
  for (int attempt = 0; attempt < limits::kCommitAttempts; ++attempt) {
    files.CheckFresh();
    snapshot_files.CheckFresh();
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
      if (state && !state->empty() && branch() == table::kMainBranch) {
        (*snapshot)["summary"][kStateKey] = *state;
      }
      if (change.state && base.next_version_number() != next_version_number())
        (*snapshot)["summary"][kPlannedNumberKey] = std::to_string(next_version_number());
      AddSnapshot(document, *snapshot, branch());
      version = {.id = writer->snapshot_id(),
                 .number = base.next_version_number(),
                 .timestamp_ms = now_ms,
                 .parent_id = GetOptional<int64_t>(*snapshot, "parent-snapshot-id")};
    }
    const TableMetadata& published = (replaced_ ? *replaced_ : base).metadata_;
    const auto [outcome, path, cause] = registration_.publisher->Publish(
        {.base_path = base.metadata_path_,
         .base = base.metadata_path_ ? &published : nullptr,
         .document = document,
         .version = version,
         .staged = &metadata_.document,
         .prunes = change.intent.is_frequent && base.settings().may_remove_files},
        attempt_files);
    if (outcome == CommitOutcome::kConflict) {
      BackOff(attempt);
      winner = Rebase(change);
      change.before_retry();
      continue;
    }
    for (table::PendingFiles* kept : {&files, &snapshot_files, &attempt_files}) kept->Keep();
    if (outcome != CommitOutcome::kDone) table::FailUnknown(*this, path, cause);
    if (IsMetadataFile(path)) KeepForSuccessor({path, std::move(document)});
    return version;
  }
  table::FailConflict(*this);
}

}  // namespace tarn::iceberg
