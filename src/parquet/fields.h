#pragma once

// Field ids and values from parquet.thrift.

#include <cstdint>

namespace tarn::parquet {

enum FileField : uint8_t { kSchema = 2, kRows = 3, kRowGroups = 4, kColumnOrders = 7 };
enum ElementField : uint8_t {
  kPhysicalType = 1,
  kRepetition = 3,
  kName = 4,
  kChildCount = 5,
  kConvertedType = 6,
  kFieldId = 9,
  kLogicalType = 10,
};
enum StatisticsField : uint8_t { kSignedMax = 1, kSignedMin = 2, kMax = 5, kMin = 6 };
constexpr int kGroupColumns = 1;
constexpr int kGroupRows = 3;
constexpr int kChunkMetadata = 3;
constexpr int kChunkPath = 3;
constexpr int kChunkBytes = 7;
constexpr int kChunkStatistics = 12;

constexpr int kInt96 = 3;
constexpr int kByteArray = 6;
constexpr int kFixedByteArray = 7;
constexpr int kRequired = 0;
constexpr int kOptional = 1;
constexpr int kConvertedList = 3;
constexpr int kLogicalVariant = 16;

}  // namespace tarn::parquet
