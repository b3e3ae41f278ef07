#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

// One page of a key index: sorted keys, as ordered bytes, each with the place of its row. A page is
// searched as it is stored. Evenly spaced numbers take no room, so a file of consecutive integer
// keys needs a few bytes for each thousand rows.
namespace tarn::cdc {

constexpr int64_t kNoRowId = INT64_MIN;

// Where a row is stored.
struct RowPlace {
  uint32_t file = 0;  // An index into a list of files.
  uint64_t position = 0;
  int64_t row_id = kNoRowId;
};

// What a search asks for: the keys that are not below `from`, and that start with the first
// `prefix_bytes` of it.
struct KeyProbe {
  std::string_view prefix() const { return from.substr(0, prefix_bytes); }

  std::string_view from;
  size_t prefix_bytes = 0;
};

// A key that a probe has found.
struct KeyMatch {
  uint32_t probe = 0;  // The probe's index.
  RowPlace place;
};

// `keys` must be sorted, and no key may be a proper prefix of another. Keys may repeat.
std::string EncodeKeyPage(std::span<const std::string_view> keys, std::span<const RowPlace> places);

// Reads a page, whose bytes must outlive the object. Fails with kCorrupt on other bytes.
class KeyPage {
 public:
  explicit KeyPage(std::string_view bytes);

  size_t size() const { return count_; }
  void AppendKey(size_t index, std::string& out) const;
  RowPlace PlaceAt(size_t index) const {
    return {.file = static_cast<uint32_t>(files_[index]),
            .position = positions_[index],
            .row_id = static_cast<int64_t>(row_ids_[index])};
  }

  // Adds the matches of `probes` to `out`, and numbers the probes from `first_number`. Each probe
  // must lie between the page's first and last keys, or else be a match for the first key.
  void Find(std::span<const KeyProbe> probes, uint32_t first_number,
            std::vector<KeyMatch>& out) const;

 private:
  // An array that stores each number's distance from a straight line, in as few bytes as the
  // largest distance needs. The arithmetic wraps, so no number needs a special case.
  struct Numbers {
    void ReadHeader(ByteReader& in);
    uint64_t operator[](size_t i) const {
      return base + slope * i + (Load<uint64_t>(distances + i * width) & mask);
    }

    uint64_t base = 0;
    uint64_t slope = 0;
    size_t width = 0;
    uint64_t mask = 0;
    const char* distances = nullptr;
  };

  // A probe that may have a match, by its index, and the probe's head.
  struct Candidate {
    uint32_t probe;
    uint64_t head;
  };

  std::vector<Candidate> Candidates(std::span<const KeyProbe> probes) const;
  // The bits of a head that a probe's prefix covers.
  uint64_t FixedBits(size_t prefix_bytes) const;
  std::string_view TailAt(size_t index) const;
  void AddMatches(const KeyProbe& probe, uint32_t number, uint64_t head, size_t index,
                  std::vector<KeyMatch>& out) const;

  // A key is the page's common prefix, then a head of up to eight bytes, which is compared as a
  // number, and then a tail.
  size_t count_ = 0;
  std::string_view prefix_;
  size_t head_bytes_ = 0;
  // A head lies in the `window_` entries that start `window_before_` entries before the entry at
  // which the heads' line has that value.
  size_t window_before_ = 0;
  size_t window_ = 0;
  Numbers heads_;
  Numbers lengths_;
  Numbers tail_starts_;
  std::string_view tails_;
  Numbers files_;
  Numbers positions_;
  Numbers row_ids_;
};

}  // namespace tarn::cdc
