#pragma once

#include "engine/duck/memory.h"
#include "engine/duck/query/plans.h"
#include "engine/scan/columns.h"

// Reads the rows that a view has stored, so that a refresh can keep those that it computes again.
namespace tarn::pipeline {

// Makes a condition on stored rows from their columns.
using RowFilter = std::function<BoundExpr(std::span<const BoundExpr> columns)>;

// A query for the rows of `files` that pass `filter`, which may be null. It gives `columns` as c0,
// c1, ..., then the index of the row's file and the row's position.
QueryNodePtr StoredViewRows(ClientContext& context, const table::Table& view,
                            std::span<const table::LiveFilePtr> files,
                            std::vector<table::Field> columns, RowFilter filter);

// Whether some row lacks the view's private columns, as after another engine's compaction.
bool LacksPrivateColumns(ClientContext& context, const table::Table& view, size_t count);

// Which private columns a view has, and how its rows are compared.
struct RowLayout {
  // A row's identity. In a view with private columns, the first half is a hash of the keys, and the
  // second the stored fingerprint. In any other view both halves are hashes of the values.
  using Digest = std::array<uint64_t, 2>;

  // `rows` has the visible columns, and then the private ones other than the fingerprint.
  std::vector<Digest> DigestsOfNewRows(const DataChunk& rows) const;

  size_t key_columns = 0;
  size_t private_columns = 0;
  uint64_t seed = 0;
};

// The stored rows that a refresh replaces, as a bag of digests. Each new row takes an equal old row
// out of the bag if there is one. Only the rest need be written, and deleted.
class OldRows {
 public:
  // Reads the rows that pass `filter`, which is given their key columns and may be null. Returns
  // null if there are more than `max_rows`, or more than fit in a quarter of the memory limit.
  static std::unique_ptr<OldRows> Read(ClientContext& context, const table::Table& view,
                                       const RowLayout& layout, const RowFilter& filter,
                                       size_t max_rows = SIZE_MAX);
  explicit OldRows(ClientContext& context) : memory_(context) {}

  // Selects the rows that find no equal old row, and returns their number. Thread-safe.
  idx_t TakeEqual(std::span<const RowLayout::Digest> rows, SelectionVector& unequal);
  // The rows that no new row took.
  std::vector<table::RowDeletes> Remaining() const;

 private:
  struct Entry {
    RowLayout::Digest digest;
    uint64_t position;
    uint32_t file;
    uint32_t next = 0;  // The number of another entry that has this digest, counting from 1.
  };

  void Add(std::span<const RowLayout::Digest> digests, const DataChunk& rows);
  void Index(size_t first, size_t end);
  size_t FirstSlot(const RowLayout::Digest& digest) const {
    return digest[1] & (slots_.size() - 1);
  }
  bool Take(const RowLayout::Digest& digest);

  duck::MemoryReservation memory_;
  std::vector<table::LiveFilePtr> files_;
  std::vector<Entry> entries_;
  // An open-addressing table. A slot has the number of the first entry that is left of one digest.
  std::vector<std::atomic<uint32_t>> slots_;
};

}  // namespace tarn::pipeline
