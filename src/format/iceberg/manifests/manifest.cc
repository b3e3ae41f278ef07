#include "format/iceberg/manifests/manifest.h"

#include <utility>

#include "base/limits.h"
#include "encoding/avro/container.h"
#include "format/iceberg/manifests/avro_fields.h"
#include "format/iceberg/manifests/partition_avro.h"
#include "format/table/counters.h"

namespace tarn::iceberg {
namespace {

using avro::AvroDatum;
using avro::AvroEncoder;

std::string ManifestSchemaJson(const table::PartitionSpec& spec, int format_version) {
  std::vector<Json> fields = {
      RequiredField(134, "content", "int"),
      RequiredField(100, "file_path", "string"),
      RequiredField(101, "file_format", "string"),
      RequiredField(102, "partition", PartitionAvroSchema(spec)),
      RequiredField(103, "record_count", "long"),
      RequiredField(104, "file_size_in_bytes", "long"),
      OptionalField(108, "column_sizes", MapType(117, "long")),
      OptionalField(109, "value_counts", MapType(119, "long")),
      OptionalField(110, "null_value_counts", MapType(121, "long")),
      OptionalField(137, "nan_value_counts", MapType(138, "long")),
      OptionalField(125, "lower_bounds", MapType(126, "bytes")),
      OptionalField(128, "upper_bounds", MapType(129, "bytes")),
      OptionalField(132, "split_offsets", ListType(133, "long")),
      OptionalField(135, "equality_ids", ListType(136, "int")),
      OptionalField(140, "sort_order_id", "int"),
      OptionalField(143, "referenced_data_file", "string"),
  };
  if (format_version >= 3) {
    fields.insert(fields.end(), {OptionalField(142, "first_row_id", "long"),
                                 OptionalField(144, "content_offset", "long"),
                                 OptionalField(145, "content_size_in_bytes", "long")});
  }
  return RecordType("manifest_entry",
                    {
                        RequiredField(0, "status", "int"),
                        OptionalField(1, "snapshot_id", "long"),
                        OptionalField(3, "sequence_number", "long"),
                        OptionalField(4, "file_sequence_number", "long"),
                        RequiredField(2, "data_file", RecordType("r2", fields)),
                    })
      .dump();
}

// Reads keys and values by position, because BigQuery gives them no field ids. BigQuery also lets a
// key, a value or a whole pair be null.
template <typename T>
void ReadMap(AvroDatum& map, ByFieldId<T>& out) {
  map.Items([&](AvroDatum& item) {
    if (item.is_null()) return;
    std::optional<int> key;
    bool is_key = true;
    item.AllFields([&](int, AvroDatum& field) {
      if (std::exchange(is_key, false) && !field.is_null()) {
        key = static_cast<int>(field.Integer());
      } else if (!key || field.is_null()) {
        field.Skip();
      } else if constexpr (std::is_integral_v<T>) {
        out.emplace_back(*key, field.Integer());
      } else {
        out.emplace_back(*key, field.Bytes());
      }
    });
  });
}

void ReadList(AvroDatum& list, std::vector<int64_t>& out) {
  list.Items([&](AvroDatum& item) { out.push_back(item.Integer()); });
}

int64_t ReadUpTo(AvroDatum& field, int64_t maximum, std::string_view name) {
  const int64_t value = field.Integer();
  if (value < 0 || value > maximum) Fail(sqlstate::kCorrupt, "an entry's {} is {}", name, value);
  return value;
}

void ReadFileField(int id, AvroDatum& field, const table::PartitionSpec& spec,
                   ManifestEntry& entry) {
  // clang-format off
  switch (id) {
    case 134: entry.content = static_cast<Content>(ReadUpTo(field, 2, "content")); break;
    case 100: entry.path = field.Bytes(); break;
    case 101: entry.format = field.Bytes(); break;
    case 103: entry.record_count = ReadUpTo(field, limits::kFileRows, "record count"); break;
    case 104: entry.size_bytes = table::Clamped(field.Integer()); break;
    case 108: ReadMap(field, entry.column_sizes); break;
    case 109: ReadMap(field, entry.value_counts); break;
    case 110: ReadMap(field, entry.null_counts); break;
    case 137: ReadMap(field, entry.nan_counts); break;
    case 125: ReadMap(field, entry.lower_bounds); break;
    case 128: ReadMap(field, entry.upper_bounds); break;
    case 132: ReadList(field, entry.split_offsets); break;
    case 135: ReadList(field, entry.equality_ids); break;
    case 140: entry.sort_order_id = field.Integer(); break;
    case 142: entry.first_row_id = table::Checked(field.Integer(), "first_row_id"); break;
    case 143: entry.referenced_path = field.Bytes(); break;
    case 144: entry.content_offset = field.Integer(); break;
    case 145: entry.content_size = table::Clamped(field.Integer()); break;
    case 102: entry.partition = ReadPartition(field, spec); break;
    case 131: CheckNotEncrypted(field.Bytes()); break;
    default: field.Skip();
  }
  // clang-format on
}

ManifestEntry ReadEntry(AvroDatum& record, const table::PartitionSpec& spec) {
  ManifestEntry entry;
  record.Fields([&](int id, AvroDatum& field) {
    // clang-format off
    switch (id) {
      case 0: entry.status = static_cast<EntryStatus>(ReadUpTo(field, 2, "status")); break;
      case 1: entry.snapshot_id = field.Integer(); break;
      case 3: entry.sequence_number = field.Integer(); break;
      case 4: entry.file_sequence_number = field.Integer(); break;
      case 2: field.Fields([&](int inner, AvroDatum& v) { ReadFileField(inner, v, spec, entry); }); break;
      default: field.Skip();
    }
    // clang-format on
  });
  if (entry.path.empty()) Fail(sqlstate::kCorrupt, "it is not a manifest");
  return entry;
}

template <typename T>
void WriteMap(const ByFieldId<T>& map, AvroEncoder& out) {
  if (!out.Present(!map.empty())) return;
  out.Items(map, [&](const auto& pair) {
    out.Long(pair.first);
    if constexpr (std::is_integral_v<T>) {
      out.Long(pair.second);
    } else {
      out.Bytes(pair.second);
    }
  });
}

void WriteList(const std::vector<int64_t>& list, AvroEncoder& out) {
  if (out.Present(!list.empty())) out.Items(list, [&](int64_t item) { out.Long(item); });
}

void WriteEntry(const ManifestEntry& entry, const table::PartitionSpec& spec, int format_version,
                AvroEncoder& out) {
  out.Long(entry.status);
  out.OptionalLong(entry.snapshot_id);
  out.OptionalLong(entry.sequence_number);
  out.OptionalLong(entry.file_sequence_number);
  out.Long(static_cast<int>(entry.content));
  out.Bytes(entry.path);
  out.Bytes(entry.format);
  WritePartition(entry.partition, spec, out);
  out.Long(entry.record_count);
  out.Long(entry.size_bytes);
  WriteMap(entry.column_sizes, out);
  WriteMap(entry.value_counts, out);
  WriteMap(entry.null_counts, out);
  WriteMap(entry.nan_counts, out);
  WriteMap(entry.lower_bounds, out);
  WriteMap(entry.upper_bounds, out);
  WriteList(entry.split_offsets, out);
  WriteList(entry.equality_ids, out);
  out.OptionalLong(entry.sort_order_id);
  out.OptionalBytes(entry.referenced_path);
  if (format_version < 3) return;
  out.OptionalLong(entry.first_row_id);
  out.OptionalLong(entry.content_offset);
  out.OptionalLong(entry.content_size);
}

}  // namespace

std::vector<ManifestEntry> ParseManifest(std::string_view bytes, const ManifestFile& manifest) {
  std::vector<ManifestEntry> entries;
  std::optional<int64_t> next_row_id = manifest.first_row_id;
  avro::ReadContainer(bytes, [&](AvroDatum& record) {
    ManifestEntry& entry = entries.emplace_back(ReadEntry(record, *manifest.spec));
    if (!entry.snapshot_id) entry.snapshot_id = manifest.snapshot_id;
    if (!entry.sequence_number) entry.sequence_number = manifest.sequence_number;
    if (!entry.file_sequence_number) entry.file_sequence_number = manifest.sequence_number;
    if (next_row_id && !entry.first_row_id && entry.status != kDeleted) {
      entry.first_row_id = next_row_id;
      *next_row_id += entry.record_count;
    }
  });
  // Avro cannot detect a file that was truncated between two blocks, but the manifest list's counts
  // can.
  for (const EntryStatus status : {kExisting, kAdded, kDeleted}) {
    const std::optional<int64_t> listed = manifest.file_counts[status];
    if (listed && std::ranges::count(entries, status, &ManifestEntry::status) < *listed) {
      Fail(sqlstate::kCorrupt, "it has fewer entries than its manifest list says");
    }
  }
  return entries;
}

void FillCounts(ManifestFile& manifest, std::span<const ManifestEntry> entries) {
  std::ranges::fill(manifest.file_counts, 0);
  std::ranges::fill(manifest.row_counts, 0);
  for (const ManifestEntry& entry : entries) {
    ++*manifest.file_counts[entry.status];
    *manifest.row_counts[entry.status] += entry.record_count;
  }
}

std::string SerializeManifest(std::span<const ManifestEntry> entries,
                              const table::PartitionSpec& spec, int format_version,
                              std::map<std::string, std::string> metadata) {
  return avro::WriteContainer(
      ManifestSchemaJson(spec, format_version), std::move(metadata), entries.size(),
      [&](size_t i, AvroEncoder& out) { WriteEntry(entries[i], spec, format_version, out); });
}

}  // namespace tarn::iceberg
