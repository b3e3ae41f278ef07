#include "format/delta/files/files.h"

#include <cmath>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "format/delta/files/deletion_vector.h"
#include "format/delta/files/stats.h"
#include "format/table/counters.h"
#include "format/table/schema/evolution.h"
#include "format/table/schema/literal_text.h"
#include "io/storage/path.h"

namespace tarn::delta {
namespace {

using table::Literal;
using table::TypeId;

Json PartitionValue(const Literal& value, const table::Field& column) {
  if (table::IsNull(value)) {
    if (!column.required) return nullptr;
    Fail(sqlstate::kNotNull, "Column '{}' is NOT NULL, but a row has no value for it", column.name);
  }
  if (const auto* real = std::get_if<double>(&value); real != nullptr && !std::isfinite(*real)) {
    return std::isnan(*real) ? "NaN" : *real > 0 ? "Infinity" : "-Infinity";
  }
  std::string text = table::FormatLiteral(value, column.type);
  if (column.type.id == TypeId::kTimestamp) text[text.find('T')] = ' ';
  if (column.type.id == TypeId::kTimestampTz) text.replace(text.size() - 6, 6, "Z");
  if (text.empty()) {
    Fail(sqlstate::kBadData,
         "Delta would read the empty value of the partition column '{0}' back as NULL. Store "
         "nullif({0}, '').",
         column.name);
  }
  if (!IsUtf8(text) || table::ParseLiteral(text, column.type) != value) {
    Fail(sqlstate::kOverflow, "The partition column '{}' of a Delta table cannot hold '{}'",
         column.name, Excerpt(text));
  }
  return text;
}

void CollectIds(const table::Predicate& filter, std::set<int>& ids) {
  using Op = table::Predicate::Op;
  if (filter.op != Op::kAnd && filter.op != Op::kOr) ids.insert(filter.field_id);
  for (const table::Predicate& child : filter.children) CollectIds(child, ids);
}

// Prunes `fields` to the leaf fields that are in `ids`, and their parents.
std::vector<table::Field> OnlyLeaves(std::vector<table::Field> fields, const std::set<int>& ids) {
  for (table::Field& field : fields) field.type.children = OnlyLeaves(field.type.children, ids);
  std::erase_if(fields, [&](const table::Field& field) {
    return field.type.is_nested() ? field.type.children.empty() : !ids.contains(field.id);
  });
  return fields;
}

// Drops the `wanted` fields that had another type among the `stored` ones, since their bounds were
// chosen in that type's order. A replaced table's feed reads its old files in this way.
std::vector<table::Field> WithUsableBounds(std::span<const table::Field> wanted,
                                           std::span<const table::Field> stored) {
  std::map<std::string, const table::Type*> types;
  for (const table::Field& field : stored) types[field.StoredName()] = &field.type;
  std::vector<table::Field> usable;
  for (table::Field field : wanted) {
    if (const auto found = types.find(field.StoredName()); found != types.end()) {
      const table::Type& old = *found->second;
      field.type.children = WithUsableBounds(field.type.children, old.children);
      if (!field.type.is_nested() && old != field.type && !table::Widens(old, field.type)) continue;
    }
    usable.push_back(std::move(field));
  }
  return usable;
}

// Whether every `stored` field is among the `wanted` ones, with the same type.
bool KeepsAll(std::span<const table::Field> wanted, std::span<const table::Field> stored) {
  std::map<int, const table::Type*> types;
  table::ForEachField(wanted, [&](const table::Field& field) { types[field.id] = &field.type; });
  bool keeps_all = true;
  table::ForEachField(stored, [&](const table::Field& field) {
    const auto found = types.find(field.id);
    keeps_all = keeps_all && found != types.end() &&
                (field.type.is_nested() || *found->second == field.type);
  });
  return keeps_all;
}

}  // namespace

table::Positions DeltaFile::ReadDeletes() const { return ReadVector(*store, location, *action); }

FileReader::FileReader(const DeltaRegistration& table, const DeltaMetadata& metadata,
                       const DeltaMetadata& current, const table::Schema& schema)
    : io_(table.io),
      to_instant_(table.to_instant),
      location_(table.location),
      metadata_(metadata),
      current_(current),
      columns_with_bounds_(WithUsableBounds(schema.fields, metadata.schema.fields)),
      keeps_all_columns_(KeepsAll(schema.fields, metadata.schema.fields)),
      spec_(std::make_shared<table::PartitionSpec>(*metadata.spec)) {
  for (table::PartitionField& field : spec_->fields) {
    partition_keys_.push_back(
        table::FindById(metadata.schema.fields, field.source_id)->StoredName());
    if (const table::Field* column = table::FindById(schema.fields, field.source_id))
      field.type = column->type;
  }
}

// Older writers leave out a timestamp's time zone, and Spark then assumes the session's.
std::optional<Literal> FileReader::ParsePartitionValue(std::string_view text,
                                                       const table::Type& type) const {
  std::optional<Literal> value = table::ParseLiteral(text, type);
  if (!value || type.id != TypeId::kTimestampTz || !to_instant_ || ParseTimestamp(text)->has_offset)
    return value;
  const std::optional<int64_t> instant =
      to_instant_(static_cast<int64_t>(std::get<Int128>(*value)));
  return instant ? std::optional<Literal>(Int128{*instant}) : std::nullopt;
}

Literal FileReader::ReadPartitionValue(const Json& values, size_t position) const {
  const std::string& key = partition_keys_[position];
  const table::PartitionField& field = spec_->fields[position];
  const Json* json = FindMember(values, key);
  for (const auto& [name, value] : values.items()) {
    if (json == nullptr && !value.is_null() && EqualsFolded(name, key)) json = &value;
  }
  const std::string text = json != nullptr ? As<std::string>(*json, key) : "";
  if (text.empty() || field.type.id == TypeId::kUnknown) return {};
  if (std::optional<Literal> value = ParsePartitionValue(text, field.type))
    return std::move(*value);
  Fail(sqlstate::kCorrupt, "the partition value '{}' is not of the type of '{}'", Excerpt(text),
       field.name);
}

table::LiveFilePtr FileReader::Read(const std::string& path, const ActionPtr& action,
                                    const table::Predicate& filter) const {
  auto file = std::make_shared<DeltaFile>();
  std::optional<int64_t> row_count;
  InFile(LogFolder(location_), [&] {
    file->size_bytes = table::Clamped(Get<int64_t>(*action, "size"));
    const Json* values = FindMember(*action, "partitionValues");
    for (size_t i = 0; i < partition_keys_.size(); ++i) {
      file->partition.push_back(values != nullptr ? ReadPartitionValue(*values, i) : Literal());
    }
    const Json stats = StatsOf(*action);
    row_count = RowCount(stats);
    file->stats = ReadColumnStats(*action, stats, columns_with_bounds_, current_.annotations);
    if (const Json* vector = FindMember(*action, "deletionVector")) {
      file->deleted_count = Get<int64_t>(*vector, "cardinality");
      // An implausible count is ignored, so that the vector is read and checked instead.
      if (file->deleted_count <= 0 || file->deleted_count > limits::kFileRows)
        file->deleted_count.reset();
    }
    if (const auto first = GetOptional<int64_t>(*action, "baseRowId");
        first && metadata_.IsOn(kRowTracking))
      file->first_row_id = table::Checked(*first, "baseRowId");
    file->version_number = GetOptional<int64_t>(*action, "defaultRowCommitVersion").value_or(0);
    const Json* tags = FindMember(*action, "tags");
    // Two rows may have differed only in a column that has since been dropped.
    file->rows_all_differ =
        keeps_all_columns_ && tags != nullptr && FindMember(*tags, kRowsDifferTag) != nullptr;
  });
  for (const table::PartitionField& field : spec_->fields) file->stats.erase(field.source_id);
  file->path = path;
  file->spec = spec_;
  file->row_count = row_count.value_or(-1);
  if (!table::MayMatch(filter, *file)) return nullptr;
  if (file->row_count < 0) file->row_count = io_.engine->CountRows(path);
  file->action = action;
  file->location = location_;
  file->store = io_.store;
  return file;
}

table::RecordChoice FileReader::Prefilter(const table::Predicate& filter) const {
  std::set<int> ids;
  CollectIds(filter, ids);
  if (ids.empty()) return {};
  table::RecordChoice choice{.field_paths = {{"add", "stats"}}};
  std::vector<const table::PartitionField*> partitions;
  for (size_t i = 0; i < partition_keys_.size(); ++i) {
    if (ids.erase(spec_->fields[i].source_id) == 0) continue;
    partitions.push_back(&spec_->fields[i]);
    choice.field_paths.push_back({"add", "partitionValues", partition_keys_[i]});
  }
  choice.new_test = [this, &filter, partitions, columns = OnlyLeaves(columns_with_bounds_, ids)] {
    return [this, &filter, partitions, columns,
            stats = StatsTemplate(columns)](table::RecordChoice::Texts texts) mutable {
      table::DataFile file{.row_count = -1};
      if (!columns.empty() && texts[0] && ExtractJsonScalars(*texts[0], stats)) {
        file.row_count = RowCount(stats).value_or(-1);
        file.stats = ReadColumnStats({}, stats, columns, current_.annotations);
      }
      for (size_t i = 0; i < partitions.size(); ++i) {
        if (texts[i + 1].value_or("").empty()) continue;
        if (const auto value = ParsePartitionValue(*texts[i + 1], partitions[i]->type)) {
          file.stats[partitions[i]->source_id] = {
              .lower = *value, .upper = *value, .null_count = 0};
        }
      }
      return table::MayMatch(filter, file);
    };
  };
  return choice;
}

Json FileAction(const table::DataFile& file, const std::string& location,
                const table::Schema& schema) {
  Json values = Json::object();
  for (size_t i = 0; i < file.partition.size(); ++i) {
    const table::Field& column = *table::FindById(schema.fields, file.spec->fields[i].source_id);
    values[column.StoredName()] = PartitionValue(file.partition[i], column);
  }
  // The names of the files that Tarn writes need no percent-encoding.
  return {{"path", storage::Beneath(file.path, location).value().substr(1)},
          {"partitionValues", std::move(values)},
          {"size", file.size_bytes}};
}

}  // namespace tarn::delta
