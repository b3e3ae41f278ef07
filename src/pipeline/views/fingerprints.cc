#include "pipeline/views/fingerprints.h"

#include "base/hash.h"
#include "engine/cache/row_codec.h"
#include "engine/duck/types/exact_values.h"

namespace tarn::pipeline {
namespace {

// A null changes the hash too, so that it matters which column is null.
uint64_t HashNull(uint64_t hash) { return Hash({}, hash); }

template <typename T>
void AddValues(const Vector& column, std::span<uint64_t> hashes) {
  for (uint64_t* hash = hashes.data(); const auto& entry : column.Values<T>()) {
    if (!entry.IsValid()) {
      *hash = HashNull(*hash);
    } else if constexpr (std::is_same_v<T, string_t>) {
      *hash = Hash(View(entry.GetValue()), ~*hash);
    } else {
      const T value = entry.GetValue();
      *hash = Hash({reinterpret_cast<const char*>(&value), sizeof(T)}, *hash);
    }
    ++hash;
  }
}

void AddEncoded(const Vector& column, std::span<uint64_t> hashes) {
  const engine::RowEncoder encoder({&column, 1});
  std::string bytes;
  for (idx_t row = 0; row < hashes.size(); ++row) {
    bytes.clear();
    encoder.Append(row, bytes);
    hashes[row] = Hash(bytes, hashes[row]);
  }
}

void AddColumn(const Vector& column, std::span<uint64_t> hashes) {
  switch (column.GetType().InternalType()) {
    case dd::PhysicalType::BOOL:
      return AddValues<bool>(column, hashes);
    case dd::PhysicalType::INT16:
      return AddValues<int16_t>(column, hashes);
    case dd::PhysicalType::INT32:
      return AddValues<int32_t>(column, hashes);
    case dd::PhysicalType::INT64:
      return AddValues<int64_t>(column, hashes);
    case dd::PhysicalType::INT128:
      return AddValues<dd::hugeint_t>(column, hashes);
    case dd::PhysicalType::VARCHAR:
      return AddValues<string_t>(column, hashes);
    default:
      return AddEncoded(column, hashes);
  }
}

}  // namespace

std::vector<uint64_t> Fingerprints(std::span<const Vector> columns, idx_t count, uint64_t seed) {
  std::vector<uint64_t> hashes(count, seed);
  for (const Vector& column : columns) {
    if (column.GetType() != LogicalType::SQLNULL) AddColumn(duck::ExactValues(column), hashes);
  }
  return hashes;
}

}  // namespace tarn::pipeline
