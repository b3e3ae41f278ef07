#pragma once

// Field ids and values from parquet.thrift.

#include <cstdint>

#include "encoding/parquet/thrift.h"

namespace tarn::parquet {

// The field ids of FileMetaData.
enum FileField : uint8_t {
  kSchema = 2,
  kRows = 3,
  kRowGroups = 4,
  kKeyValues = 5,
  kColumnOrders = 7
};
// The field ids of KeyValue.
enum KeyValueField : uint8_t { kKey = 1, kValue = 2 };

// The field ids of TimestampType.
enum TimestampField : uint8_t { kIsAdjustedToUtc = 1, kTimeUnit = 2 };

// The field ids of TimeUnit.
enum TimeUnitField : uint8_t { kMillis = 1, kMicros = 2 };
// The field ids of SchemaElement.
enum ElementField : uint8_t {
  kPhysicalType = 1,
  kRepetition = 3,
  kName = 4,
  kChildCount = 5,
  kConvertedType = 6,
  kFieldId = 9,
  kLogicalType = 10,
};
// The field ids of Statistics. kSignedMax and kSignedMin are the deprecated `max` and `min`.
enum StatisticsField : uint8_t { kSignedMax = 1, kSignedMin = 2, kMax = 5, kMin = 6 };
// Field ids of RowGroup, and of ColumnChunk and its ColumnMetaData.
constexpr int kGroupColumns = 1;
constexpr int kGroupRows = 3;
constexpr int kChunkMetadata = 3;
constexpr int kChunkPath = 3;
constexpr int kChunkBytes = 7;
constexpr int kChunkStatistics = 12;

// Values of Type, FieldRepetitionType and ConvertedType, and field ids of LogicalType.
constexpr int kInt96 = 3;
constexpr int kByteArray = 6;
constexpr int kFixedByteArray = 7;
constexpr int kRequired = 0;
constexpr int kOptional = 1;
constexpr int kConvertedList = 3;
constexpr int kConvertedDate = 6;
constexpr int kConvertedTimestampMillis = 9;
constexpr int kConvertedTimestampMicros = 10;
constexpr int kLogicalDate = 6;
constexpr int kLogicalTimestamp = 8;
constexpr int kLogicalVariant = 16;

// The integer in the field `id` of a struct, or -1 if the struct has no such field.
inline int64_t NumberOf(const Thrift& element, int id) {
  const Thrift* field = element.Find(id);
  return field != nullptr ? field->number : -1;
}

// Whether a SchemaElement is a primitive column, rather than a group.
inline bool IsLeaf(const Thrift& element) {
  return NumberOf(element, kPhysicalType) >= 0 && NumberOf(element, kChildCount) <= 0;
}

}  // namespace tarn::parquet
