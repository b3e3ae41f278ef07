#include "iceberg/settings.h"

#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "storage/path.h"

namespace tarn::iceberg {
namespace {

std::optional<int64_t> Number(const Metadata& metadata, const std::string& key, int64_t least) {
  const auto found = metadata.properties.find(key);
  if (found == metadata.properties.end()) return std::nullopt;
  if (const auto number = ParseInteger(found->second); number && *number >= least) return number;
  Fail(sqlstate::kBadParameter,
       "The property '{}' cannot be '{}'. It takes a whole number, at least {}.", key,
       Excerpt(found->second), least);
}

// The first choice is the default.
std::string Choice(const Metadata& metadata, const std::string& key,
                   const std::vector<std::string>& choices) {
  const auto found = metadata.properties.find(key);
  std::string value = found == metadata.properties.end() ? choices[0] : Lower(found->second);
  if (std::ranges::count(choices, value) > 0) return value;
  Fail(sqlstate::kBadParameter, "The property '{}' cannot be '{}'. It takes one of: {}.", key,
       Excerpt(found->second), Join(choices, ", "));
}

}  // namespace

table::Settings ReadSettings(const Metadata& metadata) {
  table::Settings settings{storage::JoinPath(metadata.location, "data")};
  settings.codec = Choice(metadata, "write.parquet.compression-codec",
                          {"zstd", "snappy", "gzip", "brotli", "lz4", "uncompressed"});
  settings.file_bytes =
      Number(metadata, "write.target-file-size-bytes", 1).value_or(settings.file_bytes);
  for (const std::string command : {"DELETE", "UPDATE", "MERGE"}) {
    const std::string key = Format("write.{}.mode", Lower(command));
    if (Choice(metadata, key, {"merge-on-read", "copy-on-write"}) == "copy-on-write") {
      settings.copy_on_write.insert(command);
    }
  }
  settings.own_folders = {settings.data_folder, storage::JoinPath(metadata.location, "metadata")};
  settings.may_remove_files = Choice(metadata, "gc.enabled", {"true", "false"}) == "true";
  settings.max_version_age_ms = Number(metadata, "history.expire.max-snapshot-age-ms", 0)
                                    .value_or(settings.max_version_age_ms);
  settings.min_versions = Number(metadata, "history.expire.min-snapshots-to-keep", 1).value_or(1);
  settings.max_ref_age_ms = Number(metadata, "history.expire.max-ref-age-ms", 1);
  return settings;
}

bool IsEncrypted(const Metadata& metadata) {
  return metadata.properties.contains("encryption.key-id");
}

void CheckProperties(const Metadata& metadata) {
  ReadSettings(metadata);
  ManifestsBeforeMerge(metadata);
  if (IsEncrypted(metadata)) Fail(sqlstate::kUnsupported, "Encryption is not supported");
}

int64_t ManifestsBeforeMerge(const Metadata& metadata) {
  if (Choice(metadata, "commit.manifest-merge.enabled", {"true", "false"}) == "false") {
    return INT64_MAX;
  }
  return Number(metadata, "commit.manifest.min-count-to-merge", 0).value_or(100);
}

}  // namespace tarn::iceberg
