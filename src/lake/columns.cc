#include "lake/columns.h"

namespace tarn::lake {

std::vector<table::Field> Columns::All() const {
  std::vector<table::Field> all = visible;
  if (versions) all.push_back(*versions);
  return all;
}

Columns SplitColumns(const table::Table& table, const table::Schema& schema) {
  Columns columns;
  const bool kept_by_flow = table.state().has_value();
  for (const table::Field& field : schema.fields) {
    if (kept_by_flow && field.name == kVersionsColumn && field.type.id == table::TypeId::kBinary) {
      columns.versions = field;
    } else {
      columns.visible.push_back(field);
    }
  }
  return columns;
}

}  // namespace tarn::lake
