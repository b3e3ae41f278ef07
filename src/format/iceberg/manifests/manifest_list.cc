#include "format/iceberg/manifests/manifest_list.h"

#include "encoding/avro/container.h"
#include "format/iceberg/manifests/avro_fields.h"
#include "format/table/counters.h"

namespace tarn::iceberg {
namespace {

std::string ManifestListSchemaJson(int format_version) {
  const Json summary = RecordType("r508", {RequiredField(509, "contains_null", "boolean"),
                                           OptionalField(518, "contains_nan", "boolean"),
                                           OptionalField(510, "lower_bound", "bytes"),
                                           OptionalField(511, "upper_bound", "bytes")});
  std::vector<Json> fields = {
      RequiredField(500, "manifest_path", "string"),
      RequiredField(501, "manifest_length", "long"),
      RequiredField(502, "partition_spec_id", "int"),
      RequiredField(517, "content", "int"),
      RequiredField(515, "sequence_number", "long"),
      RequiredField(516, "min_sequence_number", "long"),
      RequiredField(503, "added_snapshot_id", "long"),
      RequiredField(504, "added_files_count", "int"),
      RequiredField(505, "existing_files_count", "int"),
      RequiredField(506, "deleted_files_count", "int"),
      RequiredField(512, "added_rows_count", "long"),
      RequiredField(513, "existing_rows_count", "long"),
      RequiredField(514, "deleted_rows_count", "long"),
      OptionalField(507, "partitions", ListType(508, summary)),
  };
  if (format_version >= 3) fields.push_back(OptionalField(520, "first_row_id", "long"));
  return RecordType("manifest_file", fields).dump();
}

PartitionSummary ReadSummary(avro::AvroDatum& record) {
  PartitionSummary summary;
  record.Fields([&](int id, avro::AvroDatum& field) {
    // clang-format off
    switch (id) {
      case 509: summary.contains_null = field.Integer() != 0; break;
      case 518: summary.contains_nan = field.Integer() != 0; break;
      case 510: summary.lower = field.Bytes(); break;
      case 511: summary.upper = field.Bytes(); break;
      default: field.Skip();
    }
    // clang-format on
  });
  return summary;
}

// An impossible count is treated as missing, so that the reader counts the manifest's entries.
std::optional<int64_t> ReadCount(avro::AvroDatum& field) {
  const int64_t count = field.Integer();
  return count >= 0 && count == table::Clamped(count) ? std::optional(count) : std::nullopt;
}

void ReadField(int id, avro::AvroDatum& field, ManifestFile& manifest) {
  // clang-format off
  switch (id) {
    case 500: manifest.path = field.Bytes(); break;
    case 501: manifest.length = field.Integer(); break;
    case 502: manifest.spec_id = field.Integer(); break;
    case 517: manifest.holds_deletes = field.Integer() != 0; break;
    case 515: manifest.sequence_number = field.Integer(); break;
    case 516: manifest.min_sequence_number = field.Integer(); break;
    case 503: manifest.snapshot_id = field.Integer(); break;
    case 504: manifest.file_counts[kAdded] = ReadCount(field); break;
    case 505: manifest.file_counts[kExisting] = ReadCount(field); break;
    case 506: manifest.file_counts[kDeleted] = ReadCount(field); break;
    case 512: manifest.row_counts[kAdded] = ReadCount(field); break;
    case 513: manifest.row_counts[kExisting] = ReadCount(field); break;
    case 514: manifest.row_counts[kDeleted] = ReadCount(field); break;
    case 520: manifest.first_row_id = table::Checked(field.Integer(), "first_row_id"); break;
    case 507:
      field.Items([&](avro::AvroDatum& item) { manifest.partitions.push_back(ReadSummary(item)); });
      break;
    case 519: CheckNotEncrypted(field.Bytes()); break;
    default: field.Skip();
  }
  // clang-format on
}

void Write(const ManifestFile& manifest, int format_version, avro::AvroEncoder& out) {
  out.Bytes(manifest.path);
  out.Long(manifest.length);
  out.Long(manifest.spec_id);
  out.Long(manifest.holds_deletes ? 1 : 0);
  out.Long(manifest.sequence_number);
  out.Long(manifest.min_sequence_number);
  out.Long(manifest.snapshot_id);
  for (const auto* counts : {manifest.file_counts, manifest.row_counts}) {
    for (const EntryStatus status : {kAdded, kExisting, kDeleted})
      out.Long(counts[status].value_or(0));
  }
  const auto write_summary = [&](const PartitionSummary& summary) {
    out.Boolean(summary.contains_null);
    if (out.Present(summary.contains_nan.has_value())) out.Boolean(summary.contains_nan == true);
    out.OptionalBytes(summary.lower);
    out.OptionalBytes(summary.upper);
  };
  // Readers assume that a list of summaries has one for each field, so a partial list is left out.
  if (out.Present(manifest.partitions.size() == manifest.spec->fields.size()))
    out.Items(manifest.partitions, write_summary);
  if (format_version >= 3) out.OptionalLong(manifest.first_row_id);
}

}  // namespace

// Some writers give empty key metadata for a file that is not encrypted.
void CheckNotEncrypted(std::string_view key_metadata) {
  if (!key_metadata.empty())
    Fail(sqlstate::kUnsupported, "the table uses encryption, which is not supported");
}

std::vector<ManifestFile> ParseManifestList(std::string_view bytes) {
  std::vector<ManifestFile> manifests;
  avro::ReadContainer(bytes, [&](avro::AvroDatum& record) {
    ManifestFile& manifest = manifests.emplace_back();
    record.Fields([&](int id, avro::AvroDatum& field) { ReadField(id, field, manifest); });
    if (manifest.path.empty()) Fail(sqlstate::kCorrupt, "it is not a manifest list");
  });
  return manifests;
}

std::string SerializeManifestList(const std::vector<ManifestFile>& manifests, int format_version,
                                  std::map<std::string, std::string> metadata) {
  return avro::WriteContainer(
      ManifestListSchemaJson(format_version), std::move(metadata), manifests.size(),
      [&](size_t i, avro::AvroEncoder& out) { Write(manifests[i], format_version, out); });
}

}  // namespace tarn::iceberg
