#include "engine/files/records/columns.h"

#include "base/text.h"
#include "engine/duck/types/list_filler.h"

namespace tarn::files {
namespace {

void WriteBytes(const connector::Record::Bytes& bytes, Vector& vector, idx_t row) {
  if (!bytes) return FlatVector::SetNull(vector, row, true);
  FlatVector::GetDataMutable<string_t>(vector)[row] =
      dd::StringVector::AddStringOrBlob(vector, bytes->data(), bytes->size());
}

void WriteOffset(const StoredRecord& record, Vector& vector, idx_t row) {
  FlatVector::GetDataMutable<int64_t>(vector)[row] = record.offset;
}

// A producer may give a record any number for its time, or none.
void WriteTimestamp(const StoredRecord& record, Vector& vector, idx_t row) {
  if (record.timestamp_ms < 0 || record.timestamp_ms >= INT64_MAX / 1'000)
    return FlatVector::SetNull(vector, row, true);
  FlatVector::GetDataMutableUnsafe<int64_t>(vector)[row] = record.timestamp_ms * 1'000;
}

void WriteKey(const StoredRecord& record, Vector& vector, idx_t row) {
  WriteBytes(record.key, vector, row);
}

void WriteIsTombstone(const StoredRecord& record, Vector& vector, idx_t row) {
  FlatVector::GetDataMutable<bool>(vector)[row] = !record.value;
}

// A name may be repeated, so the headers are not a map.
void WriteHeaders(const StoredRecord& record, Vector& vector, idx_t row) {
  duck::ListFiller list(vector, row);
  record.ForEachHeader([&](std::string_view name, const connector::Record::Bytes& value) {
    const idx_t added = list.Add();
    auto& fields = dd::StructVector::GetEntries(list.elements());
    WriteBytes(AsText(name), fields[0], added);
    WriteBytes(value, fields[1], added);
  });
}

}  // namespace

std::vector<RecordColumn> RecordColumns() {
  const LogicalType header =
      LogicalType::STRUCT({{"key", LogicalType::VARCHAR}, {"value", LogicalType::BLOB}});
  return {{"_offset", LogicalType::BIGINT, WriteOffset},
          {"_timestamp", LogicalType::TIMESTAMP_TZ, WriteTimestamp},
          {"_key", LogicalType::BLOB, WriteKey},
          {"_headers", LogicalType::LIST(header), WriteHeaders},
          {"_is_tombstone", LogicalType::BOOLEAN, WriteIsTombstone}};
}

std::vector<FileColumn> TopicColumns() {
  return {{"_topic", LogicalType::VARCHAR,
           [](const File& file) { return Value(file.records->topic()); }},
          {"_partition", LogicalType::INTEGER,
           [](const File& file) { return Value::INTEGER(file.records->partition()); }}};
}

}  // namespace tarn::files
