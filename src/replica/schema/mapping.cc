#include "replica/schema/mapping.h"

#include <numeric>

#include "base/text.h"
#include "connector/text_values.h"
#include "engine/duck/types/types.h"
#include "engine/scan/columns.h"
#include "format/table/schema/alter.h"
#include "format/table/schema/evolution.h"

namespace tarn::replica {
namespace {

using table::Field;
using table::TypeId;

// Builds a mapping, one column at a time.
class MappingBuilder {
 public:
  MappingBuilder(const table::Table& table, const cdc::State& stored,
                 const connector::SourceTable& source, const Shape& shape)
      : table_(table),
        stored_(stored),
        state_(TableState::From(stored).value_or(TableState())),
        is_same_source_(state_.source_id == source.id),
        shape_(shape),
        mapping_{.source_name = source.FullName(), .keeps_history = shape.keeps_history} {}

  Mapping InPlace() {
    if (shape_.key != state_.key) Fail(sqlstate::kMustCopy, "Its key has changed");
    if (shape_.keeps_history != has_history())
      Fail(sqlstate::kMustCopy, "Its SCD type has changed");
    std::map<size_t, table::Literal> defaults;
    for (const connector::Column& column : shape_.columns) {
      const Field* old = FieldBySourceId(column);
      const table::Type type = TypeFor(column, old, false);
      if (old == nullptr && column.id <= state_.last_column_id)
        Fail(sqlstate::kMustCopy, "The table lacks the values of the column {}", column.name);
      if (old != nullptr && !CanBecome(*old, type))
        Fail(sqlstate::kMustCopy, "The type of the column {} has changed", column.name);
      if (old == nullptr && column.older_rows) defaults[fields().size()] = DefaultOf(column, type);
      Add(column, old, type);
    }
    KeepOtherFields();
    Finish();
    if (mapping_.schema.key_ids != table_.schema().key_ids)
      Fail(sqlstate::kMustCopy, "Its key has changed");
    if (defaults.empty()) return std::move(mapping_);
    std::vector<Field>& with_defaults =
        table_.settings().has_initial_defaults ? fields() : mapping_.rewrite_as.emplace(fields());
    for (const auto& [position, value] : defaults) with_defaults[position].initial_default = value;
    return std::move(mapping_);
  }

  // Type 1 replaces every row, so it keeps only the fields that stay as they are. Type 2 keeps its
  // history, and sets aside a field whose values do not fit the column's new type.
  Mapping ForCopy(const std::set<ColumnId>& as_text) {
    const bool keeps_rows = shape_.keeps_history && has_history();
    std::vector<Field> set_aside;
    for (const connector::Column& column : shape_.columns) {
      const Field* old =
          keeps_rows && is_same_source_ ? FieldBySourceId(column) : FieldByName(column);
      const table::Type type = TypeFor(column, old, as_text.contains(column.id));
      const bool is_kept = old != nullptr && CanBecome(*old, type) &&
                           (keeps_rows || !table::Widens(old->type, type) ||
                            std::ranges::count(table_.spec()->fields, old->id,
                                               &table::PartitionField::source_id) > 0);
      if (old != nullptr && !is_kept && keeps_rows) {
        set_aside.push_back(*old);
        set_aside.back().name =
            Format("{}_before_{}", old->name, table_.committer().next_version_number());
      }
      Add(column, is_kept ? old : nullptr, type);
    }
    std::ranges::move(set_aside, std::back_inserter(fields()));
    if (keeps_rows) KeepOtherFields();
    Finish();
    std::vector<int> key_ids;
    for (const Field& field : mapping_.KeyFields()) key_ids.push_back(field.id);
    if (keeps_rows && key_ids != stored_.key_ids) {
      Fail(sqlstate::kBadState,
           "The key of {} has changed, so the history in {} cannot go on. Rename or drop that "
           "table to start a new history.",
           mapping_.source_name, table_.name());
    }
    return std::move(mapping_);
  }

 private:
  std::vector<Field>& fields() { return mapping_.schema.fields; }
  bool has_history() const { return !stored_.history_ids.empty(); }

  const Field* FieldBySourceId(const connector::Column& column) const {
    const auto id = state_.field_ids.find(column.id);
    return id != state_.field_ids.end() ? table::FindById(table_.schema().fields, id->second)
                                        : nullptr;
  }
  const Field* FieldByName(const connector::Column& column) const {
    const auto found = std::ranges::find(table_.schema().fields, column.name, &Field::name);
    return found != table_.schema().fields.end() ? &*found : nullptr;
  }

  // Returns `type` as the table's format stores it.
  table::Type Stored(const table::Type& type) const {
    std::array field = {
        Field{.name = "value",
              .type = table_.settings().has_variants ? type : WithText(type, TypeId::kVariant)}};
    table_.committer().AssignFieldIds(field);
    table::EditEachField(field, [](Field& part) { part = {.name = part.name, .type = part.type}; });
    return field[0].type;
  }

  // An unbounded number that has become text stays text.
  table::Type TypeFor(const connector::Column& column, const Field* old, bool is_text) const {
    if (!column.is_unbounded) return Stored(column.type);
    table::Type text = Stored(WithText(column.type, TypeId::kDecimal));
    return is_text || (old != nullptr && CanBecome(*old, text)) ? text : Stored(column.type);
  }

  // A float that is read as a double differs from the double that its text gives.
  static bool CanBecome(const Field& old, const table::Type& type) {
    return duck::TypeName(old.type) == duck::TypeName(type) ||
           (table::Widens(old.type, type) && !type.is_float());
  }

  table::Literal DefaultOf(const connector::Column& column, const table::Type& type) const {
    // Metadata holds a default as JSON, which has no NaN. A history must show when the value came.
    const std::optional<table::Literal> value =
        connector::ParseValue(column.older_rows.value(), type);
    const double* real = value ? std::get_if<double>(&*value) : nullptr;
    if (!value || shape_.keeps_history || (real != nullptr && !std::isfinite(*real)))
      Fail(sqlstate::kMustCopy, "The new column {} has a default", column.name);
    return *value;
  }

  void Add(const connector::Column& column, const Field* old, const table::Type& type) {
    const bool is_new = old == nullptr || !is_same_source_ || !state_.field_ids.contains(column.id);
    mapping_.columns.push_back({.source = column, .position = fields().size(), .is_new = is_new});
    Field& field = fields().emplace_back(old != nullptr ? *old : Field());
    if (old == nullptr || !type.is_nested()) field.type = type;
    field.name = column.name;
    field.required = false;
  }

  // Keeps the fields that users have added, and those that type 2 has set aside.
  void KeepOtherFields() {
    std::set<int> ours(stored_.history_ids.begin(), stored_.history_ids.end());
    if (stored_.versions_id) ours.insert(*stored_.versions_id);
    for (const auto& [column, field] : state_.field_ids) ours.insert(field);
    for (const Field& field : table_.schema().fields) {
      if (!ours.contains(field.id) && table::FindById(fields(), field.id) == nullptr)
        fields().push_back(field);
    }
  }

  void AddHistoryFields() {
    if (!has_history()) {
      fields().push_back(duck::ToField("__START_AT", SequenceType()));
      fields().push_back(duck::ToField("__END_AT", SequenceType()));
      fields().push_back({.name = engine::kVersionsColumn,
                          .type = {TypeId::kBinary},
                          .comment = "Kept by AUTO CDC"});
      return;
    }
    for (const int id :
         {stored_.history_ids[0], stored_.history_ids[1], stored_.versions_id.value_or(0)}) {
      const Field* field = table::FindById(table_.schema().fields, id);
      if (field == nullptr)
        Fail(sqlstate::kBadState, "Table {} has lost a column that its history needs",
             table_.name());
      fields().push_back(*field);
    }
  }

  size_t IndexOf(ColumnId source_id) const {
    return std::ranges::find(shape_.columns, source_id, &connector::Column::id) -
           shape_.columns.begin();
  }

  void Finish() {
    // Tarn would take a column of this name and type for AUTO CDC's own, and hide it.
    for (const Field& field : fields()) {
      if (field.name == engine::kVersionsColumn && field.type.id == TypeId::kBinary)
        Fail(sqlstate::kBadName,
             "The column name {0} is kept for AUTO CDC. Use COLUMNS * EXCEPT ({0}).", field.name);
    }
    if (shape_.keeps_history) AddHistoryFields();
    table_.committer().AssignFieldIds(fields());
    for (const ColumnId id : shape_.key) mapping_.key.push_back(IndexOf(id));
    std::vector<size_t> primary_key;
    for (const ColumnId id : shape_.primary_key) primary_key.push_back(IndexOf(id));
    if (!shape_.keeps_history) table::SetPrimaryKey(mapping_.schema, primary_key);
    table::CheckSchema(mapping_.schema);
    table::CheckLayoutFits(table_, mapping_.schema);
  }

  const table::Table& table_;
  const cdc::State& stored_;
  const TableState state_;
  const bool is_same_source_;
  const Shape& shape_;
  Mapping mapping_;
};

}  // namespace

LogicalType SequenceType() {
  return LogicalType::STRUCT({{"epoch", LogicalType::INTEGER},
                              {"position", LogicalType::BIGINT},
                              {"ordinal", LogicalType::BIGINT},
                              {"commit_time", LogicalType::TIMESTAMP_TZ}});
}

Mapping Mapping::AsStored(const table::Table& table, const cdc::State& stored,
                          const connector::SourceTable& source) {
  const TableState state = TableState::From(stored).value();
  Mapping mapping{.source_name = source.FullName(),
                  .schema = table.schema(),
                  .keeps_history = !stored.history_ids.empty()};
  for (const connector::Column& column : source.columns) {
    if (!state.field_ids.contains(column.id)) continue;
    const std::vector<size_t> path =
        table::PathTo(mapping.schema.fields, state.field_ids.at(column.id));
    if (path.size() != 1) Fail(sqlstate::kMustCopy, "The table lacks the column {}", column.name);
    mapping.columns.push_back({.source = column, .position = path[0]});
  }
  const std::vector<ColumnId> ids = mapping.SourceIds();
  for (const ColumnId id : state.key)
    mapping.key.push_back(std::ranges::find(ids, id) - ids.begin());
  if (ids.empty() || std::ranges::count(mapping.key, ids.size()) > 0)
    Fail(sqlstate::kMustCopy, "The source has dropped columns that identify the rows");
  return mapping;
}

Mapping Mapping::InPlace(const table::Table& table, const cdc::State& stored,
                         const connector::SourceTable& source, const Shape& shape) {
  return MappingBuilder(table, stored, source, shape).InPlace();
}

Mapping Mapping::ForCopy(const table::Table& table, const cdc::State& stored,
                         const connector::SourceTable& source, const Shape& shape,
                         const std::set<ColumnId>& as_text) {
  return MappingBuilder(table, stored, source, shape).ForCopy(as_text);
}

std::vector<Field> Mapping::Fields() const {
  std::vector<Field> fields;
  for (size_t i = 0; i < columns.size(); ++i) fields.push_back(FieldOf(i));
  return fields;
}

std::vector<Field> Mapping::KeyFields() const {
  std::vector<Field> fields;
  for (const size_t i : key) fields.push_back(FieldOf(i));
  return fields;
}

std::vector<size_t> Mapping::Identity() const { return key.empty() ? All() : key; }

std::vector<size_t> Mapping::All() const {
  std::vector<size_t> all(columns.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::vector<ColumnId> Mapping::SourceIds() const {
  std::vector<ColumnId> ids;
  for (const Column& column : columns) ids.push_back(column.source.id);
  return ids;
}

std::vector<ColumnId> Mapping::KeyIds() const {
  std::vector<ColumnId> ids;
  for (const size_t i : key) ids.push_back(columns[i].source.id);
  return ids;
}

}  // namespace tarn::replica
