// Reads and writes views, which are stored in Iceberg's view metadata files.

#include <algorithm>

#include "base/error.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/options.h"
#include "base/text.h"
#include "base/time.h"
#include "format/iceberg/commit/updates.h"
#include "format/iceberg/iceberg.h"
#include "format/iceberg/iceberg_table.h"
#include "format/iceberg/metadata/schema_json.h"
#include "io/storage/path.h"

namespace tarn::iceberg {
namespace {

constexpr int kViewFormatVersion = 1;
constexpr const char* kOwnCatalogKey = "tarn.catalog";
constexpr const char* kColumnNamesKey = "tarn.column-names";
constexpr const char* kSparkColumnNamesKey = "spark.query-column-names";

const Json& WithId(const Json& document, const char* list, const char* key, int id) {
  if (const Json* entry = FindEntry(document, list, key, id)) return *entry;
  Fail(sqlstate::kCorrupt, "its {} lack the {} {}", list, key, id);
}

const Json& CurrentVersion(const Json& document) {
  return WithId(document, "versions", "version-id", Get<int>(document, "current-version-id"));
}

int NextId(const Json& document, const char* list, const char* key) {
  int next = 1;
  for (const Json& entry : ArrayMember(document, list)) {
    next = std::max(next, std::min(Get<int>(entry, key), INT32_MAX - 1) + 1);
  }
  return next;
}

// The id of the entry of `list` that equals `wanted`, ignoring ids and timestamps.
std::optional<int> IdOfEqual(const Json& document, const char* list, const char* key,
                             const Json& wanted) {
  const auto bare = [&](nlohmann::json entry) {
    entry.erase(key);
    entry.erase("timestamp-ms");
    return entry;
  };
  for (const Json& entry : ArrayMember(document, list)) {
    const int id = Get<int>(entry, key);
    if (bare(entry) == bare(wanted)) return id;
  }
  return std::nullopt;
}

std::vector<std::string> Strings(const Json& array, std::string_view what) {
  std::vector<std::string> strings;
  for (const Json& value : array) strings.push_back(As<std::string>(value, what));
  return strings;
}

// The version's SQL in Tarn's dialect if it has that, or else its first SQL representation.
const Json& Representation(const Json& version) {
  const Json* chosen = nullptr;
  for (const Json& form : ArrayMember(version, "representations")) {
    if (Get<std::string>(form, "type") != "sql") continue;
    if (chosen == nullptr || Get<std::string>(form, "dialect") == table::kOwnDialect)
      chosen = &form;
  }
  if (chosen == nullptr) Fail(sqlstate::kUnsupported, "the view has no SQL");
  return *chosen;
}

table::View ViewFromJson(const Json& document, const std::string& catalog) {
  if (const int format = Get<int>(document, "format-version"); format != kViewFormatVersion) {
    Fail(sqlstate::kUnsupported, "Iceberg view format version {} is not supported", format);
  }
  const Json& version = CurrentVersion(document);
  table::View view{.properties = StringMap(document, "properties")};
  view.columns =
      SchemaFromJson(WithId(document, "schemas", "schema-id", Get<int>(version, "schema-id")))
          .fields;

  table::View::Query& query = view.query;
  table::Properties summary = StringMap(version, "summary");
  query.sql = Get<std::string>(Representation(version), "sql");
  query.dialect = Get<std::string>(Representation(version), "dialect");
  for (const char* key : {kOwnCatalogKey, kColumnNamesKey}) {
    if (auto kept = view.properties.extract(key); query.dialect == table::kOwnDialect)
      summary.insert(std::move(kept));
  }
  query.own_catalog = summary.emplace(kOwnCatalogKey, catalog).first->second;
  query.catalog = GetOptional<std::string>(version, "default-catalog").value_or(query.own_catalog);
  query.ns = Join(Strings(ArrayMember(version, "default-namespace"), "default-namespace"), ".");
  if (summary.contains(kColumnNamesKey)) {
    query.column_names = Strings(ParseJson(summary[kColumnNamesKey]), kColumnNamesKey);
  } else if (const auto names = view.properties.extract(kSparkColumnNamesKey)) {
    query.column_names = Split(names.mapped(), ',');
  }
  if (query.column_names.size() != view.columns.size()) query.column_names.clear();
  return view;
}

Json VersionOf(const table::View::Query& query) {
  Json version = {
      {"summary",
       {{"engine-name", "tarn"},
        {kOwnCatalogKey, query.own_catalog},
        {kColumnNamesKey, Json(query.column_names).dump()}}},
      {"default-namespace", Split(query.ns, '.')},
      {"representations",
       Json::array({{{"type", "sql"}, {"sql", query.sql}, {"dialect", query.dialect}}})}};
  if (query.catalog != query.own_catalog) version["default-catalog"] = query.catalog;
  return version;
}

void AddVersion(Json& document, Json version, std::vector<table::Field> columns) {
  const int schema_id = NextId(document, "schemas", "schema-id");
  const int id = NextId(document, "versions", "version-id");
  int last_id = 0;
  table::AssignIds(columns, last_id);
  document["schemas"].push_back(SchemaToJson({std::move(columns)}, schema_id));
  version.update({{"version-id", id}, {"schema-id", schema_id}, {"timestamp-ms", NowMillis()}});
  document["version-log"].push_back(
      {{"timestamp-ms", version["timestamp-ms"]}, {"version-id", id}});
  document["versions"].push_back(std::move(version));
  document["current-version-id"] = id;
}

void ExpireOldVersions(Json& document, int64_t kept) {
  auto& versions = document["versions"].get_ref<Json::array_t&>();
  if (std::ssize(versions) > kept) versions.erase(versions.begin(), versions.end() - kept);
  for (const auto& [list, key] :
       {std::pair("version-log", "version-id"), {"schemas", "schema-id"}}) {
    std::erase_if(document[list].get_ref<Json::array_t&>(), [&](const Json& entry) {
      return std::ranges::none_of(versions, [&](const Json& version) {
        return Member(version, key) == Member(entry, key);
      });
    });
  }
}

// The document that follows `document`, and holds `view`. If `is_new`, `document` has at most the
// new view's identity.
Json NextDocument(Json document, bool is_new, const table::View& view) {
  const table::View old = is_new ? table::View() : ViewFromJson(document, view.query.own_catalog);
  const int64_t kept = FindInteger(view.properties, "version.history.num-entries", 1).value_or(10);

  // What other engines recorded about the query is kept as long as the query is unchanged.
  table::Properties properties = view.properties;
  const bool same_query = view.query == old.query;
  if (auto names = StringMap(document, "properties").extract(kSparkColumnNamesKey); same_query) {
    properties.insert(std::move(names));
  }
  document["properties"] = properties;
  if (!same_query || view.columns != old.columns) {
    AddVersion(document, same_query ? CurrentVersion(document) : VersionOf(view.query),
               view.columns);
    ExpireOldVersions(document, kept);
  }
  return document;
}

}  // namespace

table::View LoadView(const MetadataFile& file, const std::string& catalog) {
  table::View view = InFile(file.path, [&] { return ViewFromJson(file.document, catalog); });
  view.revision = file.path;
  return view;
}

std::string WriteView(storage::ObjectStore& store, const table::View& view,
                      const std::string& location, table::PendingFiles& files) {
  const bool is_new = view.revision.empty();
  const Json document = NextDocument(is_new ? Json{{"view-uuid", RandomUuid()},
                                                   {"format-version", kViewFormatVersion},
                                                   {"location", location}}
                                            : ReadMetadataFile(store, view.revision).document,
                                     is_new, view);
  std::string path = NextMetadataPath(
      storage::JoinPath(Get<std::string>(document, "location"), "metadata"), view.revision);
  files.Write(path, document.dump());
  return path;
}

std::string RelocateView(MetadataFile file, const std::string& location,
                         table::PendingFiles& files) {
  file.document["location"] = location;
  std::string path = NextMetadataPath(storage::JoinPath(location, "metadata"), file.path);
  files.Write(path, file.document.dump());
  return path;
}

Json ViewRequest(const MetadataFile* old, const table::View& view) {
  Json next = NextDocument(old != nullptr ? old->document : Json::object(), old == nullptr, view);
  Json version = CurrentVersion(next);
  const Json schema = WithId(next, "schemas", "schema-id", Get<int>(version, "schema-id"));
  // A server may overwrite the version's summary, so these keys go into the properties too.
  if (view.query.dialect == table::kOwnDialect) {
    for (const char* key : {kOwnCatalogKey, kColumnNamesKey})
      next["properties"][key] = VersionOf(view.query)["summary"][key];
  }
  if (old == nullptr)
    return {{"schema", schema}, {"view-version", version}, {"properties", next.at("properties")}};

  // The server assigns the ids, and does not add a schema or a version that it already has.
  constexpr int kLastAdded = -1;
  Json updates = PropertyUpdates(old->document, next);
  if (next.at("current-version-id") != old->document.at("current-version-id")) {
    const auto schema_id = IdOfEqual(old->document, "schemas", "schema-id", schema);
    if (!schema_id) updates.push_back({{"action", "add-schema"}, {"schema", schema}});
    version["schema-id"] = schema_id.value_or(kLastAdded);
    const auto id = IdOfEqual(old->document, "versions", "version-id", version);
    if (!id) updates.push_back({{"action", "add-view-version"}, {"view-version", version}});
    updates.push_back(
        {{"action", "set-current-view-version"}, {"view-version-id", id.value_or(kLastAdded)}});
  }
  const Json is_same = {{"type", "assert-view-uuid"}, {"uuid", Member(next, "view-uuid")}};
  return {{"requirements", Json::array({is_same})}, {"updates", updates}};
}

}  // namespace tarn::iceberg
