#include "engine/duck/types/chunks.h"

#include "base/error.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::duck {
namespace {

std::string TextOf(const Value& value) {
  return Printable(Vector(value, dd::count_t(1)), variant::Depth(limits::kMaxVariantDepth))
      .GetValue(0)
      .ToString();
}

}  // namespace

const Vector& VectorAt(const DataChunk& rows, std::span<const size_t> path) {
  const Vector* vector = &rows.data[path.front()];
  for (const size_t child : path.subspan(1)) vector = &dd::StructVector::GetEntries(*vector)[child];
  return *vector;
}

std::vector<const Vector*> ColumnsAt(const DataChunk& rows, std::span<const size_t> positions) {
  std::vector<const Vector*> columns;
  for (const size_t position : positions) columns.push_back(&rows.data[position]);
  return columns;
}

std::vector<const Vector*> FirstColumns(const DataChunk& rows, size_t count) {
  std::vector<const Vector*> columns;
  for (size_t i = 0; i < count; ++i) columns.push_back(&rows.data[i]);
  return columns;
}

Vector EqualityKeys(std::span<const Vector* const> columns) {
  const idx_t count = columns.front()->size();
  DataChunk chunk;
  for (const Vector* column : columns) chunk.data.push_back(Vector::Ref(*column));
  chunk.CheckCardinality(count);
  const dd::OrderModifiers any(dd::OrderType::ASCENDING, dd::OrderByNullType::NULLS_LAST);
  Vector keys(LogicalType::BLOB, count);
  dd::CreateSortKeyHelpers::CreateSortKey(
      chunk, dd::vector<dd::OrderModifiers>(columns.size(), any), keys);
  FlatVector::SetSize(keys, count);
  keys.Flatten();
  return keys;
}

std::string DescribeValues(std::span<const std::string> names,
                           std::span<const Vector* const> columns, idx_t row) {
  constexpr size_t kMaxColumns = 12;
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min(columns.size(), kMaxColumns); ++i) {
    parts.push_back(Format("{} = {}", names[i], Excerpt(TextOf(columns[i]->GetValue(row)))));
  }
  if (columns.size() > kMaxColumns) parts.emplace_back("...");
  return Join(parts, ", ");
}

std::string RowAsJson(std::span<const std::string> names, std::span<const Vector* const> columns,
                      idx_t row) {
  std::vector<std::string> members;
  for (size_t i = 0; i < columns.size(); ++i) {
    const Value value = columns[i]->GetValue(row);
    const LogicalType& type = value.type();
    const bool is_bare =
        type.IsIntegral() || type.id() == LogicalTypeId::BOOLEAN || IsVariant(type);
    members.push_back(Json(names[i]).dump() + ":" +
                      (value.IsNull() ? "null"
                       : is_bare      ? TextOf(value)
                                      : Json(AsText(TextOf(value))).dump()));
  }
  return "{" + Join(members, ",") + "}";
}

}  // namespace tarn::duck
