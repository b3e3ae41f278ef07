#include "replica/rows/row_builder.h"

#include "base/text.h"
#include "connector/json_patch.h"
#include "connector/text_values.h"
#include "encoding/variant/text.h"
#include "engine/duck/types/types.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::replica {

using connector::Cell;
using table::TypeId;

namespace {

template <typename T, typename From>
void Put(Vector& vector, idx_t row, From value) {
  FlatVector::GetDataMutableUnsafe<T>(vector)[row] = static_cast<T>(value);
}

void WriteNumber(Vector& vector, idx_t row, TypeId type, int64_t number) {
  switch (type) {
    case TypeId::kInt:
    case TypeId::kDate:
      return Put<int32_t>(vector, row, number);
    case TypeId::kFloat:
      return Put<float>(vector, row, std::bit_cast<double>(number));
    case TypeId::kDouble:
      return Put<double>(vector, row, std::bit_cast<double>(number));
    case TypeId::kDecimal:
      return duck::StoreInteger(vector, row, number);
    default:
      return Put<int64_t>(vector, row, number);
  }
}

}  // namespace

ValueWriter::ValueWriter(ClientContext& context, const Mapping& mapping)
    : mapping_(mapping), depth_(duck::DepthLimit(context)) {}

bool ValueWriter::WriteJson(Vector& vector, idx_t row, std::string_view text) try {
  builder_.Start();
  parser_.Parse(text, depth_, builder_);
  const std::string_view metadata = builder_.Finish();
  FlatVector::GetDataMutableUnsafe<string_t>(vector)[row] =
      duck::AddVariant(vector, metadata, builder_.bytes());
  return connector::HasExactNumbers(text);
} catch (const Error&) {
  return false;
}

bool ValueWriter::WriteItem(Vector& vector, idx_t row, const table::Type& type,
                            const std::optional<std::string>& item) {
  if (item) return WriteText(vector, row, type, *item);
  FlatVector::SetNull(vector, row, true);
  return true;
}

bool ValueWriter::WriteText(Vector& vector, idx_t row, const table::Type& type,
                            std::string_view text) {
  if (type.id == TypeId::kString) {
    FlatVector::GetDataMutableUnsafe<string_t>(vector)[row] =
        dd::StringVector::AddStringOrBlob(vector, text.data(), text.size());
    return IsUtf8(text);
  }
  if (type.id == TypeId::kVariant) return WriteJson(vector, row, text);
  if (type.id == TypeId::kList) {
    const table::Type& element = type.children[0].type;
    const auto items = connector::SplitArray(text, element.id == TypeId::kList);
    if (!items) return false;
    idx_t next = dd::ListVector::GetListSize(vector);
    FlatVector::GetDataMutable<dd::list_entry_t>(vector)[row] = {next, items->size()};
    dd::ListVector::Reserve(vector, next + items->size());
    dd::ListVector::SetListSize(vector, next + items->size());
    return std::ranges::all_of(*items, [&](const auto& item) {
      return WriteItem(dd::ListVector::GetChildMutable(vector), next++, element, item);
    });
  }
  if (type.id == TypeId::kStruct) {
    const auto items = connector::SplitStruct(text, type);
    for (size_t i = 0; items && i < items->size(); ++i) {
      if (!WriteItem(dd::StructVector::GetEntries(vector)[i], row, type.children[i].type,
                     (*items)[i]))
        return false;
    }
    return items.has_value();
  }
  const std::optional<table::Literal> value = connector::ParseValue(text, type);
  if (value) duck::Store(vector, row, *value);
  return value.has_value();
}

void ValueWriter::Write(Vector& vector, idx_t row, const table::Type& type, size_t column,
                        const Cell& cell) {
  if (cell.kind == Cell::kNumber) return WriteNumber(vector, row, type.id, cell.number);
  if (cell.kind != Cell::kText) return FlatVector::SetNull(vector, row, true);
  const connector::Column& source = mapping_.columns[column].source;
  if (source.labels && !std::ranges::binary_search(*source.labels, cell.text))
    Fail(sqlstate::kMustCopy, "The column {} has a label that the catalog lacks", source.name);
  // Infinity is stored as an ordinary instant, which another key could have too.
  const bool is_ambiguous = type.id != TypeId::kString && cell.text.ends_with("infinity") &&
                            std::ranges::count(mapping_.key, column) > 0 &&
                            type.id != TypeId::kBinary;
  if (!is_ambiguous && WriteText(vector, row, type, cell.text)) return;
  if (type.id >= TypeId::kDate && type.id <= TypeId::kTimestampTz &&
      connector::IsZeroDate(cell.text) && std::ranges::count(mapping_.key, column) == 0) {
    ++*mapping_.zero_dates;
    return FlatVector::SetNull(vector, row, true);
  }
  throw Misfit(
      Format("The column {0} of {1} has the value '{2}', which the type {3} cannot hold. Give the "
             "replica the clause: TABLE {1} (TYPES ({0} {4}))",
             duck::SqlName(source.name), mapping_.source_name, Excerpt(cell.text),
             duck::TypeName(mapping_.FieldOf(column).type),
             IsUtf8(cell.text) ? "STRING" : "BINARY"),
      source.id);
}

Value ValueWriter::Patch(const Value& value, size_t column, std::string_view patch) {
  const table::Type& type = mapping_.FieldOf(column).type;
  if (value.IsNull() || (type.id != TypeId::kVariant && type.id != TypeId::kString))
    Fail(sqlstate::kMustCopy, "The log edits a JSON value that the table lacks");
  const std::string& stored = dd::StringValue::Get(value);
  std::string json;
  if (type.id == TypeId::kVariant)
    variant::AppendJson(duck::ViewVariant(string_t(stored.data(), stored.size())), depth_, json);
  json = connector::ApplyJsonPatch(type.id == TypeId::kVariant ? json : stored, patch);
  Vector patched = duck::NewVector(value.type(), 1);
  Write(patched, 0, type, column, {.kind = Cell::kText, .text = json});
  return patched.GetValue(0);
}

RowBuilder::RowBuilder(ClientContext& context, const Mapping& mapping, std::vector<size_t> columns,
                       Consumer consume, std::vector<table::Field> fields)
    : columns_(std::move(columns)),
      consume_(std::move(consume)),
      fields_(std::move(fields)),
      values_(context, mapping) {
  while (fields_.size() < columns_.size())
    fields_.push_back(mapping.FieldOf(columns_[fields_.size()]));
  chunk_.Initialize(context, duck::ToDuck(fields_));
}

RowBuilder::RowBuilder(ClientContext& context, const Mapping& mapping, Consumer consume)
    : RowBuilder(context, mapping, mapping.All(), std::move(consume)) {}

void RowBuilder::Add(std::span<const Cell> cells) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Cell& cell = cells[columns_[i]];
    values_.Write(chunk_.data[i], rows_, fields_[i].type, columns_[i], cell);
    bytes_ += cell.text.size();
  }
  if (IsChunkFull(++rows_, bytes_)) Flush();
}

void RowBuilder::Flush() {
  if (rows_ == 0) return;
  chunk_.SetChildCardinality(std::exchange(rows_, 0));
  bytes_ = 0;
  consume_(chunk_);
  chunk_.Reset();
}

}  // namespace tarn::replica
