#include "engine/duck/io/avro_reader.h"

#include <numeric>

#include "base/error.h"
#include "base/legacy_calendar.h"
#include "engine/duck/io/avro_vectors.h"

namespace tarn::duck {

AvroReader::AvroReader(ClientContext& context, const dd::OpenFileInfo& info,
                       std::unique_ptr<storage::ReadableFile> input, int64_t row_count)
    : dd::BaseFileReader(info),
      input_(std::move(input)),
      container_(input_->size(),
                 [this](uint64_t offset, uint64_t count) { return input_->Read(offset, count); }),
      row_count_(row_count) {
  if (container_.schema().kind != avro::AvroKind::kRecord) {
    Fail(sqlstate::kCorrupt, "its values are not records");
  }
  for (const avro::Child& field : container_.schema().children) {
    columns.push_back(DefineAvroColumn(field));
  }
  const LegacyCalendar calendar = LegacyCalendar::Of(container_.metadata());
  if (!calendar.has_datetimes) return;
  // Spark does not annotate instants as Iceberg does, so Spark's instants are read as TIMESTAMP.
  const auto is_legacy = [](const LogicalType& type) {
    return type.id() == LogicalTypeId::DATE || type.id() == LogicalTypeId::TIMESTAMP ||
           type.id() == LogicalTypeId::TIMESTAMP_TZ;
  };
  for (const dd::MultiFileColumnDefinition& column : columns)
    rebasers_.emplace_back(context, calendar.zone, column, is_legacy);
}

idx_t AvroReader::Decode(DataChunk& chunk) {
  std::vector<Vector*> targets(columns.size());
  for (size_t i = 0; i < column_indexes.size(); ++i) {
    targets[column_indexes[i].GetPrimaryIndex()] = &chunk.data[i];
  }
  idx_t count = 0;
  for (; count < STANDARD_VECTOR_SIZE; ++count) {
    std::optional<avro::AvroDatum> record = container_.Next();
    if (!record) break;
    size_t column = 0;
    record->AllFields([&](int, avro::AvroDatum& field) {
      Vector* target = targets[column++];
      target != nullptr ? StoreAvro(field, *target, count) : field.Skip();
    });
  }
  for (size_t column = container_.schema().children.size(); column < columns.size(); ++column) {
    auto* positions = FlatVector::GetDataMutable<int64_t>(*targets[column]);
    std::iota(positions, positions + count, position_);
  }
  chunk.SetChildCardinality(count);
  for (size_t column = 0; column < rebasers_.size(); ++column) {
    if (targets[column] != nullptr && rebasers_[column].is_needed())
      targets[column]->Reference(rebasers_[column].Rebase(*targets[column]));
  }
  for (size_t i = 0; i < column_indexes.size(); ++i) {
    const Vector* filled = targets[column_indexes[i].GetPrimaryIndex()];
    if (filled != &chunk.data[i]) chunk.data[i].Reference(*filled);
  }
  return count;
}

dd::AsyncResult AvroReader::Scan(ClientContext& context, dd::GlobalTableFunctionState&,
                                 dd::LocalTableFunctionState&, DataChunk& chunk) {
  const idx_t count = Decode(chunk);
  if (count == 0) {
    if (position_ == row_count_) return dd::SourceResultType::FINISHED;
    Fail(sqlstate::kCorrupt, "it has {} rows, but should have {}", position_, row_count_);
  }
  if (deletion_filter) {
    SelectionVector kept;
    const idx_t live = deletion_filter->Filter(position_, count, kept);
    if (live < count) chunk.Slice(kept, live);
  }
  position_ += static_cast<int64_t>(count);
  for (const BoundExpr& condition : conditions_) {
    if (chunk.size() == 0) break;
    SelectionVector kept(STANDARD_VECTOR_SIZE);
    const idx_t met = dd::ExpressionExecutor(context, *condition).SelectExpression(chunk, kept);
    if (met < chunk.size()) chunk.Slice(kept, met);
  }
  return dd::SourceResultType::HAVE_MORE_OUTPUT;
}

}  // namespace tarn::duck
