#include "engine/write/row_differences.h"

#include "engine/duck/types/exact_values.h"

namespace tarn::engine {

std::vector<uint64_t> RowDifferences::Hashes(const DataChunk& rows) const {
  DataChunk compared;
  for (const size_t column : columns_)
    compared.data.push_back(duck::ExactValues(rows.data[column]));
  compared.CheckCardinality(rows.size());
  Vector hashes(LogicalType::HASH, rows.size());
  compared.Hash(hashes);
  hashes.Flatten();
  const auto* first = FlatVector::GetData<dd::hash_t>(hashes);
  return {first, first + rows.size()};
}

void RowDifferences::AddNew(const DataChunk& rows) {
  constexpr size_t kMaxRows = size_t{4} << 20;  // bounds the memory for hashes
  if (!all_differ_ || rows.size() == 0) return;
  const std::vector<uint64_t> hashes = Hashes(rows);
  const std::scoped_lock lock(mutex_);
  if (new_hashes_.size() + hashes.size() > kMaxRows) {
    all_differ_ = false;
  } else {
    new_hashes_.insert(new_hashes_.end(), hashes.begin(), hashes.end());
  }
}

void RowDifferences::AddOld(const DataChunk& rows) {
  if (!all_differ_ || rows.size() == 0) return;
  std::call_once(sorted_, [&] { std::ranges::sort(new_hashes_); });
  const auto is_new = [&](uint64_t hash) { return std::ranges::binary_search(new_hashes_, hash); };
  if (std::ranges::any_of(Hashes(rows), is_new)) all_differ_ = false;
}

}  // namespace tarn::engine
