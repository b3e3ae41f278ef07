#include "format/iceberg/metadata/metadata_edits.h"

#include <algorithm>

#include "base/error.h"
#include "base/ids.h"
#include "base/text.h"
#include "base/time.h"
#include "format/iceberg/metadata/column_properties.h"
#include "format/iceberg/metadata/layout_json.h"
#include "format/iceberg/metadata/schema_json.h"
#include "format/iceberg/metadata/summary.h"
#include "format/table/counters.h"
#include "format/table/schema/evolution.h"
#include "format/table/schema/shredding.h"

namespace tarn::iceberg {
namespace {

constexpr size_t kMetadataLogEntries = 100;
constexpr const char* kVersionKey = "format-version";

[[noreturn]] void RefuseChecks() {
  Fail(sqlstate::kUnsupported, "An Iceberg table has no CHECK constraints");
}

int ParseFormatVersion(const std::string& text) {
  if (text == "2" || text == "3") return text[0] - '0';
  Fail(sqlstate::kUnsupported, "Iceberg 'format-version' = '{}' cannot be written; 2 and 3 can",
       Excerpt(text));
}

void Upgrade(Json& document, int version) {
  const int current = Get<int>(document, kVersionKey);
  if (version < current) {
    Fail(sqlstate::kUnsupported, "Iceberg 'format-version' cannot go down from {} to {}", current,
         version);
  }
  if (current == 1) {
    const auto has_list = [](const Json& snapshot) { return snapshot.contains("manifest-list"); };
    const auto has = [&](const char* key) { return FindMember(document, key) != nullptr; };
    if (!std::ranges::all_of(ArrayMember(document, "snapshots"), has_list) ||
        !std::ranges::all_of(std::array{"table-uuid", "schemas", "partition-specs",
                                        "last-partition-id", "sort-orders"},
                             has)) {
      Fail(sqlstate::kUnsupported,
           "The table's metadata is of an early form that Tarn cannot upgrade");
    }
    document.erase("schema");
    document.erase("partition-spec");
    document.emplace("last-sequence-number", 0);
  }
  document[kVersionKey] = version;
  if (version >= 3) document.emplace("next-row-id", 0);
}

void CheckFitsVersion(const table::Schema& schema, int format_version) {
  if (format_version >= 3) return;
  table::ForEachField(schema.fields, [](const table::Field& field) {
    const table::TypeId type = field.type.id;
    const char* v3_feature = nullptr;
    if (type == table::TypeId::kTimestampNs || type == table::TypeId::kTimestampTzNs)
      v3_feature = "nanoseconds";
    if (type == table::TypeId::kVariant) v3_feature = "the type VARIANT";
    if (!table::IsNull(field.initial_default) || !table::IsNull(field.write_default))
      v3_feature = "a default";
    if (v3_feature == nullptr) return;
    Fail(sqlstate::kUnsupported,
         "Column '{}' has {}, which needs Iceberg version 3. ALTER TABLE ... SET TBLPROPERTIES "
         "('format-version' = '3') allows it.",
         field.name, v3_feature);
  });
}

void SetSchema(Json& document, const table::Schema& schema) {
  CheckFitsVersion(schema, Get<int>(document, kVersionKey));
  int schema_id = 0;
  for (const Json& old : ArrayMember(document, "schemas")) {
    // Reuse an equal schema, because a REST catalog would not give the schema a second id.
    if (SchemaFromJson(old) == schema) {
      document["current-schema-id"] = Get<int>(old, "schema-id");
      return;
    }
    schema_id = std::max(schema_id, table::IdAfter(Get<int>(old, "schema-id"), "schema-id"));
  }
  document["schemas"].push_back(SchemaToJson(schema, schema_id));
  document["current-schema-id"] = schema_id;
  int last_id = Get<int>(document, "last-column-id");
  table::ForEachField(schema.fields,
                      [&](const table::Field& field) { last_id = std::max(last_id, field.id); });
  document["last-column-id"] = last_id;
}

// Without this property, Spark uses a vectorised reader that fails on shredded variants.
constexpr const char* kShreddingSwitch = "write.parquet.shred-variants";

table::Properties NewProperties(const table::NewTable& definition) {
  table::Properties properties = definition.properties;
  properties.erase(kVersionKey);
  // These make other engines, too, write delete files rather than rewrite data files.
  for (const char* command : {"delete", "update", "merge"}) {
    properties.emplace(Format("write.{}.mode", command), "merge-on-read");
  }
  properties.emplace("write.parquet.compression-codec", "zstd");
  if (table::ReadShredding(properties).is_on()) properties[kShreddingSwitch] = "true";
  if (definition.comment) properties[table::kCommentKey] = *definition.comment;
  if (!definition.owner.empty()) properties[table::kOwnerKey] = definition.owner;
  return properties;
}

// Gives each field the id of a compatible old field of the same name. A branch outlives its table's
// replacement, and its files are then matched to the new columns by id.
void InheritIds(std::span<table::Field> fields, std::span<const table::Field> old_fields) {
  for (table::Field& field : fields) {
    const auto old = std::ranges::find(old_fields, field.name, &table::Field::name);
    if (old == old_fields.end() || (field.required && !old->required)) continue;
    const bool fits = field.type.is_nested()
                          ? field.type.id == old->type.id
                          : field.type == old->type || table::Widens(old->type, field.type);
    if (!fits) continue;
    field.id = old->id;
    field.initial_default = old->initial_default;
    InheritIds(field.type.children, old->type.children);
  }
}

// Whether a property protects the old versions, and so must survive the table's replacement.
bool GuardsHistory(const std::string& key) {
  return key == "gc.enabled" || key == kNameMappingKey || key.starts_with("history.expire.");
}

// Writes the format version, schema, partitioning and properties of `definition` into `document`.
void Define(Json& document, const table::NewTable& definition, int default_version) {
  if (!definition.checks.empty()) RefuseChecks();
  const auto version = definition.properties.find(kVersionKey);
  Upgrade(document, version == definition.properties.end() ? default_version
                                                           : ParseFormatVersion(version->second));
  table::Schema schema{definition.fields};
  int last_id = Get<int>(document, "last-column-id");
  table::AssignIds(schema.fields, last_id);
  table::SetPrimaryKey(schema, definition.key_positions);
  table::CheckSchema(schema);
  SetSchema(document, schema);
  std::vector<table::PartitionField> partitioning;
  for (const auto& term : definition.partitioning) {
    partitioning.push_back(table::BindPartitionTerm(schema, term));
  }
  SetPartitioning(document, schema, std::move(partitioning));
  RenameClashingPartitionFields(document, schema);
  const auto is_unsorted = [](const Json& order) { return Get<int>(order, "order-id") == 0; };
  if (std::ranges::none_of(ArrayMember(document, "sort-orders"), is_unsorted)) {
    document["sort-orders"].push_back({{"order-id", 0}, {"fields", Json::array()}});
  }
  document["default-sort-order-id"] = 0;
  document["properties"] = NewProperties(definition);
}

void SetProperty(Json& document, const std::string& key, const std::optional<std::string>& value) {
  if (value && key == kVersionKey) {
    Upgrade(document, ParseFormatVersion(*value));
  } else if (value) {
    document["properties"][key] = *value;
    if (table::ReadShredding({{key, *value}}).is_on())
      document["properties"][kShreddingSwitch] = "true";
  } else if (FindMember(document, "properties") != nullptr) {
    document["properties"].erase(key);
  }
}

Json RefToJson(const table::Ref& ref) {
  Json json = {{"snapshot-id", ref.version_id}, {"type", ref.is_branch ? "branch" : "tag"}};
  if (ref.max_age_ms) json["max-ref-age-ms"] = *ref.max_age_ms;
  if (ref.min_versions) json["min-snapshots-to-keep"] = *ref.min_versions;
  if (ref.max_version_age_ms) json["max-snapshot-age-ms"] = *ref.max_version_age_ms;
  return json;
}

void Expire(Json& document, const std::set<int64_t>& ids) {
  const auto expired = [&](const Json& entry) { return ids.contains(SnapshotId(entry)); };
  for (const char* list : {"snapshots", "statistics", "partition-statistics"}) {
    if (ArrayMember(document, list).empty()) continue;
    std::erase_if(document[list].get_ref<Json::array_t&>(), expired);
  }
  // A gap in the log would let time travel land on the wrong snapshot.
  Json log = Json::array();
  for (const Json& entry : ArrayMember(document, "snapshot-log")) {
    expired(entry) ? log.clear() : log.push_back(entry);
  }
  document["snapshot-log"] = std::move(log);
}

Json EmptyDocument(const std::string& location, const std::string& uuid) {
  return {{kVersionKey, 2},
          {"table-uuid", uuid},
          {"location", location},
          {"last-sequence-number", 0},
          {"last-updated-ms", NowMillis() - 1},
          {"last-column-id", 0}};
}

// Gives each field the id of the staged field of the same name.
void TakeIds(std::span<table::Field> fields, std::span<const table::Field> staged) {
  for (table::Field& field : fields) {
    const auto same = std::ranges::find(staged, field.name, &table::Field::name);
    if (same == staged.end())
      Fail(sqlstate::kBadState, "The catalog staged the table without its field '{}'", field.name);
    field.id = same->id;
    TakeIds(field.type.children, same->type.children);
  }
}

}  // namespace

Json NewDocument(const std::string& location, const table::NewTable& definition) {
  Json document = EmptyDocument(location, RandomUuid());
  Define(document, definition, kFormatVersion);
  return document;
}

Json StagedDocument(const Json& staged, table::NewTable definition) {
  Json document =
      EmptyDocument(Get<std::string>(staged, "location"), Get<std::string>(staged, "table-uuid"));
  if (!ArrayMember(staged, "schemas").empty())
    TakeIds(definition.fields, SchemaFromJson(CurrentSchema(staged)).fields);
  const int version = GetOptional<int>(staged, kVersionKey).value_or(kFormatVersion);
  Define(document, definition, std::clamp(version, 2, kFormatVersion));
  // The catalog may add default properties, or enforce its own values. "created-at" is only the
  // time of staging, so it is not copied.
  for (const auto& [key, value] : StringMap(staged, "properties")) {
    if (key != "created-at" && key != kVersionKey) document["properties"][key] = value;
  }
  return document;
}

Json ReplacedDocument(const TableMetadata& base, table::NewTable definition) {
  if (std::ranges::any_of(base.refs, [](const auto& ref) {
        return ref.second.is_branch && ref.first != table::kMainBranch;
      }))
    InheritIds(definition.fields, base.schema().fields);
  for (const auto& property : base.properties) {
    if (GuardsHistory(property.first)) definition.properties.insert(property);
  }
  Json document = base.document;
  document["last-column-id"] = base.last_column_id;
  document.erase("current-snapshot-id");
  if (FindMember(document, "refs") != nullptr) document["refs"].erase(table::kMainBranch);
  // Readers require the log to end at the current snapshot.
  document["snapshot-log"] = Json::array();
  Define(document, definition, base.format_version);
  return document;
}

Json AlteredDocument(const TableMetadata& base, const table::Change& change) {
  if (!change.metadata.checks.empty()) RefuseChecks();
  Json document = base.document;
  // Time travel relies on rising timestamps, so they must rise even if the clock does not.
  document["last-updated-ms"] =
      std::max(NowMillis(), table::Checked(base.last_updated_ms, "last-updated-ms") + 1);
  for (const auto& [key, value] : change.metadata.properties) SetProperty(document, key, value);
  if (change.state)
    SetProperty(document, kStateKey, change.state->empty() ? std::nullopt : change.state);
  const table::Schema& schema = change.metadata.schema ? *change.metadata.schema : base.schema();
  if (schema != base.schema()) {
    SetSchema(document, schema);
    FollowSchemaChange(base, schema, document);
  }
  if (change.metadata.partitioning)
    SetPartitioning(document, schema, *change.metadata.partitioning);
  if (change.metadata.schema || change.metadata.partitioning)
    RenameClashingPartitionFields(document, schema);
  for (const auto& [name, ref] : change.metadata.refs) {
    if (ref) {
      document["refs"][name] = RefToJson(*ref);
    } else {
      document["refs"].erase(name);
    }
  }
  if (!change.metadata.expired.empty()) Expire(document, change.metadata.expired);
  return document;
}

const Json& CurrentSchema(const Json& document) {
  if (const Json* id = FindMember(document, "current-schema-id")) {
    if (const Json* schema = FindEntry(document, "schemas", "schema-id", *id)) return *schema;
  }
  Fail(sqlstate::kCorrupt, "The table's metadata has no list of schemas");
}

void AddSnapshot(Json& document, const Json& snapshot, const std::string& branch) {
  const Json& id = snapshot.at("snapshot-id");
  document["snapshots"].push_back(snapshot);
  document["last-sequence-number"] = snapshot.at("sequence-number");
  if (const auto first = GetOptional<int64_t>(snapshot, "first-row-id")) {
    document["next-row-id"] = *first + Get<int64_t>(snapshot, "added-rows");
  }
  document["refs"][branch]["snapshot-id"] = id;
  document["refs"][branch]["type"] = "branch";
  if (branch != table::kMainBranch) return;
  document["current-snapshot-id"] = id;
  document["snapshot-log"].push_back(
      {{"timestamp-ms", snapshot.at("timestamp-ms")}, {"snapshot-id", id}});
}

void LogPrevious(Json& document, const std::string& path, int64_t timestamp_ms) {
  Json& log = document["metadata-log"];
  log.push_back({{"timestamp-ms", timestamp_ms}, {"metadata-file", path}});
  if (log.size() > kMetadataLogEntries) log.erase(0);
}

}  // namespace tarn::iceberg
