#pragma once

#include "engine/duck/memory.h"
#include "engine/duck/query/plans.h"

// A view stores each row's key as BIGINT parts. An integer, a date or a time is its own part, and
// any other value is split or hashed. Values that SQL takes for equal have equal parts. Different
// values may share their parts, which only makes a refresh recompute more rows.
namespace tarn::pipeline {

// The parts of the values in `key`. No part is null.
duck::BoundExprs PartsOf(std::span<const BoundExpr> key);
size_t CountParts(std::span<const BoundExpr> key);

// Whether different values of `type` have different parts, as far as a hash of 128 bits ensures.
// A null may still share its parts with one value.
bool HasExactParts(const LogicalType& type);

// The 128-bit integer, or the unscaled decimal, whose two parts are `low` and `high`. The parts of
// several values can be summed first. Fails if the result does not fit `type`.
BoundExpr JoinParts(BoundExpr low, BoundExpr high, const LogicalType& type);

// The keys whose rows a refresh must replace. A key can be given as its values or as its parts.
class KeySet {
 public:
  explicit KeySet(ClientContext& context) : memory_(context) {}

  // Adds a key for each row of the columns. Thread-safe.
  void Add(std::span<const Vector> key);
  size_t size() const { return size_; }
  // Whether some key starts with a null.
  bool has_null() const { return !empty() && ranges_[0].has_null; }
  bool empty() const { return size_ == 0; }

  // A condition that is true if the set has the key. It starts with comparisons by which a scan can
  // skip files. The set must outlive the condition, and must not grow while a query uses it.
  // `is_scanned` says that `key` is not computed, but is columns of a scan.
  BoundExpr Contains(std::span<const BoundExpr> key, bool is_scanned) const;

 private:
  // The values that one part has in the set.
  struct Range {
    bool Contains(int64_t part) const;

    int64_t lowest = INT64_MAX;
    int64_t highest = INT64_MIN;
    bool has_null = false;
  };

  size_t SlotOf(uint64_t code) const;
  void Prefetch(std::span<const uint64_t> codes) const;
  void Insert(uint64_t code);
  std::vector<uint64_t> Bitmap() const;
  void Probe(std::span<const Vector> key, std::span<const uint64_t> bits, bool* found) const;

  std::mutex mutex_;
  duck::MemoryReservation memory_;
  std::vector<Range> ranges_;
  // An open-addressing table of the keys' codes, in which 0 marks an empty slot.
  std::vector<uint64_t> slots_ = std::vector<uint64_t>(16);
  bool has_zero_ = false;
  size_t size_ = 0;
};

}  // namespace tarn::pipeline
