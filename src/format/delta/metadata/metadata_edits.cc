#include "format/delta/metadata/metadata_edits.h"

#include <algorithm>

#include "base/error.h"
#include "base/ids.h"
#include "base/numbers.h"
#include "base/options.h"
#include "base/text.h"
#include "base/time.h"
#include "format/delta/metadata/settings.h"
#include "format/table/properties.h"

namespace tarn::delta {
namespace {

using table::Field;
using table::TypeId;

constexpr std::string_view kFeaturePrefix = "delta.feature.";
constexpr FeatureSwitch kSwitches[] = {kAppendOnly,       kChangeFeed,  kDeletionVectors,
                                       kCommitTimestamps, kRowTracking, kTypeWidening};

bool IsSetByWriters(const std::string& key) {
  return key == kLastIdKey || key.starts_with("delta.rowTracking") ||
         key.starts_with("delta.inCommitTimestampEnablement");
}

void RefuseUnsettable(const std::string& key) {
  const auto starts = [&](std::string_view prefix) { return key.starts_with(prefix); };
  if (starts(kConstraintPrefix)) {
    Fail(sqlstate::kUnsupported,
         "The property '{}' is reserved. Use ADD CONSTRAINT or DROP CONSTRAINT.", key);
  }
  if (IsSetByWriters(key)) {
    Fail(sqlstate::kUnsupported, "The property '{}' is reserved. Tarn sets it.", key);
  }
  if (key == "format-version" || starts("delta.enableIcebergCompat") ||
      starts("delta.universalFormat")) {
    Fail(sqlstate::kUnsupported, "The property '{}' is not supported on a Delta table", key);
  }
}

// Gives the keys that enable features their standard case, since Delta ignores the case of its
// keys.
std::string CanonicalKey(const std::string& key) {
  for (const FeatureSwitch& option : kSwitches) {
    if (EqualsFolded(key, option.property)) return option.property;
  }
  return EqualsFolded(key, kMappingKey) ? kMappingKey : key;
}

// Sets a property, and adds to the protocol any feature that the property asks for.
void SetProperty(DeltaMetadata& next, const std::string& key, const std::string& value) {
  RefuseUnsettable(key);
  const table::Properties one = {{key, value}};
  if (key.starts_with(kFeaturePrefix)) {
    FindWord(one, key, {"supported", "enabled"});
    next.protocol.Add(key.substr(kFeaturePrefix.size()));
  } else if (key == "delta.minReaderVersion" || key == "delta.minWriterVersion") {
    const auto version = static_cast<int>(std::min<int64_t>(FindInteger(one, key, 1).value(), 99));
    key == "delta.minReaderVersion" ? next.protocol.RaiseTo(version, 1)
                                    : next.protocol.RaiseTo(1, version);
  } else {
    next.properties[key] = value;
  }
  for (const FeatureSwitch& option : kSwitches) {
    if (key == option.property && table::FlagProperty(one, key, false))
      next.protocol.Add(option.feature);
  }
  if (key == kMappingKey && FindWord(one, key, {"none", "name", "id"}).value_or("none") != "none") {
    next.protocol.Add("columnMapping");
  }
  if (key == table::kShreddingKey && table::ReadShredding(one).is_on())
    SetProperty(next, kShreddingSwitch, "true");
  if (key == kShreddingSwitch && table::FlagProperty(one, key, false) &&
      !next.protocol.HasInAnyForm("variantShredding")) {
    next.protocol.Add("variantShredding");
  }
  if (key == "delta.checkpointPolicy" && FindWord(one, key, {"classic", "v2"}) == "v2") {
    next.protocol.Add("v2Checkpoint");
  }
}

void SetChecks(DeltaMetadata& next, const table::PropertyChanges& checks) {
  for (const auto& [name, sql] : checks) {
    const std::string key = std::string(kConstraintPrefix) + name;
    if (!sql) {
      next.properties.erase(key);
      continue;
    }
    next.properties[key] = *sql;
    next.protocol.Add("checkConstraints");
  }
}

// Sets the column mapping mode from its property. The only change allowed is from none to name.
void UpdateMappingMode(DeltaMetadata& next, const std::string& before) {
  if (next.protocol.Has("columnMapping"))
    next.mapping = Lower(next.Property(kMappingKey).value_or("none"));
  if (next.mapping == before || (before == "none" && next.mapping == "name")) return;
  Fail(sqlstate::kUnsupported, "Column mapping cannot change from '{}' to '{}'", before,
       next.mapping);
}

// Records the primary key and the partition columns, and refuses columns that Delta cannot have.
void SetLayout(DeltaMetadata& next, const table::Schema& schema, const table::PartitionSpec& spec) {
  std::vector<std::string> keys;
  for (const int id : schema.key_ids) {
    keys.push_back(table::FindById(schema.fields, id)->name);
    if (keys.back().find(',') != std::string::npos) {
      Fail(sqlstate::kBadName, "The key column '{}' of a Delta table cannot hold a comma",
           keys.back());
    }
  }
  next.properties.erase(kPrimaryKeyKey);
  if (!keys.empty()) next.properties[kPrimaryKeyKey] = Join(keys, ",");
  Json& partition_columns = next.action["partitionColumns"] = Json::array();
  for (const table::PartitionField& field : spec.fields) {
    partition_columns.push_back(table::FindById(schema.fields, field.source_id)->name);
  }
  if (spec.fields.size() >= schema.fields.size()) {
    Fail(sqlstate::kBadStatement, "A Delta table needs a column by which it is not partitioned");
  }
  for (const char* name : {"_change_type", "_commit_version", "_commit_timestamp"}) {
    if (next.IsOn(kChangeFeed) && table::FindField(schema.fields, name)) {
      Fail(sqlstate::kBadName, "A table whose change feed is on cannot have a column '{}'", name);
    }
  }
}

// Writes `schema` and the properties into the action, and parses the action as any reader would.
DeltaMetadata Finish(DeltaMetadata next, const DeltaMetadata& base, const table::Schema& schema,
                     const SchemaChangeOptions& options) {
  if (next.IsOn(kRowTracking)) {
    next.properties.emplace(kRowIdColumnKey, "_row-id-col-" + RandomUuid());
    next.properties.emplace(kRowVersionColumnKey, "_row-commit-version-col-" + RandomUuid());
  }
  SetLayout(next, schema, *next.spec);
  WriteSchema(base, schema, options, next);
  UpdateStatsColumns(base.schema, schema, next.properties);
  next.action["configuration"] = next.properties;
  DeltaMetadata finished = DeltaMetadata::FromJson(next.action, next.protocol);
  // These three calls refuse an invalid property at once, rather than at the next write.
  ReadSettings(finished, "");
  CheckpointInterval(finished);
  StatsColumns(finished, finished.schema);
  return finished;
}

table::PartitionSpecPtr BindPartitioning(const table::Schema& schema,
                                         const table::NewTable& definition) {
  auto spec = std::make_shared<table::PartitionSpec>();
  for (const auto& term : definition.partitioning) {
    const table::PartitionField field = table::BindPartitionTerm(schema, term);
    if (term.column.size() > 1 || term.transform != table::Transform()) {
      Fail(sqlstate::kUnsupported, "A Delta table is partitioned by whole columns, not by {}({})",
           term.transform.ToString(), Join(term.column, "."));
    }
    if (!term.name.empty())
      Fail(sqlstate::kUnsupported, "A Delta table's partition columns cannot be given other names");
    if (std::ranges::count(spec->fields, field.source_id, &table::PartitionField::source_id) > 0) {
      Fail(sqlstate::kDuplicateColumn, "The partition column '{}' is given twice", term.column[0]);
    }
    spec->fields.push_back(field);
  }
  return spec;
}

// Refuses a maxColumnId that has been lowered. A new column could then get the id of a dropped
// column, and so read that column's values.
void CheckLastId(const DeltaMetadata& metadata) {
  const auto last = ParseInteger(metadata.Property(kLastIdKey).value_or(""));
  table::ForEachField(metadata.schema.fields, [&](const Field& field) {
    if (!last || field.stored_id == table::kNoStoredId || field.stored_id <= *last) return;
    Fail(sqlstate::kCorrupt, "The table's {} is {}, but column '{}' has the id {}", kLastIdKey,
         *last, field.name, field.stored_id);
  });
}

}  // namespace

void AssignFieldIds(const DeltaMetadata& metadata, std::span<Field> fields) {
  // List elements, map keys and map values have ids in a separate range, which are never stored.
  constexpr int kPartIds = 3 << 29;
  int next_id = metadata.last_id;
  // A transaction may have added fields already.
  table::ForEachField(fields, [&](const Field& field) {
    const int count = field.id > kPartIds ? field.id - kPartIds : field.id;
    if (count < kPartIds / 2) next_id = std::max(next_id, count);
  });
  table::EditEachField(fields, [&](Field& field) {
    for (Field& part : field.type.children) {
      if (field.type.id != TypeId::kStruct) part.stored_id = table::kNoStoredId;
    }
    if (field.id != 0) return;
    if (metadata.mapping == "id") CheckLastId(metadata);
    const bool is_part = field.stored_id == table::kNoStoredId;
    field.id = is_part ? kPartIds + ++next_id : ++next_id;
    field.stored_name = metadata.is_mapped() && !is_part ? "col-" + RandomUuid() : field.name;
    field.stored_id = metadata.is_mapped() && !is_part ? field.id : table::kNoStoredId;
    TypeId& type = field.type.id;
    if (type == TypeId::kUuid || type == TypeId::kTime) type = TypeId::kString;
    if (type == TypeId::kTimestampNs || type == TypeId::kTimestampTzNs) {
      Fail(sqlstate::kUnsupported, "Delta has no nanoseconds. Store CAST({} AS {}).", field.name,
           type == TypeId::kTimestampNs ? "TIMESTAMP" : "TIMESTAMPTZ");
    }
  });
}

table::Description Describe(const DeltaMetadata& metadata) {
  table::Description description{
      .format = "delta",
      .comment = GetOptional<std::string>(metadata.action, "description"),
      .owner = metadata.Property(kOwnerKey)};
  const Json protocol = metadata.protocol.ToJson();
  for (const char* key : {"minReaderVersion", "minWriterVersion"}) {
    description.protocol[Format("delta.{}", key)] = protocol[key].dump();
  }
  for (const Json& feature : ArrayMember(protocol, "writerFeatures")) {
    description.protocol[Format("{}{}", kFeaturePrefix, feature.get<std::string>())] = "supported";
  }
  description.to_recreate = description.protocol;
  for (const auto& [key, value] : metadata.properties) {
    if (!IsSetByWriters(key) && !key.starts_with(kConstraintPrefix))
      description.to_recreate[key] = value;
  }
  // Tarn's default is true, so an absent property must be spelled out.
  description.to_recreate.emplace(kDeletionVectors.property, "false");
  return description;
}

DeltaMetadata Define(const table::NewTable& definition, const DeltaMetadata* replaced) {
  DeltaMetadata base{.protocol = replaced != nullptr ? replaced->protocol : Protocol(),
                     .mapping = "none"};
  base.action = {{"id", replaced != nullptr ? replaced->id : RandomUuid()},
                 {"format", {{"provider", "parquet"}, {"options", Json::object()}}},
                 {"createdTime", NowMillis()}};
  if (definition.comment) base.action["description"] = *definition.comment;
  if (!definition.owner.empty()) base.properties[kOwnerKey] = definition.owner;
  table::Properties properties;
  for (const auto& [key, value] : definition.properties) properties[CanonicalKey(key)] = value;
  if (replaced == nullptr || base.protocol.Has(kDeletionVectors.feature))
    properties.emplace(kDeletionVectors.property, "true");
  if (replaced == nullptr && NeedsMapping(definition.fields))
    properties.emplace(kMappingKey, "name");
  if (replaced != nullptr) {
    base.last_id = replaced->last_id;
    // Keep the properties that readers need in order to read the earlier versions.
    for (const auto& [key, value] : replaced->properties) {
      if (key == kMappingKey || key == kCommitTimestamps.property || key == kRowIdColumnKey ||
          key == kRowVersionColumnKey || key.starts_with("delta.inCommitTimestamp")) {
        base.properties[key] = value;
      }
    }
  }
  // Set the writer version first. Otherwise, adding a feature would select a legacy writer version,
  // and with it all the features that this version implies.
  if (const auto writer = properties.extract("delta.minWriterVersion"))
    SetProperty(base, writer.key(), writer.mapped());
  for (const auto& [key, value] : properties) SetProperty(base, key, value);
  SetChecks(base, {definition.checks.begin(), definition.checks.end()});
  UpdateMappingMode(base, replaced != nullptr ? replaced->mapping
                                              : Lower(base.Property(kMappingKey).value_or("none")));
  table::Schema schema{definition.fields};
  AssignFieldIds(base, schema.fields);
  table::SetPrimaryKey(schema, definition.key_positions);
  table::CheckSchema(schema);
  base.spec = BindPartitioning(schema, definition);
  return Finish(base, base, schema, {.may_add_features = replaced == nullptr});
}

DeltaMetadata Alter(const DeltaMetadata& base, const table::Change& change,
                    const SchemaChangeOptions& options) {
  if (change.metadata.partitioning) {
    Fail(sqlstate::kUnsupported,
         "A Delta table's partitioning cannot change. "
         "CREATE OR REPLACE TABLE rewrites the table with another partitioning.");
  }
  if (!change.metadata.refs.empty())
    Fail(sqlstate::kUnsupported, "A Delta table has no branches or tags");
  const std::string expiry_key = "delta.setTransactionRetentionDuration";
  const auto expiry = change.metadata.properties.find(expiry_key);
  const bool expires = expiry != change.metadata.properties.end()
                           ? expiry->second.has_value()
                           : change.state && base.Property(expiry_key);
  if (options.has_flow_state && expires)
    Fail(sqlstate::kUnsupported, "A flow's state would expire under the property '{}'", expiry_key);
  const bool must_save_ids = options.has_flow_state && change.state && base.has_synthetic_ids;
  if (!change.metadata.schema && change.metadata.properties.empty() &&
      change.metadata.checks.empty() && !must_save_ids)
    return base;
  DeltaMetadata next = base;
  for (const auto& [key, value] : change.metadata.properties) {
    if (key == table::kCommentKey) {
      next.action.erase("description");
      if (value) next.action["description"] = *value;
    } else if (value) {
      SetProperty(next, CanonicalKey(key), *value);
    } else {
      RefuseUnsettable(key);
      next.properties.erase(key);
    }
  }
  SetChecks(next, change.metadata.checks);
  UpdateMappingMode(next, base.mapping);
  return Finish(std::move(next), base, change.metadata.schema.value_or(base.schema), options);
}

void CheckClustering(const Json& domain, const DeltaMetadata& next) {
  const Json configuration = ParseJson(Get<std::string>(domain, "configuration"));
  for (const Json& path : ArrayMember(configuration, "clusteringColumns")) {
    if (!next.spec->fields.empty())
      Fail(sqlstate::kUnsupported, "A clustered table cannot be partitioned");
    std::span<const Field> fields = next.schema.fields;
    for (const Json& name : path) {
      const auto field =
          std::ranges::find(fields, As<std::string>(name, "clusteringColumns"), &Field::StoredName);
      if (field == fields.end())
        Fail(sqlstate::kUnsupported, "The table is clustered by {}, and cannot lose that column",
             path.dump());
      fields = field->type.children;
    }
  }
}

}  // namespace tarn::delta
