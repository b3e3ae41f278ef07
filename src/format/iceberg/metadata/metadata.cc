#include "format/iceberg/metadata/metadata.h"

#include <algorithm>
#include <ranges>

#include "base/json_text.h"
#include "format/iceberg/metadata/column_properties.h"
#include "format/iceberg/metadata/layout_json.h"
#include "format/iceberg/metadata/schema_json.h"
#include "format/table/counters.h"

namespace tarn::iceberg {
namespace {

std::optional<int64_t> OptionalSnapshotId(const Json& parent, std::string_view key) {
  const Json* id = FindMember(parent, key);
  if (id == nullptr || SnapshotId(parent, key) == -1) return std::nullopt;
  return SnapshotId(parent, key);
}

int64_t Counter(const Json& json, std::string_view key) {
  return table::Checked(GetOptional<int64_t>(json, key).value_or(0), key);
}

void ReadSchemas(const Json& json, TableMetadata& metadata) {
  for (const Json& schema : ArrayMember(json, "schemas")) {
    metadata.schemas[Get<int>(schema, "schema-id")] = SchemaFromJson(schema);
  }
  if (metadata.schemas.empty()) {
    metadata.schemas[0] = SchemaFromJson(Member(json, "schema"));
  } else {
    metadata.schema_id = Get<int>(json, "current-schema-id");
  }
  if (!metadata.schemas.contains(metadata.schema_id)) {
    Fail(sqlstate::kCorrupt, "its current schema, {}, is missing", metadata.schema_id);
  }
  for (const auto& [id, schema] : metadata.schemas) {
    table::ForEachField(schema.fields, [&](const table::Field& field) {
      metadata.last_column_id = std::max(metadata.last_column_id, field.id);
    });
  }
}

void ReadLayout(const Json& json, TableMetadata& metadata) {
  const FindColumn find_column = [&](int id) {
    const table::Field* field = table::FindById(metadata.schema().fields, id);
    for (const auto& [schema_id, schema] : std::views::reverse(metadata.schemas)) {
      if (field == nullptr) field = table::FindById(schema.fields, id);
    }
    return field;
  };
  const auto add_spec = [&](int id, const Json& fields) {
    metadata.specs[id] =
        std::make_shared<table::PartitionSpec>(SpecFromJson(id, fields, find_column));
  };
  for (const Json& order : ArrayMember(json, "sort-orders")) {
    if (Get<int>(order, "order-id") == GetOptional<int>(json, "default-sort-order-id")) {
      metadata.sort_order = SortOrderFromJson(order);
    }
  }
  for (const Json& spec : ArrayMember(json, "partition-specs")) {
    add_spec(Get<int>(spec, "spec-id"), ArrayMember(spec, "fields"));
  }
  if (metadata.specs.empty()) {
    add_spec(0, ArrayMember(json, "partition-spec"));
  } else {
    metadata.spec_id = Get<int>(json, "default-spec-id");
  }
  if (!metadata.specs.contains(metadata.spec_id)) {
    Fail(sqlstate::kCorrupt, "its default partition spec, {}, is missing", metadata.spec_id);
  }
}

void ReadSnapshot(const Json& json, TableMetadata& metadata) {
  if (FindMember(json, "key-id") != nullptr) {
    Fail(sqlstate::kUnsupported, "the table uses encryption, which is not supported");
  }
  Snapshot snapshot{.schema_id = GetOptional<int>(json, "schema-id")};
  snapshot.index = metadata.versions.size();
  if (FindMember(json, "manifests") == nullptr || FindMember(json, "manifest-list") != nullptr) {
    snapshot.manifest_list = Get<std::string>(json, "manifest-list");
  }
  for (const Json& path : ArrayMember(json, "manifests")) {
    snapshot.manifests.push_back(As<std::string>(path, "manifests"));
  }

  table::Version version{SnapshotId(json)};
  const int64_t sequence = Counter(json, "sequence-number");
  metadata.last_sequence_number = std::max(metadata.last_sequence_number, sequence);
  metadata.next_row_id =
      std::max(metadata.next_row_id,
               Counter(json, "first-row-id") + table::Clamped(Counter(json, "added-rows")));
  if (sequence > 0) version.number = sequence;
  version.timestamp_ms = table::Clamped(Get<int64_t>(json, "timestamp-ms"));
  version.parent_id = OptionalSnapshotId(json, "parent-snapshot-id");

  // A replaced table's first snapshot has no parent either, but its sequence number is above 1.
  version.is_first = !version.parent_id && sequence <= 1;

  metadata.snapshots[version.id] = std::move(snapshot);
  metadata.versions.push_back(version);
}

void ReadHistory(const Json& json, TableMetadata& metadata) {
  for (const Json& snapshot : ArrayMember(json, "snapshots")) ReadSnapshot(snapshot, metadata);
  metadata.current_id = OptionalSnapshotId(json, "current-snapshot-id");

  if (metadata.current_id) {
    if (!metadata.snapshots.contains(*metadata.current_id)) {
      Fail(sqlstate::kCorrupt, "its current snapshot, {}, is missing", *metadata.current_id);
    }
    metadata.refs[table::kMainBranch] = {*metadata.current_id};
  }
  if (const Json* refs = FindMember(json, "refs")) {
    for (const auto& [name, ref] : refs->items()) {
      metadata.refs[name] = {
          .version_id = SnapshotId(ref),
          .is_branch = GetOptional<std::string>(ref, "type") != "tag",
          .max_age_ms = GetOptional<int64_t>(ref, "max-ref-age-ms"),
          .min_versions = GetOptional<int64_t>(ref, "min-snapshots-to-keep"),
          .max_version_age_ms = GetOptional<int64_t>(ref, "max-snapshot-age-ms")};
    }
  }
  for (const Json& entry : ArrayMember(json, "snapshot-log")) {
    metadata.snapshot_log.emplace_back(Get<int64_t>(entry, "timestamp-ms"), SnapshotId(entry));
  }
  for (const Json& entry : ArrayMember(json, "metadata-log")) {
    metadata.metadata_log.push_back(Get<std::string>(entry, "metadata-file"));
  }
}

}  // namespace

// Some writers print ids as unsigned. An id is only compared, so its bits are kept as a signed
// number.
int64_t SnapshotId(const Json& parent, std::string_view key) {
  const Json& id = Member(parent, key);
  return id.is_number_unsigned() ? static_cast<int64_t>(id.get<uint64_t>()) : As<int64_t>(id, key);
}

TableMetadata TableMetadata::FromJson(Json document) {
  TableMetadata metadata;
  metadata.document = std::move(document);
  const Json& json = metadata.document;
  metadata.format_version = Get<int>(json, "format-version");
  if (metadata.format_version < 1 || metadata.format_version > kFormatVersion) {
    Fail(sqlstate::kUnsupported, "Iceberg format version {} is not supported",
         metadata.format_version);
  }
  metadata.uuid = GetOptional<std::string>(json, "table-uuid").value_or("");
  metadata.location = Get<std::string>(json, "location");
  metadata.last_updated_ms = Get<int64_t>(json, "last-updated-ms");
  metadata.last_column_id = Get<int>(json, "last-column-id");
  metadata.last_sequence_number = Counter(json, "last-sequence-number");
  metadata.next_row_id = Counter(json, "next-row-id");
  metadata.properties = StringMap(json, "properties");
  if (const auto mapping = metadata.properties.find(kNameMappingKey);
      mapping != metadata.properties.end()) {
    metadata.name_mapping =
        InFile(mapping->first, [&] { return NameMappingFromJson(ParseJson(mapping->second)); });
  }
  ReadSchemas(json, metadata);
  ReadLayout(json, metadata);
  ReadHistory(json, metadata);
  return metadata;
}

table::Properties TableMetadata::SummaryOf(const table::Version& version) const {
  return StringMap(ParseRawMembers(document.at("snapshots").at(SnapshotOf(version).index)),
                   "summary");
}

const table::Version* TableMetadata::FindVersion(int64_t id) const {
  const auto found = std::ranges::find(versions, id, &table::Version::id);
  return found == versions.end() ? nullptr : &*found;
}

}  // namespace tarn::iceberg
