#include "format/iceberg/metadata/settings.h"

#include "base/error.h"
#include "base/options.h"
#include "base/text.h"
#include "format/iceberg/iceberg.h"
#include "format/iceberg/metadata/column_properties.h"
#include "format/table/properties.h"
#include "io/storage/path.h"

namespace tarn::iceberg {

namespace {

std::optional<std::string> PathProperty(const Json& document, const char* key) {
  const Json* properties = FindMember(document, "properties");
  std::optional<std::string> path =
      properties != nullptr ? GetOptional<std::string>(*properties, key) : std::nullopt;
  if (path) path->erase(path->find_last_not_of('/') + 1);
  return path;
}

// Each reader would resolve a relative path differently.
void CheckAbsolute(const std::string& path) {
  if (!storage::RemoteScheme(path).empty() || storage::WithoutFileScheme(path).starts_with('/'))
    return;
  Fail(sqlstate::kBadParameter,
       "A table's 'write.data.path' and 'write.metadata.path' must be absolute, and '{}' is not",
       Excerpt(path));
}

}  // namespace

std::string DataFolder(const Json& document) {
  for (const char* key : kDataPathKeys) {
    if (const auto path = PathProperty(document, key)) return *path;
  }
  return storage::JoinPath(Get<std::string>(document, "location"), "data");
}

std::string MetadataFolder(const Json& document) {
  return PathProperty(document, kMetadataPathKey)
      .value_or(storage::JoinPath(Get<std::string>(document, "location"), "metadata"));
}

std::vector<std::string> WritePaths(const Json& document) {
  std::vector<std::string> folders = {DataFolder(document), MetadataFolder(document)};
  std::erase_if(folders, [&](const std::string& folder) {
    return storage::Beneath(folder, Get<std::string>(document, "location")).has_value();
  });
  return folders;
}

table::Settings ReadSettings(const TableMetadata& metadata) {
  table::Settings settings{.data_folder = DataFolder(metadata.document)};
  settings.shared_folders = WritePaths(metadata.document);
  std::ranges::for_each(settings.shared_folders, CheckAbsolute);
  settings.codec = FindWord(metadata.properties, "write.parquet.compression-codec",
                            {"zstd", "snappy", "gzip", "brotli", "lz4", "uncompressed"})
                       .value_or("zstd");
  settings.file_bytes = FindInteger(metadata.properties, "write.target-file-size-bytes", 1)
                            .value_or(settings.file_bytes);
  settings.shredding = table::ReadShredding(metadata.properties);
  settings.packs_deltas =
      metadata.format_version >= 3 &&
      FindWord(metadata.properties, "write.parquet.page-version", {"v1", "v2"}) != "v1";
  settings.has_initial_defaults = settings.has_variants = metadata.format_version >= 3;
  for (const std::string command : {"DELETE", "UPDATE", "MERGE"}) {
    const std::string key = Format("write.{}.mode", Lower(command));
    if (FindWord(metadata.properties, key, {"merge-on-read", "copy-on-write"}) == "copy-on-write") {
      settings.copy_on_write.insert(command);
    }
  }
  settings.own_folders = {storage::JoinPath(metadata.location, "data"),
                          storage::JoinPath(metadata.location, "metadata")};
  settings.sets_version_age = metadata.properties.contains("history.expire.max-snapshot-age-ms");
  settings.may_remove_files = table::FlagProperty(metadata.properties, "gc.enabled", true);
  settings.max_version_age_ms =
      FindInteger(metadata.properties, "history.expire.max-snapshot-age-ms", 0)
          .value_or(settings.max_version_age_ms);
  settings.can_pin_versions = true;
  settings.min_versions_property = "history.expire.min-snapshots-to-keep";
  settings.min_versions =
      FindInteger(metadata.properties, settings.min_versions_property, 1).value_or(1);
  settings.max_ref_age_ms = FindInteger(metadata.properties, "history.expire.max-ref-age-ms", 1);
  return settings;
}

bool IsEncrypted(const TableMetadata& metadata) {
  return metadata.properties.contains("encryption.key-id");
}

void CheckProperties(const TableMetadata& metadata) {
  ReadSettings(metadata);
  ManifestsBeforeMerge(metadata);
  MetricsModes(metadata);
  if (IsEncrypted(metadata)) Fail(sqlstate::kUnsupported, "Encryption is not supported");
}

int64_t ManifestsBeforeMerge(const TableMetadata& metadata) {
  if (!table::FlagProperty(metadata.properties, "commit.manifest-merge.enabled", true)) {
    return INT64_MAX;
  }
  return FindInteger(metadata.properties, "commit.manifest.min-count-to-merge", 0).value_or(100);
}

}  // namespace tarn::iceberg
