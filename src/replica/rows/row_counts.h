#pragma once

#include <unordered_map>

#include "engine/scan/scan.h"

// Matches rows by all their values, where there is no key or where a key may repeat.
namespace tarn::replica {

// 128 bits that stand for a row's exact values. Null equals null and NaN equals NaN, but 0.0
// differs from -0.0. Digests are comparable only within one process.
using Digest = dd::hugeint_t;

std::vector<Digest> DigestRows(std::span<const Vector* const> columns);
Vector ToVector(std::span<const Digest> digests);

// A count for each of some digests. To bound its memory, an object can hold just one of several
// shares of all the digests.
class RowCounts {
 public:
  // How many shares are needed for this many digests.
  static size_t CountShares(ClientContext& context, uint64_t digests);

  explicit RowCounts(size_t share = 0, size_t shares = 1) : share_(share), shares_(shares) {}

  bool Covers(const Digest& digest) const {
    return static_cast<uint64_t>(digest.upper) % shares_ == share_;
  }
  // Returns whether the digest is new. Does nothing unless this share covers it.
  bool Add(const Digest& digest, int64_t count);
  void Remove(const Digest& digest) { counts_.erase(digest); }
  bool Contains(const Digest& digest) const { return counts_.contains(digest); }
  // Lowers the digest's count by one, and returns false if it was already zero. Thread-safe, apart
  // from Add and Remove.
  bool Take(const Digest& digest);

  size_t size() const { return counts_.size(); }
  int64_t Total() const;

 private:
  struct Hash {
    size_t operator()(const Digest& digest) const { return digest.lower; }
  };

  size_t share_;
  size_t shares_;
  std::unordered_map<Digest, int64_t, Hash> counts_;
};

// Scans `fields` in the live rows of `files`, and adds to `found`, which has an entry for each
// file, the position of each row whose digest `is_wanted`. That is called on many threads at once.
void FindRows(ClientContext& context, const table::TableDefinition& table,
              const std::vector<table::Field>& fields, std::span<const table::LiveFilePtr> files,
              const std::function<bool(const Digest&)>& is_wanted,
              std::vector<table::Positions>& found);

// Sets `kept` to the rows of `chunk` whose digests are wanted.
void KeepRows(DataChunk& chunk, std::span<const Digest> digests,
              const std::function<bool(const Digest&)>& is_wanted, DataChunk& kept);

}  // namespace tarn::replica
