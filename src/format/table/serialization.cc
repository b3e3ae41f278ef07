#include "format/table/serialization.h"

void tarn::DeserializeValue(Deserializer& in, table::Literal& literal) {
  const auto index = in.Next<uint8_t>();
  literal = {};
  if (index == 1) literal = in.Next<Int128>();
  if (index == 2) literal = in.Next<double>();
  if (index == 3) literal = in.Next<std::string>();
}

namespace tarn::table {

TARN_SERIALIZABLE(SortField, source_id, transform, descending, nulls_first)
TARN_SERIALIZABLE(SortOrder, id, fields)
TARN_SERIALIZABLE(NameMapping, names, field_id, children)
TARN_SERIALIZABLE(ColumnMatching, key, name_mapping, ignores_partition_columns)
TARN_SERIALIZABLE(Lineage, row_id, last_updated, is_kept)
TARN_SERIALIZABLE(FeedDialect, columns, insert, remove, update_before, update_after,
                  change_file_column)
TARN_SERIALIZABLE(Shredding, is_automatic, paths)
TARN_SERIALIZABLE(Settings, data_folder, codec, packs_deltas, file_bytes, shredding,
                  stores_partition_columns, has_deletes, copy_on_write, has_variants, change_folder,
                  has_initial_defaults, widens_in_place, checks, generated, no_new_rows,
                  ages_once_replaced, may_remove_files, own_folders, shared_folders,
                  max_version_age_ms, sets_version_age, min_record_age_ms, min_versions,
                  max_ref_age_ms, can_pin_versions, min_versions_property, record_age_property,
                  zero_record_age)
TARN_SERIALIZABLE(Description, format, comment, owner, protocol, to_recreate)
TARN_SERIALIZABLE(TableDefinition::Members, name, uuid, location, data_location, branch, schema,
                  spec, sort_order, properties, description, matching, lineage, state, feed_dialect,
                  settings, writability)

namespace {

// A file whose deletes were read by the process that serialized it.
struct DeserializedFile final : LiveFile {
  Positions ReadDeletes() const override { return deletes; }

  Positions deletes;
};

}  // namespace

void SerializeValue(Serializer& out, const Positions& positions) {
  out(positions.empty() ? std::string() : positions.ToFramedVector());
}

void DeserializeValue(Deserializer& in, Positions& positions) {
  const auto bytes = in.Next<std::string_view>();
  positions = bytes.empty() ? Positions() : Positions::FromFramedVector(bytes);
}

void SerializeValue(Serializer& out, const LiveFilePtr& file) {
  out(static_cast<const DataFile&>(*file),
      file->deleted_count == 0 ? Positions() : file->ReadDeletes(), file->first_row_id,
      file->version_number, file->is_committed);
}

void DeserializeValue(Deserializer& in, LiveFilePtr& file) {
  auto received = std::make_shared<DeserializedFile>();
  in(static_cast<DataFile&>(*received), received->deletes, received->first_row_id,
     received->version_number, received->is_committed);
  received->deleted_count = received->deletes.size();
  file = std::move(received);
}

void SerializeValue(Serializer& out, const CommitRows& commit) {
  out(commit.removed, commit.added, commit.version, commit.ordinal, commit.change_files,
      commit.earlier);
}

void DeserializeValue(Deserializer& in, CommitRows& commit) {
  in(commit.removed, commit.added, commit.version, commit.ordinal, commit.change_files,
     commit.earlier);
}

std::string DescribeReading(const TableDefinition& table, std::vector<Field> columns) {
  EditEachField(columns, [](Field& field) {
    field = {.id = field.id,
             .type = std::move(field.type),
             .initial_default = std::move(field.initial_default),
             .stored_name = field.StoredName(),
             .stored_id = field.stored_id};
  });
  return Serialize(columns, table.matching(), table.lineage());
}

void SerializeTable(Serializer& out, const TableDefinition& table) { out(table.members()); }

TableDefinitionPtr DeserializeTable(Deserializer& in) {
  return std::make_shared<TableDefinition>(in.Next<TableDefinition::Members>());
}

}  // namespace tarn::table
