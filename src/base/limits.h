#pragma once

#include <cstddef>

// Every limit on the size or nesting of input. docs/errors.md lists them for users.
namespace tarn::limits {

constexpr size_t kNameBytes = 255;
constexpr int kTypeDepth = 64;
constexpr int kMetadataJsonDepth = 4 * kTypeDepth;
constexpr size_t kFileColumns = 10'000;
constexpr size_t kRecordBytes = size_t{64} << 20;
constexpr size_t kMetadataBytes = size_t{512} << 20;
constexpr size_t kAvroSchemaNodes = 100'000;
constexpr int kCommitAttempts = 20;

}  // namespace tarn::limits
