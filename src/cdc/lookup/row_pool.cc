#include "cdc/lookup/row_pool.h"

#include "engine/duck/io/parquet_writer.h"
#include "engine/duck/types/exact_values.h"
#include "engine/duck/types/types.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::cdc {
namespace {

bool IsStruct(const Vector& vector) { return vector.GetType().id() == LogicalTypeId::STRUCT; }

}  // namespace

RowPool::RowPool(ClientContext& context, const Target& target, idx_t capacity, idx_t bytes) {
  rows_per_chunk_ = std::clamp<idx_t>(
      duck::RowGroupBytes(context) / 2 / (bytes / (capacity + 1) + 1), 1, STANDARD_VECTOR_SIZE);
  for (size_t i = 0; i < target.fields.size(); ++i) field_at_[target.fields[i].path] = i;
  rows_.Initialize(dd::BufferAllocator::Get(context), duck::ToDuck(target.columns),
                   capacity + kFirstAddedRow);
  for (size_t i = 0; i < target.columns.size(); ++i) {
    const Value initial = duck::DefaultValue(target.columns[i], &table::Field::initial_default);
    rows_.data[i].Append(target.has_defaults ? initial : Value(rows_.data[i].GetType()));
    rows_.data[i].Append(initial);
  }
}

uint32_t RowPool::Add(const DataChunk& rows, std::span<dd::sel_t> selected) {
  if (selected.empty()) return size_;
  const SelectionVector selection(selected.data(), selected.size());
  for (size_t i = 0; i < rows_.data.size(); ++i) {
    rows_.data[i].Append(rows.data[i], selection, selected.size());
  }
  return std::exchange(size_, size_ + selected.size());
}

uint32_t RowPool::Add(const DataChunk& rows) {
  for (size_t i = 0; i < rows_.data.size(); ++i) rows_.data[i].Append(rows.data[i], rows.size());
  return std::exchange(size_, size_ + rows.size());
}

Vector RowPool::Gather(std::span<const size_t> path, std::span<dd::sel_t> rows) const {
  return Vector(duck::VectorAt(rows_, path), SelectionVector(rows.data(), rows.size()),
                rows.size());
}

Vector RowPool::Assemble(size_t column, idx_t count,
                         const std::function<std::span<dd::sel_t>(size_t)>& rows_of) const {
  std::vector<size_t> path = {column};
  return AssembleAt(path, count, rows_of);
}

Vector RowPool::AssembleAt(std::vector<size_t>& path, idx_t count,
                           const std::function<std::span<dd::sel_t>(size_t)>& rows_of) const {
  const Vector& source = duck::VectorAt(rows_, path);
  const auto field = field_at_.find(path);
  if (!IsStruct(source)) return Gather(path, rows_of(field->second));

  // A struct is not null if one of its fields has a value, or if the struct's winning row has it.
  std::vector<bool> exists(count);
  if (field != field_at_.end()) {
    const std::span<dd::sel_t> rows = rows_of(field->second);
    for (idx_t i = 0; i < count; ++i) exists[i] = !FlatVector::IsNull(source, rows[i]);
  }
  Vector result(source.GetType(), count);
  FlatVector::SetSize(result, count);
  path.push_back(0);
  for (Vector& entry : dd::StructVector::GetEntries(result)) {
    const Vector child = AssembleAt(path, count, rows_of);
    child.Flatten();
    for (idx_t i = 0; i < count; ++i) exists[i] = exists[i] || !FlatVector::IsNull(child, i);
    entry.Reference(child);
    ++path.back();
  }
  path.pop_back();
  for (idx_t i = 0; i < count; ++i) {
    if (!exists[i]) FlatVector::ValidityMutable(result).SetInvalid(i);
  }
  return result;
}

bool RowPool::IsNull(std::span<const size_t> path, uint32_t row) const {
  return FlatVector::IsNull(duck::VectorAt(rows_, path), row);
}

bool RowPool::HasInitialDefault(size_t column, uint32_t row) const {
  const Vector& values = rows_.data[column];
  return Value::NotDistinctFrom(values.GetValue(kDefaultRow), values.GetValue(row));
}

std::vector<idx_t> RowPool::Differences(const FieldToReconcile& field, std::span<dd::sel_t> a,
                                        std::span<dd::sel_t> b) const {
  std::vector<idx_t> differences;
  if (field.path.empty()) return differences;
  const Vector& source = duck::VectorAt(rows_, field.path);
  if (IsStruct(source)) {
    for (idx_t i = 0; i < a.size(); ++i) {
      if (FlatVector::IsNull(source, a[i]) != FlatVector::IsNull(source, b[i])) {
        differences.push_back(i);
      }
    }
    return differences;
  }
  SelectionVector differing(STANDARD_VECTOR_SIZE);
  for (idx_t first = 0; first < a.size(); first += STANDARD_VECTOR_SIZE) {
    const idx_t count = std::min<idx_t>(STANDARD_VECTOR_SIZE, a.size() - first);
    const idx_t found = dd::VectorOperations::DistinctFrom(
        duck::ExactValues(Gather(field.path, a.subspan(first, count))),
        duck::ExactValues(Gather(field.path, b.subspan(first, count))), nullptr, count, &differing,
        nullptr);
    for (idx_t i = 0; i < found; ++i) differences.push_back(first + differing.get_index(i));
  }
  return differences;
}

}  // namespace tarn::cdc
