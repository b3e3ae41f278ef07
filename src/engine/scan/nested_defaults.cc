#include "engine/scan/nested_defaults.h"

#include "engine/duck/query/apply.h"
#include "engine/duck/types/types.h"
#include "engine/scan/column_matching.h"

namespace tarn::engine {
namespace {

using Definition = dd::MultiFileColumnDefinition;
using dd::ListVector;

// Where a field's values come from.
struct Source {
  // The field's position among the file's fields. If the file lacks the field, every value is
  // `fill`.
  std::optional<idx_t> position;
  Value fill = Value();
  std::vector<Source> parts;
  bool is_at_risk = false;  // Whether the bug can affect this field or a field within it.
};

Source SourceOf(const table::Field& field, dd::vector<Definition>& stored) {
  Source source{.position = FindColumn(stored, field.id)};
  if (!source.position) {
    const Value fill = duck::DefaultValue(field, &table::Field::initial_default);
    return {.fill = fill, .is_at_risk = !fill.IsNull()};
  }
  for (const table::Field& part : field.type.children)
    source.parts.push_back(SourceOf(part, ChildColumns(stored[*source.position])));
  const auto is_stored = [](const Source& part) { return part.position.has_value(); };
  source.is_at_risk = std::ranges::any_of(source.parts, &Source::is_at_risk) ||
                      (field.type.is_nested() && std::ranges::none_of(source.parts, is_stored));
  return source;
}

void Repeat(const Value& value, Vector& to, idx_t count) {
  dd::VectorOperations::Copy(Vector(value, dd::count_t(count)), to, count, 0, 0);
}

void Fill(const Source& source, const Vector& from, Vector& to, idx_t count);

void FillPart(const Source& part, const Vector& from, Vector& to, idx_t count) {
  part.position ? Fill(part, dd::StructVector::GetEntries(from)[*part.position], to, count)
                : Repeat(part.fill, to, count);
}

// Copies `from` to `to`, adding the missing fields. `from` must be flat at every level.
void Fill(const Source& source, const Vector& from, Vector& to, idx_t count) {
  if (count == 0) return;
  if (from.GetType().id() == LogicalTypeId::SQLNULL || source.parts.empty()) {
    // The types differ only for a field that the query does not read, which DuckDB does not cast.
    return from.GetType() == to.GetType() ? dd::VectorOperations::Copy(from, to, count, 0, 0)
                                          : Repeat(Value(to.GetType()), to, count);
  }
  if (to.GetType().InternalType() == dd::PhysicalType::LIST) {
    const idx_t size = ListVector::GetListSize(from);
    std::copy_n(FlatVector::GetData<dd::list_entry_t>(from), count,
                FlatVector::GetDataMutable<dd::list_entry_t>(to));
    ListVector::Reserve(to, size);
    // A map is stored as a list of structs, whose fields are the map's key and value.
    const Source& element = to.GetType().id() == LogicalTypeId::MAP ? source : source.parts[0];
    Vector& elements = ListVector::GetChildMutable(to);
    element.position ? Fill(element, ListVector::GetChild(from), elements, size)
                     : Repeat(element.fill, elements, size);
    ListVector::SetListSize(to, size);
  } else {
    for (size_t i = 0; i < source.parts.size(); ++i)
      FillPart(source.parts[i], from, dd::StructVector::GetEntries(to)[i], count);
  }
  for (idx_t row = 0; row < count; ++row) {
    if (FlatVector::IsNull(from, row)) FlatVector::SetNull(to, row, true);
  }
}

// DuckDB maps a column by a call whose first argument is the file's column, cast as needed.
void Replace(BoundExpr& expr, const Source& source) {
  if (expr->GetExpressionClass() != dd::ExpressionClass::BOUND_FUNCTION) return;
  auto& call = expr->Cast<dd::BoundFunctionExpression>();
  if (call.Function().GetName() != "remap_struct") return;
  dd::vector<BoundExpr> inputs;
  inputs.push_back(std::move(call.GetChildrenMutable()[0]));
  expr = duck::Apply("fill_defaults", std::move(inputs), expr->GetReturnType(),
                     [source](DataChunk& input, Vector& result) {
                       const idx_t count = input.size();
                       Vector from(input.data[0].GetType(), count);
                       dd::VectorOperations::Copy(input.data[0], from, count, 0, 0);
                       Vector to(result.GetType(), count);
                       Fill(source, from, to, count);
                       FlatVector::SetSize(to, dd::count_t(count));
                       result.Reference(to);
                     });
}

}  // namespace

void FillNestedDefaults(dd::MultiFileReaderData& file, const std::vector<table::Field>& columns,
                        const dd::vector<dd::ColumnIndex>& column_ids) {
  dd::BaseFileReader& reader = *file.reader;
  for (size_t i = 0; i < column_ids.size(); ++i) {
    const idx_t column = column_ids[i].GetPrimaryIndex();
    if (column >= columns.size() || !columns[column].type.is_nested()) continue;
    const Source source = SourceOf(columns[column], reader.columns);
    if (!source.position || !source.is_at_risk) continue;
    BoundExpr* expr = &file.expressions[i];
    // For a filter, the column is mapped as it is read.
    if ((*expr)->GetExpressionClass() == dd::ExpressionClass::BOUND_REF) {
      const auto entry = reader.expression_map.find(
          dd::ProjectionIndex((*expr)->Cast<dd::BoundReferenceExpression>().Index()));
      if (entry != reader.expression_map.end()) expr = &entry->second.expression;
    }
    Replace(*expr, source);
  }
}

}  // namespace tarn::engine
