#include "engine/duck/types/wide_rows.h"

namespace tarn::duck {
namespace {

// About how many bytes a vector's values take. A nested vector may count values of other rows too.
size_t ValueBytes(const Vector& vector) {
  size_t bytes = 0;
  if (vector.GetType().InternalType() == dd::PhysicalType::VARCHAR) {
    for (const auto& text : vector.Values<string_t>())
      bytes += text.IsValid() ? text.GetValue().GetSize() : 0;
  } else if (vector.GetType().InternalType() == dd::PhysicalType::STRUCT) {
    vector.Flatten();
    for (const Vector& field : dd::StructVector::GetEntries(vector)) bytes += ValueBytes(field);
  } else if (vector.GetType().InternalType() == dd::PhysicalType::LIST) {
    const Vector& elements = dd::ListVector::GetChild(vector);
    size_t count = 0;
    for (const auto& list : vector.Values<dd::list_entry_t>())
      count += list.IsValid() ? list.GetValue().length : 0;
    bytes =
        count * (sizeof(string_t) + ValueBytes(elements) / std::max<size_t>(elements.size(), 1));
  }
  return bytes;
}

}  // namespace

void AppendInSmallChunks(ClientContext& context, DataChunk& rows,
                         dd::ColumnDataCollection& collection, dd::ColumnDataAppendState* state) {
  constexpr size_t kChunkBytes = size_t{4} << 20;
  size_t bytes = 0;
  for (const Vector& column : rows.data) bytes += ValueBytes(column);
  if (bytes * STANDARD_VECTOR_SIZE <= kChunkBytes * rows.size())
    return state != nullptr ? collection.Append(*state, rows) : collection.Append(rows);

  const idx_t part_rows = std::max<idx_t>(rows.size() * kChunkBytes / bytes, 1);
  for (idx_t first = 0; first < rows.size(); first += part_rows) {
    const idx_t count = std::min(part_rows, rows.size() - first);
    DataChunk part;
    part.InitializeEmpty(rows.GetTypes());
    part.Slice(rows, SelectionVector(first, count), count);
    // Another collection's rows start a chunk of their own.
    dd::ColumnDataCollection own(context, collection.Types());
    own.Append(part);
    collection.Combine(own);
  }
  if (state != nullptr) collection.InitializeAppend(*state);
}

}  // namespace tarn::duck
