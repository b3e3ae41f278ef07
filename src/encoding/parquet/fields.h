#pragma once

// Field ids and values from parquet.thrift.

#include <cstdint>

#include "encoding/parquet/thrift.h"

namespace tarn::parquet {

// The field ids of FileMetaData.
enum FileField : uint8_t {
  kFileVersion = 1,
  kSchema = 2,
  kRows = 3,
  kRowGroups = 4,
  kKeyValues = 5,
  kCreatedBy = 6,
  kColumnOrders = 7
};
// The field id in ColumnOrder for the order that a column's type defines.
constexpr int kTypeOrder = 1;
// The field ids of KeyValue.
enum KeyValueField : uint8_t { kKey = 1, kValue = 2 };

// The field ids of TimestampType and TimeType.
enum TimestampField : uint8_t { kIsAdjustedToUtc = 1, kTimeUnit = 2 };

// The field ids of TimeUnit.
enum TimeUnitField : uint8_t { kMillis = 1, kMicros = 2, kNanos = 3 };
// The field ids of DecimalType.
enum IntegerField : uint8_t { kBitWidth = 1, kIsSigned = 2 };
enum DecimalField : uint8_t { kDecimalScale = 1, kDecimalPrecision = 2 };
// The field ids of SchemaElement.
enum ElementField : uint8_t {
  kPhysicalType = 1,
  kTypeLength = 2,
  kRepetition = 3,
  kName = 4,
  kChildCount = 5,
  kConvertedType = 6,
  kScale = 7,
  kPrecision = 8,
  kFieldId = 9,
  kLogicalType = 10,
};
// The field ids of Statistics. kSignedMax and kSignedMin are the deprecated `max` and `min`.
enum StatisticsField : uint8_t {
  kSignedMax = 1,
  kSignedMin = 2,
  kNullCount = 3,
  kMax = 5,
  kMin = 6,
  kIsMaxExact = 7,
  kIsMinExact = 8,
  kNanCount = 9,
};
// The field ids of RowGroup.
enum GroupField : uint8_t {
  kGroupColumns = 1,
  kGroupRawBytes = 2,
  kGroupRows = 3,
  kGroupOffset = 5,
  kGroupBytes = 6,
};
// The field ids of ColumnChunk.
enum ChunkField : uint8_t { kChunkFileOffset = 2, kChunkMetadata = 3 };
// The field ids of ColumnMetaData.
enum ChunkMetadataField : uint8_t {
  kChunkType = 1,
  kChunkEncodings = 2,
  kChunkPath = 3,
  kChunkCodec = 4,
  kChunkValues = 5,
  kChunkRawBytes = 6,
  kChunkBytes = 7,
  kChunkDataOffset = 9,
  kChunkDictionaryOffset = 11,
  kChunkStatistics = 12,
  kChunkPageCounts = 13,
};
// The field ids of PageEncodingStats.
enum PageCountField : uint8_t { kCountedType = 1, kCountedEncoding = 2, kCountedPages = 3 };
// The field ids of PageHeader.
enum PageField : uint8_t {
  kPageType = 1,
  kPageRawBytes = 2,
  kPageStoredBytes = 3,
  kPageData = 5,
  kPageDictionary = 7,
};
// The field ids of DataPageHeader. DictionaryPageHeader shares the first two.
enum DataPageField : uint8_t {
  kPageValues = 1,
  kPageEncoding = 2,
  kPageDefinitionEncoding = 3,
  kPageRepetitionEncoding = 4,
};

// Values of PageType and Encoding.
enum PageType : uint8_t { kDataPage = 0, kDictionaryPage = 2 };
enum Encoding : uint8_t { kPlain = 0, kRle = 3, kDeltaBinaryPacked = 5, kRleDictionary = 8 };

// Values of Type, FieldRepetitionType and ConvertedType, and field ids of LogicalType.
constexpr int kBoolean = 0;
constexpr int kInt32 = 1;
constexpr int kInt64 = 2;
constexpr int kInt96 = 3;
constexpr int kFloat = 4;
constexpr int kDouble = 5;
constexpr int kByteArray = 6;
constexpr int kFixedByteArray = 7;
constexpr int kRequired = 0;
constexpr int kOptional = 1;
constexpr int kConvertedUtf8 = 0;
constexpr int kConvertedList = 3;
constexpr int kConvertedDecimal = 5;
constexpr int kConvertedDate = 6;
constexpr int kConvertedTimeMicros = 8;
constexpr int kConvertedTimestampMillis = 9;
constexpr int kConvertedTimestampMicros = 10;
constexpr int kConvertedInt8 = 15;
constexpr int kConvertedInt16 = 16;
constexpr int kLogicalString = 1;
constexpr int kLogicalDecimal = 5;
constexpr int kLogicalDate = 6;
constexpr int kLogicalTime = 7;
constexpr int kLogicalTimestamp = 8;
constexpr int kLogicalInteger = 10;
constexpr int kLogicalUuid = 14;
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
