#include "engine/files/scan/typed_part.h"

#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/duck/types/chunks.h"
#include "engine/duck/types/convert.h"
#include "engine/duck/types/types.h"
#include "engine/duck/variant/vectors.h"
#include "engine/files/text/text_values.h"

namespace tarn::files {
namespace {

void WriteAsText(ClientContext& context, RowBatch& batch, size_t column, Vector& source) {
  Vector text = duck::NewVector(LogicalType::VARCHAR, batch.size());
  dd::VectorOperations::Cast(context, source, text, batch.size());
  const TextRules rules;
  for (const auto& value : text.Values<string_t>()) {
    value.IsValid() ? WriteCell(batch, column, value.GetIndex(),
                                {.raw = View(value.GetValue()), .is_quoted = true}, rules)
                    : batch.SetNull(column, value.GetIndex());
  }
}

// Converts each value separately, to find the rows that made a whole vector's conversion fail.
void WriteOneByOne(ClientContext& context, RowBatch& batch, size_t column, const Vector& source) {
  const ScanColumn& wanted = batch.columns()[column];
  for (idx_t row = 0; row < batch.size(); ++row) {
    Vector one(source.GetValue(row), dd::count_t(1));
    try {
      batch.vector(column).SetValue(
          row, duck::Convert(context, one, wanted.field, wanted.zone).GetValue(0));
    } catch (const Error& error) {
      batch.RejectValue(column, row, error);
    }
  }
}

void Write(ClientContext& context, RowBatch& batch, size_t position, Vector& source) {
  const ScanColumn& column = batch.columns()[position];
  const LogicalType& from = source.GetType();
  const table::Type& type = column.field.type;
  const bool has_rules = column.trims || column.blank_as || column.field.required;
  const bool is_parsed =
      from.id() == LogicalTypeId::VARCHAR
          ? type.id < table::TypeId::kVariant && (type.id != table::TypeId::kString || has_rules)
          : column.pattern && from.IsNumeric();
  if (is_parsed) return WriteAsText(context, batch, position, source);
  try {
    return batch.vector(position).Reference(
        duck::Convert(context, source, column.field, column.zone));
  } catch (const Error& error) {
    if (!error.sqlstate().starts_with("22")) throw;
  }
  WriteOneByOne(context, batch, position, source);
}

}  // namespace

bool TypedPart::Read(RowBatch& batch) {
  const auto shared = std::make_shared<std::vector<std::optional<Vector>>>(names_.size());
  std::vector<std::optional<Vector>>& decoded = *shared;
  std::vector<Vector*> wanted(names_.size());
  std::vector<std::optional<size_t>> sources;
  for (const ScanColumn& column : batch.columns()) {
    const auto source = sources.emplace_back(FindName(names_, column.field.name));
    if (source) wanted[*source] = &decoded[*source].emplace(types_[*source], STANDARD_VECTOR_SIZE);
  }
  const idx_t count = Decode(wanted);
  if (count == 0) return false;
  AddRows(batch, count);
  batch.DescribeRowsBy([this, shared](idx_t row) {
    std::vector<std::string> names;
    std::vector<const Vector*> columns;
    for (size_t i = 0; i < names_.size(); ++i) {
      const std::optional<Vector>& column = (*shared)[i];
      if (!column) continue;
      names.push_back(names_[i]);
      columns.push_back(&*column);
    }
    return duck::RowAsJson(names, columns, row);
  });
  for (Vector* values : wanted) {
    if (values != nullptr && values->size() != count) FlatVector::SetSize(*values, count);
  }
  // A stored timestamp without a zone is taken as UTC, because Spark's INT96 instants are decoded
  // as timestamps without a zone.
  ClientContext& utc = duck::EnvironmentOf(context_).InUtc(*context_.db);
  for (size_t i = 0; i < sources.size(); ++i) {
    const std::optional<size_t> source = sources[i];
    if (!source) {
      batch.SetMissing(i);
      continue;
    }
    Write(utc, batch, i, *wanted[*source]);
  }
  return true;
}

void TypedReader::SetColumns(std::vector<table::Field> fields) {
  fields_ = std::move(fields);
  names_ = table::Names(fields_);
  types_ = duck::ToDuck(fields_);
}

bool TypedReader::Describe(InferredType& columns) {
  columns.See({.id = table::TypeId::kStruct, .children = fields_});
  return false;
}

}  // namespace tarn::files
