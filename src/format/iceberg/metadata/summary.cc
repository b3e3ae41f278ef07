#include "format/iceberg/metadata/summary.h"

#include "base/numbers.h"

namespace tarn::iceberg {

void SnapshotSummary::Count(const ManifestEntry& entry, bool added) {
  const std::string verb = added ? "added-" : "removed-";
  counts_[verb + "files-size"] += entry.content_size.value_or(entry.size_bytes);
  if (entry.content == Content::kData) {
    ++counts_[added ? "added-data-files" : "deleted-data-files"];
    counts_[added ? "added-records" : "deleted-records"] += entry.record_count;
    return;
  }
  const std::string kind = entry.content == Content::kEqualityDeletes ? "equality" : "position";
  ++counts_[verb + "delete-files"];
  ++counts_[verb + (entry.is_deletion_vector() ? "dvs" : kind + "-delete-files")];
  counts_[verb + kind + "-deletes"] += entry.record_count;
}

int64_t SnapshotSummary::Get(const std::string& key) const {
  const auto found = counts_.find(key);
  return found == counts_.end() ? 0 : found->second;
}

Json SnapshotSummary::ToJson(const table::Change& change,
                             const std::optional<table::Properties>& parent) const {
  const char* operation = change.files.added.empty() ? "delete" : "overwrite";
  if (change.files.deleted.empty() && change.files.removed.empty()) operation = "append";
  if (!change.intent.changes_rows) operation = "replace";
  Json summary = {
      {"operation", operation}, {"engine-name", "tarn"}, {kCommandKey, change.operation}};
  for (const auto& [key, value] : counts_) summary[key] = std::to_string(value);
  for (const std::string metric : {"records", "files-size", "data-files", "delete-files",
                                   "position-deletes", "equality-deletes"}) {
    const std::string key = "total-" + metric;
    std::optional<int64_t> before = 0;
    if (parent) {
      before = parent->contains(key) ? ParseInteger(parent->at(key)) : std::nullopt;
    }
    if (!before) continue;
    const Int128 total = Int128{*before} + Get("added-" + metric) - Get("removed-" + metric) -
                         Get("deleted-" + metric);
    // A total is optional, so an impossible total is left out rather than passed on.
    if (total >= 0 && total <= INT64_MAX)
      summary[key] = std::to_string(static_cast<int64_t>(total));
  }
  return summary;
}

}  // namespace tarn::iceberg
