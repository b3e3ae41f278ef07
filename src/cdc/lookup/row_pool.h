#pragma once

#include "cdc/target.h"
#include "engine/duck/duckdb.h"

namespace tarn::cdc {

// An in-memory copy of the events and stored rows from which a slice's output takes its values. Any
// row can be reached by its number, so one output row can take each field from a different pool
// row. Not thread-safe.
class RowPool {
 public:
  // The row that stands for values that no event wrote. It holds nulls or, with
  // Target::has_defaults, the columns' initial defaults.
  static constexpr uint32_t kNullRow = 0;
  static constexpr uint32_t kDefaultRow = 1;  // This row holds the initial defaults.
  static constexpr uint32_t kFirstAddedRow = 2;

  // The pool takes up to `capacity` rows, of about `bytes` in all.
  RowPool(ClientContext& context, const Target& target, idx_t capacity, idx_t bytes);

  // Adds the `selected` rows of a chunk that starts with the target's columns. Returns the number
  // of the first added row.
  uint32_t Add(const DataChunk& rows, std::span<dd::sel_t> selected);
  // Adds all of a chunk's rows.
  uint32_t Add(const DataChunk& rows);

  // How many rows to write at a time. A chunk of wide rows has fewer than usual.
  size_t RowsPerChunk() const { return rows_per_chunk_; }

  // Returns the values of the field at `path` in the given `rows`, which must outlive the result.
  Vector Gather(std::span<const size_t> path, std::span<dd::sel_t> rows) const;

  // Builds `count` values of a column that is not a key. `rows_of` is given a field's index in
  // Target::fields, and returns the pool rows from which that field takes its values.
  Vector Assemble(size_t column, idx_t count,
                  const std::function<std::span<dd::sel_t>(size_t)>& rows_of) const;

  bool IsNull(std::span<const size_t> path, uint32_t row) const;
  bool HasInitialDefault(size_t column, uint32_t row) const;

  // Returns each index i at which `field` differs between the pool rows a[i] and b[i].
  std::vector<idx_t> Differences(const FieldToReconcile& field, std::span<dd::sel_t> a,
                                 std::span<dd::sel_t> b) const;

 private:
  Vector AssembleAt(std::vector<size_t>& path, idx_t count,
                    const std::function<std::span<dd::sel_t>(size_t)>& rows_of) const;

  std::map<std::vector<size_t>, size_t> field_at_;  // The index in Target::fields, by path.
  DataChunk rows_;
  uint32_t size_ = kFirstAddedRow;
  size_t rows_per_chunk_;
};

// Calls `visit` on each run of up to `count` items.
template <typename T>
void ForEachChunk(std::span<const T> items, size_t count, const auto& visit) {
  for (size_t first = 0; first < items.size(); first += count)
    visit(items.subspan(first, std::min(count, items.size() - first)));
}

}  // namespace tarn::cdc
