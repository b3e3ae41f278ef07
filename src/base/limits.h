#pragma once

#include <cstddef>
#include <cstdint>

// Every limit on the size or nesting of input. docs/operating/limits.md lists them for users.
namespace tarn::limits {

constexpr size_t kNameBytes = 255;
constexpr size_t kS3KeyBytes = 1'024;
constexpr int kTypeDepth = 64;
constexpr size_t kViewDepth = 64;
constexpr int kMetadataJsonDepth = 4 * kTypeDepth;
constexpr size_t kFileColumns = 10'000;
constexpr size_t kScannedFiles = 1'000'000;
constexpr int64_t kFileRows = int64_t{1} << 34;    // a set of all their positions takes about 20 MB
constexpr int64_t kCounter = int64_t{1} << 62;     // leaves room for whatever one commit adds
constexpr int64_t kSizeOrTime = int64_t{1} << 53;  // still fits when a thousand times as large
constexpr int kId = INT32_MAX - 200;               // Iceberg reserves the rest
constexpr size_t kRecordBytes = size_t{64} << 20;
constexpr size_t kMetadataBytes = size_t{512} << 20;
constexpr size_t kAvroSchemaNodes = 100'000;
constexpr int kAvroDepth = 1'000;
constexpr size_t kDecimalBytes = 1'000;
constexpr int kCommitAttempts = 20;
constexpr int kFlowAttempts = 10;
constexpr size_t kLoggedRuns = 100'000;  // for each flow
constexpr size_t kFlowReads = 10'000;
constexpr int kVariantDepth = 100;  // unless the session says otherwise
constexpr int kMostVariantDepth = 1'000;
constexpr size_t kVariantBytes = size_t{256} << 20;
constexpr size_t kVariantSchemaKeys = 100'000;
constexpr size_t kShreddedPaths = 300;
constexpr size_t kShreddedDepth = 16;
constexpr size_t kParameters = 65'535;
constexpr size_t kRewrittenBytes = size_t{1} << 20;  // of the arguments of pg_catalog's functions
constexpr size_t kMessageBytes = size_t{64} << 20;
constexpr size_t kLoginMessageBytes = 10'000;
constexpr int kLoginMs = 10'000;
constexpr size_t kNamedObjects = 10'000;                 // a connection's statements and portals
constexpr size_t kNamedObjectBytes = size_t{256} << 20;  // of the messages that made them

}  // namespace tarn::limits
