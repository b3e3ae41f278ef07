#include "iceberg/metadata_edits.h"

#include <algorithm>

#include "base/ids.h"
#include "base/time.h"
#include "iceberg/schema_json.h"

namespace tarn::iceberg {
namespace {

constexpr size_t kMetadataLogEntries = 100;

int NextId(const Json& document, const char* list, const char* id_key) {
  int next = 0;
  for (const Json& entry : ArrayMember(document, list)) {
    next = std::max(next, Get<int>(entry, id_key) + 1);
  }
  return next;
}

// The id of the partition spec or sort order that has no fields, added if there is none.
int EmptyEntryId(Json& document, const char* list, const char* id_key, int new_id) {
  for (const Json& entry : ArrayMember(document, list)) {
    if (ArrayMember(entry, "fields").empty()) return Get<int>(entry, id_key);
  }
  document[list].push_back({{id_key, new_id}, {"fields", Json::array()}});
  return new_id;
}

table::Properties NewProperties(const table::Definition& definition) {
  table::Properties properties = definition.properties;
  if (const auto version = properties.extract("format-version")) {
    if (version.mapped() != std::to_string(kFormatVersion)) {
      Fail(sqlstate::kUnsupported, "Iceberg 'format-version' = '{}' cannot be written; {} can",
           version.mapped(), kFormatVersion);
    }
  }
  // So that other engines, too, write deletion vectors rather than copy files.
  for (const char* command : {"delete", "update", "merge"}) {
    properties.emplace(Format("write.{}.mode", command), "merge-on-read");
  }
  properties.emplace("write.parquet.compression-codec", "zstd");
  if (definition.comment) properties["comment"] = *definition.comment;
  return properties;
}

void Define(Json& document, const table::Definition& definition) {
  table::Schema schema{definition.fields};
  int last_id = Get<int>(document, "last-column-id");
  table::AssignIds(schema.fields, last_id);
  table::SetPrimaryKey(schema, definition.key_positions);
  table::CheckSchema(schema);
  SetSchema(document, schema);
  const int spec_id = EmptyEntryId(document, "partition-specs", "spec-id",
                                   NextId(document, "partition-specs", "spec-id"));
  document["default-spec-id"] = spec_id;
  const int order_id = EmptyEntryId(document, "sort-orders", "order-id", 0);
  document["default-sort-order-id"] = order_id;
  document["properties"] = NewProperties(definition);
}

}  // namespace

Json NewDocument(const std::string& location, const table::Definition& definition) {
  Json document = {{"format-version", kFormatVersion},
                   {"table-uuid", RandomUuid()},
                   {"location", location},
                   {"last-sequence-number", 0},
                   {"last-updated-ms", NowMillis() - 1},
                   {"last-column-id", 0},
                   {"last-partition-id", 999},
                   {"next-row-id", 0}};
  Define(document, definition);
  return document;
}

Json ReplacedDocument(const Metadata& base, const table::Definition& definition) {
  Json document = base.document;
  document.erase("current-snapshot-id");
  if (FindMember(document, "refs") != nullptr) document["refs"].erase("main");
  // Readers require the log to end at the current snapshot.
  document["snapshot-log"] = Json::array();
  Define(document, definition);
  return document;
}

void SetSchema(Json& document, const table::Schema& schema) {
  const int schema_id = NextId(document, "schemas", "schema-id");
  Json json = SchemaToJson(schema, schema_id, schema_id == 0 ? Json() : CurrentSchema(document));
  document["schemas"].push_back(std::move(json));
  document["current-schema-id"] = schema_id;
  int last_id = Get<int>(document, "last-column-id");
  table::ForEachField(schema.fields,
                      [&](const table::Field& field) { last_id = std::max(last_id, field.id); });
  document["last-column-id"] = last_id;
}

const Json& CurrentSchema(const Json& document) {
  for (const Json& schema : ArrayMember(document, "schemas")) {
    if (Member(schema, "schema-id") == Member(document, "current-schema-id")) return schema;
  }
  Fail(sqlstate::kCorrupt, "The table's metadata has no list of schemas");
}

void AddSnapshot(Json& document, const Json& snapshot) {
  const Json& id = snapshot.at("snapshot-id");
  document["snapshots"].push_back(snapshot);
  document["current-snapshot-id"] = id;
  document["last-sequence-number"] = snapshot.at("sequence-number");
  document["next-row-id"] =
      Get<int64_t>(snapshot, "first-row-id") + Get<int64_t>(snapshot, "added-rows");
  document["refs"]["main"]["snapshot-id"] = id;
  document["refs"]["main"]["type"] = "branch";
  document["snapshot-log"].push_back(
      {{"timestamp-ms", snapshot.at("timestamp-ms")}, {"snapshot-id", id}});
}

void LogPrevious(Json& document, const std::string& path, int64_t timestamp_ms) {
  Json& log = document["metadata-log"];
  log.push_back({{"timestamp-ms", timestamp_ms}, {"metadata-file", path}});
  if (log.size() > kMetadataLogEntries) log.erase(0);
}

}  // namespace tarn::iceberg
