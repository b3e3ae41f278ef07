#pragma once

#include <cstddef>
#include <cstdint>

// Every limit on the size or nesting of input. docs/operating/limits.md lists them for users.
namespace tarn::limits {

// Tables and statements.
constexpr size_t kNameBytes = 255;
constexpr size_t kS3KeyBytes = 1'024;
constexpr int kTypeDepth = 64;
constexpr size_t kViewDepth = 64;
constexpr size_t kScannedFiles = 1'000'000;
constexpr size_t kParameters = 65'535;
constexpr int kCommitAttempts = 20;
constexpr int64_t kTurnMs = 30 * int64_t{60'000};  // How long one claim may hold others back.

// Table metadata.
constexpr size_t kMetadataBytes = size_t{512} << 20;
constexpr int kMetadataJsonDepth = 4 * kTypeDepth;
// Rows in one data file. A set of that many row positions takes about 20 MB.
constexpr int64_t kFileRows = int64_t{1} << 34;
// A version number or a row id. The limit leaves room for whatever one commit adds.
constexpr int64_t kCounter = int64_t{1} << 62;
// A stored size or time. Multiplied by 1,000, the value still fits 64 bits.
constexpr int64_t kSizeOrTime = int64_t{1} << 53;
// The id of a field, a schema or a partition spec. Iceberg reserves the higher ids.
constexpr int kId = INT32_MAX - 200;

// Input files.
constexpr size_t kFileColumns = 10'000;
constexpr size_t kRecordBytes = size_t{64} << 20;
constexpr size_t kAvroSchemaNodes = 100'000;
constexpr int kAvroDepth = 1'000;
constexpr size_t kDecimalBytes = 1'000;

// Pipelines.
constexpr size_t kLoggedRuns = 100'000;  // Runs that the run log keeps for each flow.
constexpr size_t kFlowReads = 10'000;    // Tables and views that one flow names.

// Replicas.
constexpr size_t kRepairedRows = 1'000'000;  // Rows of one table that one REPAIR fixes.
constexpr size_t kPreparedBytes = size_t{256}
                                  << 20;  // The rows of XA transactions that have not ended.

// Variants.
constexpr int kVariantDepth = 100;       // The default of the setting variant_max_depth.
constexpr int kMaxVariantDepth = 1'000;  // The highest value of that setting.
constexpr size_t kVariantBytes = size_t{256} << 20;
constexpr size_t kVariantSchemaKeys = 100'000;
constexpr size_t kShreddedPaths = 300;
constexpr size_t kShreddedDepth = 16;

// The server.
constexpr size_t kMessageBytes = size_t{64} << 20;
constexpr size_t kLoginMessageBytes = 10'000;
constexpr int kLoginMs = 10'000;
// The arguments that are copied while one query's calls of pg_catalog functions are rewritten.
constexpr size_t kRewrittenBytes = size_t{1} << 20;
// A connection's prepared statements, or its portals, and the size of the messages that made them.
constexpr size_t kNamedObjects = 10'000;
constexpr size_t kNamedObjectBytes = size_t{256} << 20;

}  // namespace tarn::limits
