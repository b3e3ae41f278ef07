#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

// Encodes flat columns as Parquet data pages of version 1: as plain values, as indexes into a
// dictionary or, for integers, as packed differences.
namespace tarn::parquet {

// The values are those of CompressionCodec in parquet.thrift.
enum class Codec : uint8_t { kUncompressed = 0, kSnappy = 1, kZstd = 6 };

// A page ends once its values take this many bytes, so that the page fits in a processor's cache.
constexpr size_t kPageBytes = size_t{512} << 10;

// The pages of one column of one row group.
struct ColumnChunk {
  std::string dictionary_page;  // Empty if there is no dictionary.
  std::vector<std::string> data_pages;
  int index_pages = 0;  // How many of the data pages refer to the dictionary.
  int delta_pages = 0;  // How many are DELTA_BINARY_PACKED.
  int64_t uncompressed_bytes = 0;

  int64_t null_count = 0;
  std::optional<int64_t> nan_count;
  // The bounds, encoded as Statistics has them. A bound that is not exact is a shortened string.
  std::optional<std::string> lower;
  std::optional<std::string> upper;
  bool is_lower_exact = true;
  bool is_upper_exact = true;
};

struct ColumnOptions {
  Codec codec = Codec::kUncompressed;
  bool is_required = false;
  int fixed_bytes = 0;        // The length of a decimal or a UUID.
  bool packs_deltas = false;  // Whether integers may be DELTA_BINARY_PACKED.
};

// Encodes one column of one row group, as the rows arrive. Not thread-safe.
//
// T is bool, int32_t, int64_t, float, double or std::string_view, for the physical types of those
// names. Int128 is for a decimal and UInt128 for a UUID, which are both stored as fixed-length
// bytes.
template <typename T>
class ColumnEncoder {
 public:
  using Bound = std::conditional_t<std::is_same_v<T, std::string_view>, std::string, T>;

  explicit ColumnEncoder(const ColumnOptions& options) : options_(options) {}

  // `values` has no entry for a null. `is_defined` has 0 or 1 for each row, and may be empty if no
  // row is null. One call's rows go into one page.
  void Append(std::span<const T> values, std::span<const uint8_t> is_defined);

  // The bytes that the values so far take without compression.
  size_t raw_bytes() const;
  // The exact bounds of the values that are not NaN. Nothing if there is no such value.
  const std::optional<std::pair<Bound, Bound>>& bounds() const { return bounds_; }

  // Leaves the bounds of strings for the caller to fill in, since only the caller knows how their
  // type may be shortened.
  ColumnChunk Finish();

 private:
  static constexpr bool kHasDictionary =
      sizeof(T) == 4 || sizeof(T) == 8 || std::is_same_v<T, std::string_view>;

  void AppendPlain(std::span<const T> values, std::string& out) const;
  void Widen(std::span<const T> values);
  void AppendIndexes(std::span<const T> values);
  T Entry(uint32_t index) const;
  uint32_t& SlotOf(T value);
  bool DictionaryPays() const;
  void EndDictionary();
  void EndPage(std::string_view values, int encoding);
  void EndPlainPage();

  ColumnOptions options_;
  ColumnChunk chunk_;
  std::optional<std::pair<Bound, Bound>> bounds_;

  // These hold the open page.
  size_t page_rows_ = 0;
  std::vector<uint8_t> levels_;  // Empty until the page has a null.
  std::string plain_;
  std::vector<uint32_t> indexes_;

  bool uses_dictionary_ = kHasDictionary;
  std::string dictionary_;           // The entries, in the plain encoding.
  std::vector<uint32_t> offsets_;    // Where each entry starts in `dictionary_`.
  std::vector<uint32_t> slots_;      // An open-addressing hash table of indexes, each plus one.
  size_t indexed_string_bytes_ = 0;  // The total length of the strings that indexes stand for.
};

}  // namespace tarn::parquet
