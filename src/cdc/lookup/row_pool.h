#pragma once

#include "cdc/target.h"
#include "engine/duck/duckdb.h"

namespace tarn::cdc {

// The rows from which a slice's output takes its values, held so that any can be reached.
class RowPool {
 public:
  // The row of the values that no event wrote: null, or with Target::has_defaults a default.
  static constexpr uint32_t kNullRow = 0;

  RowPool(ClientContext& context, const Target& target, idx_t capacity);

  // Adds some rows of a chunk that starts with the target's columns. Gives the first's number.
  uint32_t Add(const DataChunk& rows, std::span<dd::sel_t> selected);

  // The vector at `path`, at `rows`, which must outlive it.
  Vector Gather(std::span<const size_t> path, std::span<dd::sel_t> rows) const;

  // Builds a column that is not a key, taking each of its fields from the rows that
  // rows_of(field's position) gives.
  Vector Assemble(size_t column, idx_t count,
                  const std::function<std::span<dd::sel_t>(size_t)>& rows_of) const;

  bool IsNull(std::span<const size_t> path, uint32_t row) const;
  std::string DescribeKey(const Target& target, uint32_t row) const;

  // The positions at which `field` differs between two lists of rows.
  std::vector<idx_t> Differences(const FieldToReconcile& field, std::span<dd::sel_t> a,
                                 std::span<dd::sel_t> b) const;

 private:
  Vector AssembleAt(std::vector<size_t>& path, idx_t count,
                    const std::function<std::span<dd::sel_t>(size_t)>& rows_of) const;

  std::map<std::vector<size_t>, size_t> field_at_;
  DataChunk rows_;
  uint32_t size_ = 1;
};

}  // namespace tarn::cdc
