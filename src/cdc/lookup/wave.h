#pragma once

#include "cdc/events/key_ranges.h"
#include "cdc/lookup/slice.h"

namespace tarn::cdc {

// A wave is a group of slices that are in memory together, and that share one pass over the table.
// A batch is one wave unless its keys would take too much memory. It is then split by key into
// several waves, which are applied in turn.
class Wave {
 public:
  // A row of the table whose key is in the wave.
  struct Match {
    idx_t row;  // The row's index in the probed chunk.
    size_t slice;
    uint32_t key;  // The key's index in the slice.
  };

  // Splits the events into slices, and collapses the slices on all threads. `target` must outlive
  // the wave.
  Wave(ClientContext& context, const Target& target, KeyRanges parts);
  Wave(ClientContext& context, const Target& target, Events events);

  // Splits a batch into the parts of each of its waves.
  static std::vector<KeyRanges> Plan(ClientContext& context, const Target& target, Events events);

  size_t size() const { return slices_.size(); }
  Slice& slice(size_t index) { return *slices_[index]; }

  std::string LowestSequence() const;
  // Clears Key::is_stored.
  void ForgetStoredRows();

  // Returns a predicate that every key of the wave meets.
  table::Predicate KeysPredicate() const { return KeysWithin(target_, bounds_); }

  // Returns a condition that every key of the wave meets. The key columns are named c0, c1 and so
  // on.
  ParsedExpr KeyBounds() const;

  // Finds the rows whose keys are in the wave. The first columns of `rows` must be the key columns.
  // Thread-safe.
  std::vector<Match> Probe(const DataChunk& rows);

 private:
  void BuildBloomFilter();

  const Target& target_;
  KeyRanges ranges_;                        // Has only the starts of the slices.
  std::vector<table::ColumnStats> bounds_;  // Of each key column.
  std::vector<std::unique_ptr<Slice>> slices_;

  // Most of the table's keys are not in the wave. This Bloom filter rejects them before they are
  // encoded. It is built only if a scan needs it.
  std::once_flag bloom_once_;
  std::vector<uint64_t> bloom_;
};

}  // namespace tarn::cdc
