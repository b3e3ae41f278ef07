#include "format/iceberg/manifests/manifest_writer.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/ids.h"
#include "format/iceberg/metadata/layout_json.h"
#include "format/iceberg/metadata/metadata_edits.h"
#include "format/iceberg/metadata/settings.h"
#include "format/iceberg/metadata/values.h"
#include "format/table/files/bounds.h"
#include "io/storage/path.h"

namespace tarn::iceberg {
namespace {

using table::Literal;

void AddStats(ManifestEntry& entry, const table::Field& field, const table::ColumnStats& stats,
              const MetricsMode& mode) {
  if (!mode.has_counts) return;
  entry.value_counts.emplace_back(field.id, entry.record_count);
  if (stats.null_count) entry.null_counts.emplace_back(field.id, *stats.null_count);
  if (stats.nan_count) entry.nan_counts.emplace_back(field.id, *stats.nan_count);
  // Readers disagree on the order of UUIDs.
  if (field.type.id == table::TypeId::kUuid || mode.bound_length == 0) return;
  const auto add = [&](ByFieldId<std::string>& bounds, const Literal& bound) {
    if (!table::IsNull(bound)) bounds.emplace_back(field.id, ValueToBytes(bound, field.type));
  };
  add(entry.lower_bounds, table::ShortLowerBound(stats.lower, field.type, mode.bound_length));
  add(entry.upper_bounds, table::ShortUpperBound(stats.upper, field.type, mode.bound_length));
}

// Compares in Java's order, which Java readers assume of a partition summary: -0 comes before 0,
// and a UUID is two signed longs.
bool Precedes(const Literal& a, const Literal& b, const table::Type& type) {
  if (type.is_float())
    return std::is_lt(std::strong_order(std::get<double>(a), std::get<double>(b)));
  if (type.id != table::TypeId::kUuid) return a < b;
  const auto halves = [](std::string_view bytes) {
    return std::pair(FromBig(bytes.substr(0, 8)), FromBig(bytes.substr(8)));
  };
  return halves(std::get<std::string>(a)) < halves(std::get<std::string>(b));
}

PartitionSummary Summarize(std::span<const ManifestEntry> entries, size_t field,
                           const table::Type& type) {
  PartitionSummary summary{.contains_nan = false};
  const Literal* lower = nullptr;
  const Literal* upper = nullptr;
  for (const ManifestEntry& entry : entries) {
    const Literal& value = entry.partition[field];
    if (table::IsNull(value)) {
      summary.contains_null = true;
    } else if (type.is_float() && std::isnan(std::get<double>(value))) {
      summary.contains_nan = true;
    } else {
      if (lower == nullptr || Precedes(value, *lower, type)) lower = &value;
      if (upper == nullptr || Precedes(*upper, value, type)) upper = &value;
    }
  }
  if (lower != nullptr) {
    summary.lower = ValueToBytes(*lower, type);
    summary.upper = ValueToBytes(*upper, type);
  }
  return summary;
}

// Whether the summary's bounds also hold in byte order. PyIceberg compares UUIDs as bytes, and
// would wrongly skip a manifest whose bounds hold only in Java's order.
bool BoundsInBothOrders(std::span<const ManifestEntry> entries, size_t field,
                        const PartitionSummary& summary) {
  return std::ranges::all_of(entries, [&](const ManifestEntry& entry) {
    const auto* bytes = std::get_if<std::string>(&entry.partition[field]);
    return bytes == nullptr || (*bytes >= summary.lower && *bytes <= summary.upper);
  });
}

}  // namespace

ManifestFile WriteManifest(const TableMetadata& next, const table::PartitionSpecPtr& spec,
                           std::span<const ManifestEntry> entries, int64_t snapshot_id,
                           table::PendingFiles& files) {
  const bool holds_deletes = entries.front().content != Content::kData;
  const std::string bytes =
      SerializeManifest(entries, *spec, next.format_version,
                        {{"schema", CurrentSchema(next.document).dump()},
                         {"schema-id", std::to_string(next.schema_id)},
                         {"partition-spec", SpecFieldsToJson(spec->fields).dump()},
                         {"partition-spec-id", std::to_string(spec->id)},
                         {"format-version", std::to_string(next.format_version)},
                         {"content", holds_deletes ? "deletes" : "data"}});
  ManifestFile manifest{
      .path = storage::JoinPath(MetadataFolder(next.document), RandomUuid() + "-m0.avro"),
      .length = static_cast<int64_t>(bytes.size()),
      .spec_id = spec->id,
      .holds_deletes = holds_deletes,
      .sequence_number = kUnassigned,
      .min_sequence_number = kUnassigned,
      .snapshot_id = snapshot_id,
      .spec = spec};
  FillCounts(manifest, entries);
  for (const ManifestEntry& entry : entries) {
    if (entry.status != kExisting) continue;
    manifest.min_sequence_number =
        std::min(manifest.min_sequence_number, entry.sequence_number.value());
  }
  for (size_t i = 0; i < spec->fields.size(); ++i) {
    manifest.partitions.push_back(Summarize(entries, i, spec->fields[i].type));
    if (BoundsInBothOrders(entries, i, manifest.partitions.back())) continue;
    manifest.partitions.clear();
    break;
  }
  files.Write(manifest.path, bytes);
  return manifest;
}

void WriteManifestList(const TableMetadata& next, const std::vector<ManifestFile>& manifests,
                       Json& snapshot, table::PendingFiles& files) {
  std::map<std::string, std::string> header = {
      {"parent-snapshot-id", "null"},
      {"sequence-number", "0"},
      {"format-version", std::to_string(next.format_version)}};
  for (const char* key : {"snapshot-id", "parent-snapshot-id", "sequence-number", "first-row-id"}) {
    if (const Json* value = FindMember(snapshot, key)) header[key] = value->dump();
  }
  const std::string path = storage::JoinPath(
      MetadataFolder(next.document),
      Format("snap-{}-{}-{}.avro", header["snapshot-id"], header["sequence-number"], RandomUuid()));
  files.Write(path, SerializeManifestList(manifests, next.format_version, std::move(header)));
  snapshot["manifest-list"] = path;
}

ManifestEntry DataEntry(const table::DataFile& file, const table::Schema& schema,
                        const std::map<int, MetricsMode>& modes) {
  ManifestEntry entry{.path = file.path,
                      .format = file.format,
                      .partition = file.partition,
                      .record_count = file.row_count,
                      .size_bytes = file.size_bytes,
                      .sort_order_id = file.sort_order_id};
  table::ForEachField(schema.fields, [&](const table::Field& field) {
    const auto stats = file.stats.find(field.id);
    if (stats != file.stats.end() && modes.contains(field.id))
      AddStats(entry, field, stats->second, modes.at(field.id));
  });
  return entry;
}

std::vector<ManifestFile> WriteManifests(const TableMetadata& next,
                                         const table::PartitionSpecPtr& spec,
                                         std::vector<ManifestEntry> entries, int64_t snapshot_id,
                                         table::PendingFiles& files) {
  if (spec->is_partitioned()) {
    std::vector<std::pair<std::string, size_t>> order;
    for (size_t i = 0; i < entries.size(); ++i) {
      order.emplace_back(table::PartitionKey(spec.get(), entries[i].partition), i);
    }
    std::ranges::sort(order);
    std::vector<ManifestEntry> sorted;
    for (const auto& [key, i] : order) sorted.push_back(std::move(entries[i]));
    entries = std::move(sorted);
  }
  std::vector<ManifestFile> manifests;
  for (std::span<const ManifestEntry> rest = entries; !rest.empty();) {
    const size_t count = std::min(rest.size(), kManifestEntries);
    manifests.push_back(WriteManifest(next, spec, rest.first(count), snapshot_id, files));
    rest = rest.subspan(count);
  }
  return manifests;
}

}  // namespace tarn::iceberg
