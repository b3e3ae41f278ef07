#pragma once

#include "engine/duck/memory.h"
#include "engine/duck/query/plans.h"
#include "engine/scan/columns.h"
#include "pipeline/views/fingerprints.h"

// Reads the rows that a view has stored, so that a refresh can keep those that it computes again.
namespace tarn::pipeline {

// Makes a condition on stored rows from their columns.
using RowFilter = std::function<BoundExpr(std::span<const BoundExpr> columns)>;

// Whether some row lacks the view's private columns, as after another engine's compaction.
bool LacksPrivateColumns(ClientContext& context, const table::Table& view, size_t count);

// Which private columns a view has, and the seed of its rows' fingerprints.
struct RowLayout {
  size_t key_columns = 0;
  size_t private_columns = 0;
  uint64_t seed = 0;
};

// The stored rows that a refresh replaces, as a bag of digests. Each new row takes an equal old row
// out of the bag if there is one. Only the rest need be written, and deleted.
class OldRows {
 public:
  // Which rows to read.
  struct Choice {
    RowFilter filter;  // Is given the private columns. Null for all the rows.
    // The key columns that the filter reads, or all of them if this is empty.
    std::vector<size_t> keys;
    size_t max_rows = SIZE_MAX;
    // If set, is given the rows' private columns other than the fingerprint, one chunk at a time.
    std::function<void(std::span<const Vector>)> visit;
  };

  // Returns null if there are more than `max_rows`, or more than fit in a quarter of the memory
  // limit.
  static std::unique_ptr<OldRows> Read(ClientContext& context, const table::Table& view,
                                       const RowLayout& layout, const Choice& choice);
  OldRows(ClientContext& context, const RowLayout& layout, std::vector<size_t> keys);

  // Selects the rows that find no equal old row, and returns their number. `rows` has the view's
  // columns and then its private ones other than the fingerprint. `digests` are the Fingerprints of
  // all those. Thread-safe.
  idx_t TakeEqual(const DataChunk& rows, std::vector<Digest> digests, SelectionVector& unequal);
  // The rows that no new row took.
  std::vector<table::RowDeletes> Remaining() const;

 private:
  struct Entry {
    Digest digest;
    uint64_t position;
    uint32_t file;
    uint32_t next = 0;  // The number of another entry that has this digest, counting from 1.
  };

  std::vector<Digest> DigestsOfKeys(std::span<const Vector> private_columns, idx_t count) const;
  std::vector<Digest> DigestsOfStored(std::span<const Vector> columns) const;
  void Add(std::span<const Digest> digests, const DataChunk& rows);
  void Index(ClientContext& context);
  void IndexRange(size_t first, size_t end);
  size_t FirstSlot(const Digest& digest) const { return digest[1] & (slots_.size() - 1); }
  bool Take(const Digest& digest);

  const RowLayout layout_;
  // A stored fingerprint is half of a digest. A hash of these key columns is the other half.
  std::vector<size_t> keys_;
  duck::MemoryReservation memory_;
  std::vector<table::LiveFilePtr> files_;
  std::vector<Entry> entries_;
  // An open-addressing table. A slot has the number of the first entry that is left of one digest.
  std::vector<std::atomic<uint32_t>> slots_;
};

}  // namespace tarn::pipeline
