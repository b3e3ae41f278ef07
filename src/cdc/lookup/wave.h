#pragma once

#include "cdc/lookup/slice.h"

namespace tarn::cdc {

// The slices that are in memory together, and share one pass over the table.
class Wave {
 public:
  // A row of the table whose key is in the wave.
  struct Match {
    idx_t row;
    size_t slice;
    uint32_t key;
  };

  // Collapses the events, on all threads.
  Wave(ClientContext& context, const Target& target, Events events);

  size_t size() const { return slices_.size(); }
  Slice& slice(size_t index) { return *slices_[index]; }

  std::string LowestSequence() const;

  // Of one of the key columns.
  table::ColumnStats BoundsOf(size_t key) const;

  // A condition on c0, c1, ..., the key columns, that every key of the wave meets.
  ParsedExpr KeyBounds() const;

  // The matches among rows whose first columns are the key. Thread-safe.
  std::vector<Match> Probe(const DataChunk& rows) const;

 private:
  const Target& target_;
  KeyRanges ranges_;
  std::vector<std::unique_ptr<Slice>> slices_;

  // Most of the table's keys are not in the wave. This turns them away before they are encoded.
  std::vector<uint64_t> bloom_;
};

}  // namespace tarn::cdc
