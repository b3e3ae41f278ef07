#include "engine/scan/column_matching.h"

#include "base/error.h"
#include "base/text.h"

namespace tarn::engine {
namespace {

using Definition = dd::MultiFileColumnDefinition;
using table::ColumnMatching;
using table::Field;

std::string PartName(const Definition& parent, const Definition& part, size_t position) {
  if (parent.type.id() == LogicalTypeId::LIST) return "element";
  if (parent.type.id() == LogicalTypeId::MAP) return position == 0 ? "key" : "value";
  return part.name.GetIdentifierName();
}

// A column keeps the field id that the file gives it. A column without one gets the id that
// `mappings` has for its name.
void ByFieldId(Definition& column, const std::string& name,
               const std::vector<table::NameMapping>& mappings) {
  const auto mapping = std::ranges::find_if(
      mappings, [&](const auto& entry) { return std::ranges::count(entry.names, name) > 0; });
  const table::NameMapping none;
  const table::NameMapping& found = mapping == mappings.end() ? none : *mapping;
  if (column.identifier.IsNull()) column.identifier = Value::INTEGER(found.field_id.value_or(-1));
  dd::vector<Definition>& parts = ChildColumns(column);
  for (size_t i = 0; i < parts.size(); ++i)
    ByFieldId(parts[i], PartName(column, parts[i], i), found.children);
}

// Matches columns by stored name or, with `by_id`, by stored id. An exact name wins over a name
// that differs in case.
void AsStored(dd::vector<Definition>& columns, const Definition* parent,
              std::span<const Field> fields, bool by_id) {
  std::vector<std::string> names;
  for (size_t i = 0; i < columns.size(); ++i) {
    names.push_back(parent != nullptr ? PartName(*parent, columns[i], i)
                                      : columns[i].name.GetIdentifierName());
  }
  std::vector<const Field*> matches(columns.size());
  for (const Field& field : fields) {
    const std::optional<size_t> position = by_id && field.stored_id > 0
                                               ? FindColumn(columns, field.stored_id)
                                               : FindName(names, field.StoredName());
    if (position) matches[*position] = &field;
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    columns[i].identifier = Value::INTEGER(matches[i] != nullptr ? matches[i]->id : -1);
    AsStored(ChildColumns(columns[i]), &columns[i],
             matches[i] != nullptr ? matches[i]->type.children : std::span<const Field>(), by_id);
  }
}

}  // namespace

dd::vector<Definition>& ChildColumns(Definition& column) {
  const bool is_wrapped = column.type.id() == LogicalTypeId::MAP && column.children.size() == 1 &&
                          column.children[0].children.size() == 2;
  return is_wrapped ? column.children[0].children : column.children;
}

std::optional<idx_t> FindColumn(const dd::vector<Definition>& columns, int id) {
  for (idx_t i = 0; i < columns.size(); ++i) {
    if (!columns[i].identifier.IsNull() && columns[i].GetIdentifierFieldId() == id) return i;
  }
  return std::nullopt;
}

void IdentifyColumns(const ScanSpec& spec, const table::DataFile& file,
                     dd::vector<Definition>& columns) {
  // A file without a partition spec is a flow's state file, which always has Tarn's field ids.
  const auto key = file.spec ? spec.matching.key : ColumnMatching::kFieldId;
  const bool needs_ids = key == ColumnMatching::kStoredId ||
                         (key == ColumnMatching::kFieldId && spec.matching.name_mapping.empty());
  if (needs_ids && std::ranges::all_of(columns, [](const Definition& column) {
        return column.identifier.IsNull();
      })) {
    FailOnFile(sqlstate::kCorrupt, file.path, "'{}' has no field ids, and {} has no name mapping",
               file.path, spec.name);
  }
  if (key == ColumnMatching::kFieldId) {
    for (Definition& column : columns)
      ByFieldId(column, column.name.GetIdentifierName(), spec.matching.name_mapping);
    return;
  }
  std::vector<Field> fields = spec.columns;
  fields.insert(fields.end(), spec.hidden.begin(), spec.hidden.end());
  if (spec.lineage) fields.insert(fields.end(), {spec.lineage->row_id, spec.lineage->last_updated});
  if (spec.matching.ignores_partition_columns) {
    std::erase_if(fields, [&](const Field& field) {
      return std::ranges::count(file.spec->fields, field.id, &table::PartitionField::source_id) > 0;
    });
  }
  AsStored(columns, nullptr, fields, key == ColumnMatching::kStoredId);
}

}  // namespace tarn::engine
