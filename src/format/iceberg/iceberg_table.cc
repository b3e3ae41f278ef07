#include "format/iceberg/iceberg_table.h"

#include <set>

#include "base/compression.h"
#include "base/ids.h"
#include "base/json_text.h"
#include "base/numbers.h"
#include "base/options.h"
#include "format/iceberg/metadata/metadata_edits.h"
#include "format/iceberg/metadata/settings.h"
#include "format/iceberg/metadata/summary.h"
#include "format/table/counters.h"
#include "format/table/history/versions.h"
#include "io/storage/path.h"

namespace tarn::iceberg {

namespace {

table::Description DescriptionOf(const TableMetadata& metadata) {
  table::Description description{
      .format = "iceberg",
      .comment = FindText(metadata.properties, table::kCommentKey),
      .owner = FindText(metadata.properties, table::kOwnerKey),
      .protocol = {{"format-version", std::to_string(metadata.format_version)}},
      .to_recreate = metadata.properties};
  description.to_recreate.insert(description.protocol.begin(), description.protocol.end());
  return description;
}

table::FeedDialect IcebergFeedDialect() {
  using enum table::FeedDialect::Fact;
  return {.columns = {{"_change_type", kChangeType},
                      {"_commit_snapshot_id", kVersionId},
                      {"_commit_snapshot_sequence_number", kVersionNumber},
                      {"_row_id", kRowId},
                      {"_last_updated_sequence_number", kLastUpdated},
                      {"_commit_version", kVersionNumber},
                      {"_commit_timestamp", kTimestamp},
                      {"_change_ordinal", kOrdinal}},
          .insert = "INSERT",
          .remove = "DELETE",
          .update_before = "UPDATE_BEFORE",
          .update_after = "UPDATE_AFTER"};
}

}  // namespace

MetadataFile ReadMetadataFile(storage::ObjectStore& store, const std::string& path) {
  return InFile(path, [&] {
    std::string bytes = store.ReadWhole(path);
    if (IsGzip(bytes)) bytes = Gunzip(bytes);
    // Snapshot summaries are most of a long history, and a commit needs only the last summary, so
    // they are left as text until they are needed.
    return MetadataFile{path, ParseJsonKeepingRaw(bytes, "snapshots", "summary")};
  });
}

TableMetadata ParseMetadata(MetadataFile file) {
  return InFile(file.path, [&] { return TableMetadata::FromJson(std::move(file.document)); });
}

TableMetadata ReadMetadata(storage::ObjectStore& store, const std::string& path) {
  return ParseMetadata(ReadMetadataFile(store, path));
}

bool IsMetadataFile(std::string_view path) {
  return path.ends_with(".metadata.json") || path.ends_with(".metadata.json.gz");
}

std::optional<int64_t> MetadataFileNumber(std::string_view path) {
  std::string_view name = storage::FileName(path);
  if (name.starts_with('v')) name.remove_prefix(1);
  return ParseInteger(name.substr(0, name.find_first_of("-.")));
}

std::string NextMetadataPath(const std::string& folder, const std::string& previous) {
  const int64_t number = table::Clamped(MetadataFileNumber(previous).value_or(-1)) + 1;
  return storage::JoinPath(folder, Format("{:05}-{}.metadata.json", number, RandomUuid()));
}

table::TablePtr Load(const IcebergRegistration& registration, MetadataFile file) {
  const std::string path = file.path;
  return std::make_shared<IcebergTable>(registration, ParseMetadata(std::move(file)), path);
}

table::TablePtr Load(const IcebergRegistration& registration, const std::string& path,
                     const table::TablePtr& previous) {
  const auto* known = dynamic_cast<const IcebergTable*>(previous.get());
  return known != nullptr ? known->Successor(registration, {path})
                          : Load(registration, ReadMetadataFile(*registration.io.store, path));
}

table::TablePtr Stage(const IcebergRegistration& registration, const std::string& location,
                      const table::NewTable& definition) {
  return std::make_shared<IcebergTable>(
      registration, TableMetadata::FromJson(NewDocument(location, definition)), std::nullopt);
}

Json StageRequest(const table::NewTable& definition) {
  const Json document = NewDocument("", definition);
  Json request = {{"stage-create", true},
                  {"schema", CurrentSchema(document)},
                  {"partition-spec", document.at("partition-specs").front()},
                  {"properties", document.at("properties")}};
  request["properties"]["format-version"] = document.at("format-version").dump();
  if (definition.location) request["location"] = *definition.location;
  return request;
}

table::TablePtr Stage(const IcebergRegistration& registration, const MetadataFile& staged,
                      const table::NewTable& definition) {
  return std::make_shared<IcebergTable>(
      registration, TableMetadata::FromJson(StagedDocument(staged.document, definition)),
      std::nullopt);
}

IcebergTable::IcebergTable(IcebergRegistration registration, TableMetadata metadata,
                           std::optional<std::string> metadata_path, std::string branch)
    : Table({.name = registration.name, .branch = std::move(branch)}),
      registration_(std::move(registration)),
      metadata_(std::move(metadata)),
      metadata_path_(std::move(metadata_path)),
      reader_(registration_.io, metadata_, registration_.relocations),
      staged_(!metadata_path_) {
  // In a copied warehouse the location must be the copy's, so that flow state is read from the
  // copy.
  if (registration_.publisher && !registration_.relocations.empty())
    metadata_.location = reader_.access().LocateFolder(metadata_.location);
  FillDefinition();
}

table::TablePtr IcebergTable::Successor(const IcebergRegistration& registration,
                                        MetadataFile file) const {
  const std::string path = file.path;
  const bool has_same_access = registration.relocations == registration_.relocations &&
                               registration.read_only_reason == registration_.read_only_reason;
  if (file.document.is_null()) {
    // A name such as v2.metadata.json has no UUID, so a table that is made again can reuse it.
    const bool has_unique_name = !storage::FileName(path).starts_with('v');
    if (path == metadata_path_ && has_unique_name && has_same_access && !staged_)
      return shared_from_this();
    const std::scoped_lock lock(mutex_);
    if (committed_.path == path) file = std::exchange(committed_, {});
  }
  if (file.document.is_null()) file = ReadMetadataFile(store(), path);
  const auto next =
      std::make_shared<IcebergTable>(registration, ParseMetadata(std::move(file)), path, branch());
  // A parsed manifest's partition values have the types of the schema under which it was read.
  if (has_same_access && next->uuid() == uuid() && next->schema() == schema())
    next->reader_.InheritCache(reader_);
  return next;
}

void IcebergTable::KeepForSuccessor(MetadataFile committed) const {
  // As in ReadMetadataFile, a summary is held as text.
  if (FindMember(committed.document, "snapshots") != nullptr) {
    for (Json& snapshot : committed.document["snapshots"]) {
      const Json* summary = FindMember(snapshot, "summary");
      if (summary != nullptr && summary->is_object()) snapshot["summary"] = RawJson(*summary);
    }
  }
  const std::scoped_lock lock(mutex_);
  committed_ = std::move(committed);
}

size_t IcebergTable::memory_bytes() const {
  constexpr size_t kBytesPerItem = 1'500;
  return kBytesPerItem * (versions().size() + metadata_.metadata_log.size() +
                          schema().fields.size() + reader_.cached_entries());
}

std::string IcebergTable::metadata_folder() const { return MetadataFolder(metadata_.document); }

void IcebergTable::FillDefinition() {
  Members& members = mutable_members();
  members.uuid = metadata_.uuid;
  members.location = metadata_.location;
  members.data_location = FindText(metadata_.properties, kDataPathKeys.front());
  members.schema = metadata_.schema();
  members.spec = metadata_.specs.at(metadata_.spec_id);
  members.sort_order = metadata_.sort_order;
  members.properties = metadata_.properties;
  members.description = DescriptionOf(metadata_);
  members.matching = {.name_mapping = metadata_.name_mapping};
  members.lineage = {
      .row_id = {.id = 2147483540, .name = "_row_id", .type = {table::TypeId::kLong}},
      .last_updated = {.id = 2147483539,
                       .name = "_last_updated_sequence_number",
                       .type = {table::TypeId::kLong}},
      .is_kept = metadata_.format_version >= 3};
  members.state = {FindText(properties(), kStateKey)};
  members.feed_dialect = {IcebergFeedDialect()};
  members.settings = OrError<table::Settings>::Of([&] { return ReadSettings(metadata_); });
  members.writability = OrError<std::monostate>::Of([&] {
    CheckCatalogAllowsWrites();
    CheckFormatIsWritable();
  });
}

void IcebergTable::AssignFieldIds(std::span<table::Field> fields) const {
  // Tarn uses the id 0 for a field that has yet to get an id.
  if (const table::Field* field = table::FindById(schema().fields, 0)) {
    Fail(sqlstate::kUnsupported,
         "Column '{}' of {} has the field id 0, so Tarn can neither change the table's columns nor "
         "run a flow into it. Copy it to a new table.",
         field->name, name());
  }
  // Iceberg cannot promote a column to a decimal of another scale, so such a column gets a new id.
  for (table::Field& field : fields) {
    const table::Field* old = table::FindById(schema().fields, field.id);
    if (old != nullptr && field.type.id == table::TypeId::kDecimal &&
        (old->type.id != field.type.id || old->type.scale != field.type.scale))
      field.id = 0;
  }
  int last_id = metadata_.last_column_id;
  table::AssignIds(fields, last_id);
}

bool IcebergTable::IsAncestor(int64_t number) const {
  const std::vector<const table::Version*> chain = table::Ancestry(*this, current());
  // No other commit to this branch can have come between the planning and the commit, so the commit
  // is the first version whose number is at least `number`.
  const auto first =
      std::ranges::find_if(chain, [&](const table::Version* v) { return v->number >= number; });
  if (first != chain.end()) {
    const table::VersionRecord record = RecordOf(**first);
    if (record.planned_number.value_or((*first)->number.value()) == number &&
        record.state == state())
      return true;
  }
  return !chain.empty() && chain.front()->parent_id && chain.front()->number > number;
}

table::TablePtr IcebergTable::OnBranch(const std::string& branch) const {
  return std::make_shared<IcebergTable>(registration_, metadata_, metadata_path_, branch);
}

const table::Version* IcebergTable::FindRef(const std::string& ref) const {
  const auto found = metadata_.refs.find(ref);
  return found == metadata_.refs.end() ? nullptr : metadata_.FindVersion(found->second.version_id);
}

const table::Version* IcebergTable::FindAt(int64_t timestamp_ms) const {
  std::optional<int64_t> id;
  for (const auto& [logged_ms, snapshot_id] : metadata_.snapshot_log) {
    if (logged_ms <= timestamp_ms) id = snapshot_id;
  }
  return id ? metadata_.FindVersion(*id) : nullptr;
}

const table::Schema& IcebergTable::SchemaOf(const table::Version& version) const {
  const auto found =
      metadata_.schemas.find(metadata_.SnapshotOf(version).schema_id.value_or(metadata_.schema_id));
  return found == metadata_.schemas.end() ? schema() : found->second;
}

table::VersionRecord IcebergTable::RecordOf(const table::Version& version) const {
  table::VersionRecord record{.path = metadata_.SnapshotOf(version).manifest_list,
                              .summary = metadata_.SummaryOf(version)};
  const auto take = [&](const char* key) {
    auto node = record.summary.extract(key);
    return node ? std::move(node.mapped()) : "";
  };
  if (record.summary.contains(kCommandKey)) record.state = take(kStateKey);
  record.operation = take("operation");
  record.changes_rows = record.operation != "replace";
  record.planned_number = ParseInteger(take(kPlannedNumberKey));
  record.command = take(kCommandKey);
  record.purges = record.command == "REORG";
  record.engine = take("engine-name");
  return record;
}

table::Extent IcebergTable::Measure(const table::Version& version) const {
  table::Extent extent;
  int64_t deleted = 0;
  for (const ManifestFile& manifest : reader_.Manifests(&version)) {
    (manifest.holds_deletes ? deleted : extent.rows) += manifest.live_rows();
    if (!manifest.holds_deletes) extent.files += manifest.live_files();
  }
  // Equality deletes may name rows that do not exist, so subtracting them could leave too few rows.
  extent.rows = std::max(extent.rows - deleted, extent.rows / 10);
  return extent;
}

std::vector<table::DataFile> IcebergTable::DeleteFiles(const table::Version& version) const {
  std::vector<ManifestFile> manifests = reader_.Manifests(&version);
  std::erase_if(manifests, [](const ManifestFile& manifest) { return !manifest.holds_deletes; });
  std::vector<table::DataFile> files;
  for (const EntryRef& entry : reader_.Collect(manifests).deletes) {
    files.push_back(reader_.access().Describe(entry));
  }
  return files;
}

std::set<std::string> IcebergTable::Paths(std::span<const table::Version> versions) const {
  std::set<std::string> paths(metadata_.metadata_log.begin(), metadata_.metadata_log.end());
  if (metadata_path_) paths.insert(*metadata_path_);
  for (const char* list : {"statistics", "partition-statistics"}) {
    for (const Json& file : ArrayMember(metadata_.document, list)) {
      const int64_t id = SnapshotId(file);
      if (!metadata_.snapshots.contains(id) ||
          std::ranges::count(versions, id, &table::Version::id) > 0) {
        paths.insert(Get<std::string>(file, "statistics-path"));
      }
    }
  }
  for (const table::Version& version : versions) {
    paths.insert(metadata_.SnapshotOf(version).manifest_list);
    for (const ManifestFile& manifest : reader_.Manifests(&version)) {
      if (!paths.insert(manifest.path).second) continue;
      const SnapshotReader::Entries entries = reader_.Read(manifest);
      for (const ManifestEntry& entry : *entries) {
        if (entry.status != kDeleted) paths.insert(entry.path);
      }
    }
  }
  paths.erase("");
  return paths;
}

table::UnlistedFile IcebergTable::Classify(const std::string& path) const {
  using enum table::UnlistedFile;
  if (path.ends_with("/version-hint.text")) return kNotOurs;
  if (path.find("/_delta_log/", location().size()) != std::string::npos) return kAnotherTables;
  if (!IsMetadataFile(path)) return kOrphan;
  try {
    // Writers put the table's UUID near the start, so most files need not be parsed.
    const auto file = store().Open(path);
    const std::string head = file->Read(0, std::min<uint64_t>(file->size(), 4096));
    const bool is_ours =
        head.find(uuid()) != std::string::npos || ReadMetadata(store(), path).uuid == uuid();
    return is_ours ? kOrphan : kAnotherTables;
  } catch (const Error& error) {
    if (error.sqlstate() == sqlstate::kCorrupt || error.sqlstate() == sqlstate::kNoFile)
      return kOrphan;
    throw;
  }
}

void IcebergTable::CheckCatalogAllowsWrites() const {
  if (!registration_.read_only_reason.empty())
    throw Error(sqlstate::kReadOnly, registration_.read_only_reason);
  if (!registration_.publisher) {
    Fail(sqlstate::kReadOnly,
         "{} is found by its path. An Iceberg table is written only through the catalog that owns "
         "it.",
         name());
  }
}

void IcebergTable::CheckFormatIsWritable() const {
  if (metadata_.format_version == 1) {
    Fail(sqlstate::kUnsupported,
         "Table {0} has Iceberg format version 1, which cannot be written. ALTER TABLE {0} SET "
         "TBLPROPERTIES ('format-version' = '2') upgrades it.",
         name());
  }
  if (IsEncrypted(metadata_)) {
    Fail(sqlstate::kUnsupported, "Table {} uses encryption, which is not supported", name());
  }
}

table::TablePtr IcebergTable::StageReplacement(const table::NewTable& definition) const {
  if (!definition.format.empty() && definition.format != "iceberg")
    table::FailOtherFormat(*this, "Iceberg");
  if (!definition.properties.contains("format-version")) CheckWritable();
  auto replacement = std::make_shared<IcebergTable>(
      registration_, TableMetadata::FromJson(ReplacedDocument(metadata_, definition)),
      metadata_path_);
  replacement->staged_ = true;
  replacement->replaced_ =
      staged_ ? replaced_ : std::static_pointer_cast<const IcebergTable>(shared_from_this());
  replacement->CheckWritable();
  return replacement;
}

}  // namespace tarn::iceberg
