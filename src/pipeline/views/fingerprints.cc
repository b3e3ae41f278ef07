#include "pipeline/views/fingerprints.h"

#include "base/hash.h"
#include "engine/cache/row_codec.h"
#include "engine/duck/types/exact_values.h"

// Each value is hashed with the digest's second half as its seed. The first half adds up what the
// second cannot hold, so two rows that have once differed must collide twice.
namespace tarn::pipeline {
namespace {

// With one seed, XXH3 gives no two values of up to eight bytes the same hash.
void AddShort(std::string_view bytes, Digest& digest) {
  digest[1] = Hash(bytes, digest[1]);
  digest[0] += digest[1];
}

void AddLong(std::string_view bytes, Digest& digest) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), digest[1]);
  digest = {digest[0] + hash.high64, hash.low64};
}

template <typename T>
void AddValues(const Vector& column, std::span<Digest> digests) {
  for (Digest* digest = digests.data(); const auto& entry : column.Values<T>()) {
    if (!entry.IsValid()) {
      AddShort({}, *digest);
    } else if constexpr (std::is_same_v<T, string_t>) {
      AddLong(View(entry.GetValue()), *digest);
    } else {
      const T value = entry.GetValue();
      (sizeof(T) > 8 ? AddLong : AddShort)({reinterpret_cast<const char*>(&value), sizeof(T)},
                                           *digest);
    }
    ++digest;
  }
}

void AddEncoded(const Vector& column, std::span<Digest> digests) {
  const engine::RowEncoder encoder({&column, 1});
  std::string bytes;
  for (idx_t row = 0; row < digests.size(); ++row) {
    bytes.clear();
    encoder.Append(row, bytes);
    AddLong(bytes, digests[row]);
  }
}

void AddColumn(const Vector& column, std::span<Digest> digests) {
  switch (column.GetType().InternalType()) {
    case dd::PhysicalType::BOOL:
      return AddValues<bool>(column, digests);
    case dd::PhysicalType::INT16:
      return AddValues<int16_t>(column, digests);
    case dd::PhysicalType::INT32:
      return AddValues<int32_t>(column, digests);
    case dd::PhysicalType::INT64:
      return AddValues<int64_t>(column, digests);
    case dd::PhysicalType::INT128:
      return AddValues<dd::hugeint_t>(column, digests);
    case dd::PhysicalType::VARCHAR:
      return AddValues<string_t>(column, digests);
    default:
      return AddEncoded(column, digests);
  }
}

}  // namespace

std::vector<Digest> Fingerprints(std::span<const Vector> columns, idx_t count, uint64_t seed) {
  std::vector<Digest> digests(count, {0, seed});
  for (const Vector& column : columns) {
    if (column.GetType() != LogicalType::SQLNULL) AddColumn(duck::ExactValues(column), digests);
  }
  return digests;
}

}  // namespace tarn::pipeline
