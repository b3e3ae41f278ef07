#include "format/delta/delta_table.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/numbers.h"
#include "format/delta/files/deletion_vector.h"
#include "format/delta/metadata/metadata_edits.h"
#include "format/delta/metadata/schema_edits.h"
#include "format/delta/metadata/settings.h"
#include "format/table/history/versions.h"

namespace tarn::delta {

namespace {

table::Lineage LineageOf(const DeltaMetadata& metadata) {
  const auto field = [&](int id, const char* name, const char* key) {
    return table::Field{.id = id,
                        .name = name,
                        .type = {table::TypeId::kLong},
                        .stored_name = metadata.Property(key).value_or(key),
                        .stored_id = table::kNoStoredId};
  };
  return {.row_id = field(INT32_MAX - 1, "_row_id", kRowIdColumnKey),
          .last_updated = field(INT32_MAX - 2, "_row_commit_version", kRowVersionColumnKey),
          .is_kept = metadata.IsOn(kRowTracking)};
}

table::FeedDialect DeltaFeedDialect() {
  using enum table::FeedDialect::Fact;
  return {.columns = {{"_change_type", kChangeType},
                      {"_commit_version", kVersionNumber},
                      {"_commit_timestamp", kTimestamp},
                      {"_change_ordinal", kOrdinal}},
          .insert = "insert",
          .remove = "delete",
          .update_before = "update_preimage",
          .update_after = "update_postimage",
          .change_file_column = {.id = INT32_MAX,
                                 .name = "_change_type",
                                 .type = {table::TypeId::kString},
                                 .stored_id = table::kNoStoredId}};
}

}  // namespace

table::TablePtr Open(const DeltaRegistration& registration, const table::TablePtr& previous) {
  if (const auto* known = dynamic_cast<const DeltaTable*>(previous.get())) {
    if (table::TablePtr next = known->Successor(registration)) return next;
  }
  std::optional<std::pair<int64_t, size_t>> listed_before;
  for (int attempt = 1;; ++attempt) {
    DeltaLog log(*registration.io.store, registration.location);
    if (log.empty()) return nullptr;
    const std::pair listed(log.latest(), log.files().size());
    try {
      return std::make_shared<DeltaTable>(registration, std::move(log), nullptr);
    } catch (const Error& error) {
      // Log clean-up may have removed a file since the listing, so retry while the listing changes.
      if (error.sqlstate() != sqlstate::kNoFile || attempt == limits::kCommitAttempts ||
          std::exchange(listed_before, listed) == listed) {
        throw;
      }
    }
  }
}

table::TablePtr Stage(const DeltaRegistration& registration, const table::NewTable& definition,
                      std::shared_ptr<table::MetadataPointer> entry) {
  return std::make_shared<DeltaTable>(registration, Define(definition, nullptr), nullptr,
                                      std::move(entry));
}

DeltaTable::DeltaTable(DeltaRegistration registration, DeltaLog log, const DeltaTable* previous)
    : Table({.name = registration.name, .location = registration.location}),
      registration_(std::move(registration)),
      log_(std::move(log)),
      identity_(*io().store, log_) {
  // A new checkpoint is read, since the snapshot would otherwise gather remove actions without end.
  if (previous != nullptr &&
      previous->log_.CheckpointFor(INT64_MAX) == log_.CheckpointFor(INT64_MAX))
    last_read_ = std::make_shared<DeltaSnapshot>(*previous->snapshot_);
  snapshot_ = ReplayTo(log_.latest());
  last_read_.reset();
  metadata_ = InFile(LogFolder(location()), [&] {
    return DeltaMetadata::FromJson(*snapshot_->metadata, *snapshot_->protocol);
  });
  FillDefinition();
  ListVersions(previous);
  refs_[branch()] = {.version_id = log_.latest()};
}

DeltaTable::DeltaTable(DeltaRegistration registration, DeltaMetadata metadata,
                       std::shared_ptr<const DeltaTable> replaced,
                       std::shared_ptr<table::MetadataPointer> entry)
    : Table({.name = registration.name, .location = registration.location}),
      registration_(std::move(registration)),
      snapshot_(std::make_shared<DeltaSnapshot>()),
      metadata_(std::move(metadata)),
      replaced_(std::move(replaced)),
      entry_(std::move(entry)) {
  FillDefinition();
}

table::TablePtr DeltaTable::Successor(const DeltaRegistration& registration) const try {
  if (versions_.empty() || registration.location != location() ||
      registration.read_only_reason != registration_.read_only_reason)
    return nullptr;
  DeltaLog log;
  const DeltaLog::News news = log_.Refresh(*io().store, log);
  if (news == DeltaLog::News::kRemovals || identity_.Check(*io().store) != LogIdentity::kSame)
    return nullptr;
  if (news == DeltaLog::News::kNone) return shared_from_this();
  return std::make_shared<DeltaTable>(registration, std::move(log), this);
} catch (const Error& error) {
  // Log clean-up has removed a file since the listing.
  if (error.sqlstate() != sqlstate::kNoFile) throw;
  return nullptr;
}

size_t DeltaTable::memory_bytes() const {
  constexpr size_t kBytesPerLogFile = 600;
  constexpr size_t kBytesPerAction = 2'000;
  size_t actions = snapshot_->files.loaded_count() + schema().fields.size();
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && last_read_)
    actions += last_read_->files.loaded_count();
  return kBytesPerLogFile * log_.files().size() + kBytesPerAction * actions;
}

void DeltaTable::AssignFieldIds(std::span<table::Field> fields) const {
  delta::AssignFieldIds(metadata_, fields);
}

table::PropertyChanges DeltaTable::PropertiesNeededFor(const table::Schema& next) const {
  return delta::PropertiesNeededFor(metadata_, next);
}

void DeltaTable::FillDefinition() {
  Members& members = mutable_members();
  members.uuid = metadata_.id;
  members.schema = metadata_.schema;
  members.spec = metadata_.spec;
  members.properties = metadata_.properties;
  members.description = Describe(metadata_);
  members.matching = {.key = metadata_.mapping == "id" ? table::ColumnMatching::kStoredId
                                                       : table::ColumnMatching::kStoredName,
                      .ignores_partition_columns = true};
  members.lineage = LineageOf(metadata_);
  members.state = OrError<std::optional<std::string>>::Of([&] {
    std::string state = snapshot_->State();
    return state.empty() ? std::nullopt : std::optional(std::move(state));
  });
  members.feed_dialect = OrError<table::FeedDialect>::Of([&] {
    metadata_.protocol.Check(SupportLevel::kFeed, name());
    return DeltaFeedDialect();
  });
  members.settings =
      OrError<table::Settings>::Of([&] { return ReadSettings(metadata_, location()); });
  members.writability = OrError<std::monostate>::Of([&] {
    if (!registration_.read_only_reason.empty())
      throw Error(sqlstate::kReadOnly, registration_.read_only_reason);
    metadata_.protocol.Check(SupportLevel::kWrite, name());
  });
}

SnapshotPtr DeltaTable::ReplayTo(int64_t version) const {
  if (snapshot_ && version == snapshot_->version) return snapshot_;
  const std::scoped_lock lock(mutex_);
  if (!last_read_ || last_read_->version != version) {
    const bool is_near = last_read_ && last_read_->version < version &&
                         last_read_->version + 1 >= log_.CheckpointFor(version).value_or(0);
    std::shared_ptr<DeltaSnapshot> snapshot = std::exchange(last_read_, nullptr);
    // Advance the cached snapshot in place, unless a caller still holds it.
    if (!is_near || snapshot.use_count() > 1)
      snapshot = std::make_shared<DeltaSnapshot>(is_near ? *snapshot : DeltaSnapshot());
    Replay(io(), location(), log_, version, *snapshot);
    snapshot->protocol->Check(SupportLevel::kRead, name());
    last_read_ = std::move(snapshot);
  }
  return last_read_;
}

void DeltaTable::ReadSnapshot(int64_t version,
                              const std::function<void(const SnapshotPtr&)>& read) const {
  table::ReadRetainedVersion(*this, version, [&](const Table& kept) {
    read(static_cast<const DeltaTable&>(kept).ReplayTo(version));
  });
}

SnapshotPtr DeltaTable::SnapshotAt(int64_t version) const {
  SnapshotPtr found;
  ReadSnapshot(version, [&](const SnapshotPtr& snapshot) { found = snapshot; });
  return found;
}

const DeltaMetadata& DeltaTable::MetadataOf(const DeltaSnapshot& snapshot) const {
  if (*snapshot.metadata == metadata_.action) return metadata_;
  const std::scoped_lock lock(mutex_);
  const std::string text = snapshot.metadata->dump();
  if (!earlier_metadata_.contains(text)) {
    earlier_metadata_[text] = InFile(LogFolder(location()), [&] {
      return DeltaMetadata::FromJson(*snapshot.metadata, *snapshot.protocol, &metadata_);
    });
  }
  return earlier_metadata_[text];
}

const table::Schema& DeltaTable::SchemaOf(const table::Version& version) const {
  return MetadataOf(*SnapshotAt(version.id)).schema;
}

table::Extent DeltaTable::Measure(const table::Version& version) const {
  table::Extent extent;
  ReadSnapshot(version.id,
               [&](const SnapshotPtr& snapshot) { extent = snapshot->files.Measure(); });
  return extent;
}

std::vector<table::LiveFilePtr> DeltaTable::Files(const table::Version& version,
                                                  const table::Schema& schema,
                                                  const table::Predicate& filter) const {
  std::vector<std::pair<int64_t, table::LiveFilePtr>> by_time;
  ReadSnapshot(version.id, [&](const SnapshotPtr& snapshot) {
    by_time.clear();
    const FileReader reader(registration_, MetadataOf(*snapshot), metadata_, schema);
    snapshot->files.ForEachMatching(
        reader.Prefilter(filter), [&](const std::string& path, const ActionPtr& action) {
          if (table::LiveFilePtr file = reader.Read(path, action, filter)) {
            by_time.emplace_back(GetOptional<int64_t>(*action, "modificationTime").value_or(0),
                                 std::move(file));
          }
        });
  });
  std::ranges::stable_sort(by_time, {}, &std::pair<int64_t, table::LiveFilePtr>::first);
  std::vector<table::LiveFilePtr> files;
  for (auto& [time, file] : by_time) files.push_back(std::move(file));
  return files;
}

std::vector<table::DataFile> DeltaTable::DeleteFiles(const table::Version& version) const {
  std::vector<table::DataFile> vectors;
  for (const table::LiveFilePtr& file : Files(version, {}, {})) {
    const Json& action = *dynamic_cast<const DeltaFile&>(*file).action;
    const Json* vector = FindMember(action, "deletionVector");
    if (vector == nullptr) continue;
    vectors.push_back({.path = VectorPath(location(), action).value_or(""),
                       .size_bytes = Get<int64_t>(*vector, "sizeInBytes"),
                       .row_count = file->row_count - file->CountLive(),
                       .spec = file->spec,
                       .partition = file->partition,
                       .format = "DELETION_VECTOR",
                       .content = table::Content::kPositionDeletes});
  }
  return vectors;
}

std::vector<table::FileChange> DeltaTable::Diff(const table::Version* from,
                                                const table::Version& to,
                                                const table::Schema& schema) const {
  // Between consecutive versions, only the files that the commit names can differ.
  const bool is_next = from != nullptr && from->id + 1 == to.id && log_.Commit(to.id) != nullptr;
  std::set<std::string> named;
  if (is_next) {
    ReadActions(io(), log_.Commit(to.id)->path, [&](const std::string& kind, Json& action) {
      if (kind == "add" || kind == "remove")
        named.insert(ResolveUri(location(), Get<std::string>(action, "path")));
    });
  }
  struct Side {
    const DeltaMetadata* metadata;
    std::map<std::string, ActionPtr> files;
  };
  const auto side_of = [&](const table::Version* version) {
    Side side{&metadata_};
    if (version == nullptr) return side;
    ReadSnapshot(version->id, [&](const SnapshotPtr& snapshot) {
      side.metadata = &MetadataOf(*snapshot);
      const std::map<std::string, ActionPtr>& live = snapshot->files.All().live;
      if (!is_next) side.files = live;
      for (const std::string& path : named) {
        if (const auto found = live.find(path); found != live.end()) side.files.insert(*found);
      }
    });
    return side;
  };
  Side before = side_of(from);
  const Side after = side_of(&to);
  const FileReader old_files(registration_, *before.metadata, metadata_, schema);
  const FileReader new_files(registration_, *after.metadata, metadata_, schema);
  std::vector<table::FileChange> changes;
  for (const auto& [path, action] : after.files) {
    const auto old = before.files.extract(path);
    if (!old) {
      changes.push_back({.after = new_files.Read(path, action)});
    } else if (VectorId(*old.mapped()) != VectorId(*action)) {
      changes.push_back(
          {.before = old_files.Read(path, old.mapped()), .after = new_files.Read(path, action)});
    }
  }
  for (const auto& [path, action] : before.files)
    changes.push_back({.before = old_files.Read(path, action)});
  return changes;
}

std::vector<table::LiveFilePtr> DeltaTable::ChangeFiles(const table::Version& version,
                                                        const table::Schema& schema) const {
  if (log_.Commit(version.id) == nullptr) return {};
  std::vector<ActionPtr> actions;
  ReadActions(io(), log_.Commit(version.id)->path, [&](const std::string& kind, Json& action) {
    if (kind == "cdc") actions.push_back(std::make_shared<const Json>(std::move(action)));
  });
  if (actions.empty()) return {};
  const FileReader reader(registration_, MetadataOf(*SnapshotAt(version.id)), metadata_, schema);
  std::vector<table::LiveFilePtr> files;
  for (const ActionPtr& action : actions)
    files.push_back(reader.Read(ResolveUri(location(), Get<std::string>(*action, "path")), action));
  return files;
}

table::TablePtr DeltaTable::StageReplacement(const table::NewTable& definition) const {
  CheckWritable();
  if (!definition.format.empty() && definition.format != "delta")
    table::FailOtherFormat(*this, "Delta");
  return std::make_shared<DeltaTable>(
      registration_, Define(definition, &metadata_),
      std::static_pointer_cast<const DeltaTable>(shared_from_this()), nullptr);
}

}  // namespace tarn::delta
