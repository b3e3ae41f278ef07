#include "format/delta/metadata/settings.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/options.h"
#include "base/text.h"
#include "base/time.h"
#include "format/delta/metadata/defaults.h"
#include "format/table/properties.h"
#include "format/table/schema/alter.h"
#include "io/storage/path.h"

namespace tarn::delta {
namespace {

using table::Field;

constexpr const char* kFileRetentionKey = "delta.deletedFileRetentionDuration";
constexpr const char* kLogRetentionKey = "delta.logRetentionDuration";
constexpr const char* kStatsColumnsKey = "delta.dataSkippingStatsColumns";

// Parses a property such as "interval 2 weeks". Nothing if the property is not set.
std::optional<int64_t> DurationMs(const DeltaMetadata& metadata, const std::string& key) {
  const std::optional<std::string> text = metadata.Property(key);
  if (!text) return std::nullopt;
  std::vector<std::string> words = Split(Lower(*text), ' ');
  std::erase_if(words, [](const std::string& word) { return word.empty() || word == "interval"; });
  int64_t total = 0;
  for (size_t i = 0; i == 0 || i < words.size(); i += 2) {
    const auto millis = i + 1 < words.size() ? MillisOfUnit(words[i + 1]) : std::nullopt;
    const int64_t count = millis ? ParseInteger(words[i]).value_or(-1) : -1;
    if (!millis || count < 0 || count > INT32_MAX || total > INT64_MAX / 2)
      FailOption(key, "a time such as 'interval 7 days'", *text);
    total += count * *millis;
  }
  return total;
}

std::string QuoteIdentifier(const std::string& name) {
  std::string quoted = "`";
  for (const char c : name) quoted += c == '`' ? "``" : std::string{c};
  return quoted + "`";
}

// The id of the field that an item of kStatsColumnsKey names, as in "a.`b c`".
std::optional<int> FindStatsColumn(std::string item, const table::Schema& schema) {
  std::erase(item, '`');
  for (const auto& [id, path] : table::DottedPaths(schema)) {
    if (EqualsFolded(path, Trim(item))) return id;
  }
  return std::nullopt;
}

void AddLeaves(const Field& field, std::vector<int>& ids) {
  if (field.type.id != table::TypeId::kStruct) return ids.push_back(field.id);
  for (const Field& child : field.type.children) AddLeaves(child, ids);
}

void AddColumnRules(const Field& field, bool is_top_level, const Json& annotation,
                    table::Settings& settings) {
  const auto refuse = [&](std::string_view what) {
    settings.no_new_rows = Format("column '{}' {}", field.name, what);
  };
  if (const auto invariant = GetOptional<std::string>(annotation, "delta.invariants")) {
    settings.checks[Format("the invariant of {}", field.name)] =
        Get<std::string>(Member(ParseJson(*invariant), "expression"), "expression");
  }
  if (const auto sql = GetOptional<std::string>(annotation, "delta.generationExpression")) {
    settings.generated[field.id] = *sql;
    if (!is_top_level) refuse("is generated, and is nested in another column");
  }
  if (annotation.contains("delta.identity.start")) refuse("uses the Delta feature identityColumns");
  if (const auto sql = GetOptional<std::string>(annotation, kDefaultKey);
      sql && !ParseDefault(*sql, field.type)) {
    refuse(Format("has the default {}, which is not a plain constant", Excerpt(*sql)));
  }
  // Spark stores a VARCHAR(n) as a string, with the length limit in the column's metadata.
  if (const auto type = GetOptional<std::string>(annotation, "__CHAR_VARCHAR_TYPE_STRING")) {
    const auto length = type->starts_with("varchar(")
                            ? ParseInteger(type->substr(8, type->size() - 9))
                            : std::nullopt;
    if (!length || !is_top_level) return refuse(Format("has the type {}", Excerpt(*type)));
    settings.checks[Format("the length of {}", field.name)] =
        Format("{0} IS NULL OR length({0}) <= {1}", QuoteIdentifier(field.name), *length);
  }
}

}  // namespace

table::Settings ReadSettings(const DeltaMetadata& metadata, const std::string& location) {
  const table::Properties& properties = metadata.properties;
  table::Settings settings{.data_folder = location};
  settings.codec = FindWord(properties, "delta.parquet.compression.codec",
                            {"zstd", "snappy", "gzip", "lz4", "lz4_raw", "uncompressed", "none"})
                       .value_or("zstd");
  if (settings.codec == "none") settings.codec = "uncompressed";
  settings.file_bytes =
      FindInteger(properties, "write.target-file-size-bytes", 1).value_or(settings.file_bytes);
  settings.stores_partition_columns = false;
  const table::Shredding shredding = table::ReadShredding(properties);
  if (metadata.protocol.HasInAnyForm("variantShredding") &&
      table::FlagProperty(properties, kShreddingSwitch, false))
    settings.shredding = shredding;
  settings.packs_deltas = settings.has_deletes = metadata.IsOn(kDeletionVectors);
  settings.widens_in_place = metadata.IsOn(kTypeWidening);
  settings.own_folders = {location, storage::JoinPath(location, "_change_data")};
  if (metadata.IsOn(kChangeFeed)) settings.change_folder = settings.own_folders.back();
  settings.max_version_age_ms =
      DurationMs(metadata, kFileRetentionKey).value_or(settings.max_version_age_ms);
  settings.sets_version_age = properties.contains(kFileRetentionKey);
  settings.min_record_age_ms = LogRetentionMs(metadata);
  settings.record_age_property = kLogRetentionKey;
  settings.zero_record_age = "interval 0 hours";
  settings.ages_once_replaced = true;
  for (const auto& [key, sql] : properties) {
    if (key.starts_with(kConstraintPrefix))
      settings.checks[key.substr(kConstraintPrefix.size())] = sql;
  }
  std::set<int> columns;
  for (const Field& column : metadata.schema.fields) columns.insert(column.id);
  table::ForEachField(metadata.schema.fields, [&](const Field& field) {
    const auto annotation = metadata.annotations.find(field.id);
    if (annotation == metadata.annotations.end()) return;
    AddColumnRules(field, columns.contains(field.id), annotation->second, settings);
  });
  return settings;
}

std::optional<int64_t> CheckpointInterval(const DeltaMetadata& metadata) {
  const table::Properties& properties = metadata.properties;
  const int64_t interval = FindInteger(properties, "delta.checkpointInterval", 1).value_or(10);
  const bool as_json = table::FlagProperty(properties, "delta.checkpoint.writeStatsAsJson", true);
  const bool as_struct =
      table::FlagProperty(properties, "delta.checkpoint.writeStatsAsStruct", false);
  return as_json && !as_struct ? std::optional(interval) : std::nullopt;
}

std::vector<Field> StatsColumns(const DeltaMetadata& metadata, const table::Schema& schema) {
  std::vector<int> ids;
  if (const auto listed = metadata.Property(kStatsColumnsKey)) {
    for (const std::string& item : Split(*listed, ',')) {
      if (const auto id = FindStatsColumn(item, schema))
        AddLeaves(*table::FindById(schema.fields, *id), ids);
    }
  } else {
    const int64_t count =
        FindInteger(metadata.properties, "delta.dataSkippingNumIndexedCols", -1).value_or(-1);
    if (count < 0) return schema.fields;
    for (const Field& column : schema.fields) {
      if (std::ranges::count(metadata.spec->fields, column.name, &table::PartitionField::name) == 0)
        AddLeaves(column, ids);
    }
    ids.resize(std::min<size_t>(ids.size(), count));
  }
  return table::Prune(schema.fields, {ids.begin(), ids.end()});
}

void UpdateStatsColumns(const table::Schema& before, const table::Schema& after,
                        table::Properties& properties) {
  const auto listed = properties.find(kStatsColumnsKey);
  if (listed == properties.end() || before.fields.empty()) return;
  std::vector<std::string> items;
  for (const std::string& item : Split(listed->second, ',')) {
    const std::optional<int> id = FindStatsColumn(item, before);
    table::ColumnPath path = id ? table::PathOf(after, *id) : table::ColumnPath();
    if (!id || path == table::PathOf(before, *id)) {
      items.push_back(item);
    } else if (!path.empty()) {
      std::ranges::transform(path, path.begin(), QuoteIdentifier);
      items.push_back(Join(path, "."));
    }
  }
  listed->second = Join(items, ",");
}

// Retention protects slow writers: while an entry exists, a writer that began before that entry
// cannot commit under the same name.
int64_t LogRetentionMs(const DeltaMetadata& metadata) {
  constexpr int64_t kDefaultMs = int64_t{30} * 24 * 60 * 60 * 1000;
  if (!table::FlagProperty(metadata.properties, "delta.enableExpiredLogCleanup", true))
    return INT64_MAX;
  return DurationMs(metadata, kLogRetentionKey).value_or(kDefaultMs);
}

}  // namespace tarn::delta
