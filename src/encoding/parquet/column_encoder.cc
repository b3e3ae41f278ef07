#include "encoding/parquet/column_encoder.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/compression.h"
#include "base/hash.h"
#include "base/sort_bytes.h"
#include "encoding/parquet/bit_packing.h"
#include "encoding/parquet/fields.h"

namespace tarn::parquet {
namespace {

template <typename T>
constexpr bool kIsString = std::is_same_v<T, std::string_view>;

std::string PackBooleans(std::string_view booleans) {
  std::string packed((booleans.size() + 7) / 8, '\0');
  for (size_t i = 0; i < booleans.size(); ++i)
    packed[i / 8] = static_cast<char>(packed[i / 8] | booleans[i] << i % 8);
  return packed;
}

// A float is compared by its bits, so that a dictionary keeps -0 apart from 0.
template <typename T>
auto Identity(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>(value);
  } else {
    return value;
  }
}

// Compresses `body`, and puts its header before it. `details` is the header's part for pages of
// this `type`.
template <typename T>
std::string MakePage(Codec codec, PageType type, Thrift details, std::string_view body,
                     ColumnChunk& chunk) {
  std::string compressed;
  if (codec != Codec::kUncompressed)
    compressed = codec == Codec::kZstd
                     ? Zstd(body, kIsString<T> ? ZstdInput::kText : ZstdInput::kNumbers)
                     : Snappy(body);
  const std::string_view stored = codec == Codec::kUncompressed ? body : compressed;
  if (std::max(body.size(), stored.size()) > INT32_MAX)
    Fail(sqlstate::kLimit, "A value of about {} bytes is too long for Parquet", body.size());
  std::string page;
  Thrift::Struct(0, {Thrift::I32(kPageType, type), Thrift::I32(kPageRawBytes, std::ssize(body)),
                     Thrift::I32(kPageStoredBytes, std::ssize(stored)), std::move(details)})
      .Write(page);
  chunk.uncompressed_bytes += std::ssize(page) + std::ssize(body);
  page += stored;
  return page;
}

}  // namespace

// Appends the plain encoding of `values`, except that a boolean takes a whole byte.
template <typename T>
void ColumnEncoder<T>::AppendPlain(std::span<const T> values, std::string& out) const {
  if constexpr (kIsString<T>) {
    size_t bytes = values.size() * sizeof(uint32_t);
    for (const std::string_view value : values) bytes += value.size();
    char* next = Extend(out, bytes);
    for (const std::string_view value : values) {
      const auto length = static_cast<uint32_t>(value.size());
      std::memcpy(next, &length, sizeof(length));
      next = std::copy(value.begin(), value.end(), next + sizeof(length));
    }
  } else if constexpr (sizeof(T) == sizeof(Int128)) {
    for (const T value : values) {
      const std::array<uint64_t, 2> big_endian = {
          __builtin_bswap64(static_cast<uint64_t>(value >> 64)),
          __builtin_bswap64(static_cast<uint64_t>(value))};
      out.append(
          reinterpret_cast<const char*>(big_endian.data()) + sizeof(T) - options_.fixed_bytes,
          options_.fixed_bytes);
    }
  } else {
    out.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  }
}

template <typename T>
void ColumnEncoder<T>::Append(std::span<const T> values, std::span<const uint8_t> is_defined) {
  const size_t rows = std::max(values.size(), is_defined.size());
  if (rows > values.size()) {
    levels_.resize(page_rows_, 1);
    levels_.insert(levels_.end(), is_defined.begin(), is_defined.end());
    chunk_.null_count += static_cast<int64_t>(rows - values.size());
  }
  page_rows_ += rows;
  if constexpr (std::is_floating_point_v<T>) {
    chunk_.nan_count = chunk_.nan_count.value_or(0) +
                       std::ranges::count_if(values, [](T value) { return std::isnan(value); });
  }
  if constexpr (kHasDictionary) {
    if (uses_dictionary_) {
      // So many values show whether they repeat.
      constexpr size_t kSampleValues = 2'048;
      constexpr size_t kMaxEntries = 32'768;
      AppendIndexes(values);
      if (offsets_.size() > kMaxEntries || dictionary_.size() > 2 * kPageBytes ||
          (indexes_.size() >= kSampleValues && !DictionaryPays()))
        EndDictionary();
      return;
    }
  }
  Widen(values);
  AppendPlain(values, plain_);
  if (plain_.size() >= kPageBytes) EndPlainPage();
}

template <typename T>
size_t ColumnEncoder<T>::raw_bytes() const {
  return chunk_.uncompressed_bytes + plain_.size() + indexes_.size() * sizeof(uint32_t) +
         (kIsString<T> ? indexed_string_bytes_ : dictionary_.size());
}

template <typename T>
void ColumnEncoder<T>::Widen(std::span<const T> values) {
  if constexpr (std::is_floating_point_v<T>) {
    while (!values.empty() && std::isnan(values[0])) values = values.subspan(1);
  }
  if (values.empty()) return;
  T lowest = bounds_ ? T{bounds_->first} : values[0];
  T highest = bounds_ ? T{bounds_->second} : values[0];
  if constexpr (kIsString<T>) {
    // Sorted values would otherwise raise the highest bound one by one.
    highest = std::max(highest, values.back());
    // The first eight bytes settle most comparisons without a call.
    uint64_t lowest_word = BigEndianWord(lowest, 0);
    uint64_t highest_word = BigEndianWord(highest, 0);
    for (const T value : values) {
      const uint64_t word = BigEndianWord(value, 0);
      if (word <= lowest_word && value < lowest)
        std::tie(lowest, lowest_word) = std::pair(value, word);
      if (word >= highest_word && value > highest)
        std::tie(highest, highest_word) = std::pair(value, word);
    }
  } else {
    // A NaN is neither lower nor higher.
    for (const T value : values) {
      lowest = value < lowest ? value : lowest;
      highest = value > highest ? value : highest;
    }
  }
  if constexpr (std::is_floating_point_v<T>) {
    // Other engines order -0 below +0.
    if (lowest == 0) lowest = -T{0};
    if (highest == 0) highest = T{0};
  }
  bounds_ = std::pair(Bound(lowest), Bound(highest));
}

template <typename T>
T ColumnEncoder<T>::Entry(uint32_t index) const {
  if constexpr (kIsString<T>) {
    const char* entry = dictionary_.data() + offsets_[index];
    return {entry + sizeof(uint32_t), Load<uint32_t>(entry)};
  } else {
    return Load<T>(dictionary_.data() + index * sizeof(T));
  }
}

template <typename T>
uint32_t& ColumnEncoder<T>::SlotOf(T value) {
  size_t slot = 0;
  if constexpr (kIsString<T>) {
    slot = Hash(value);
  } else {
    slot = Hash({reinterpret_cast<const char*>(&value), sizeof(value)});
  }
  for (;; ++slot) {
    uint32_t& entry = slots_[slot & (slots_.size() - 1)];
    if (entry == 0 || Identity(Entry(entry - 1)) == Identity(value)) return entry;
  }
}

template <typename T>
void ColumnEncoder<T>::AppendIndexes(std::span<const T> values) {
  const size_t known = offsets_.size();
  if (2 * (known + values.size()) > slots_.size()) {
    slots_.assign(std::bit_ceil(3 * (known + values.size())), 0);
    for (uint32_t index = 0; index < known; ++index) SlotOf(Entry(index)) = index + 1;
  }
  for (const T& value : values) {
    uint32_t& slot = SlotOf(value);
    if (slot == 0) {
      offsets_.push_back(dictionary_.size());
      AppendPlain(std::span(&value, 1), dictionary_);
      slot = offsets_.size();
    }
    indexes_.push_back(slot - 1);
    if constexpr (kIsString<T>) indexed_string_bytes_ += value.size();
  }
  if constexpr (kHasDictionary) {
    std::vector<T> added;
    for (size_t index = known; index < offsets_.size(); ++index) added.push_back(Entry(index));
    Widen(added);
  }
}

template <typename T>
bool ColumnEncoder<T>::DictionaryPays() const {
  return offsets_.size() * 32 < indexes_.size() * 31;
}

// Parquet lets the plain pages of later values follow the pages that use the dictionary.
template <typename T>
void ColumnEncoder<T>::EndDictionary() {
  if (DictionaryPays()) {
    chunk_.dictionary_page =
        MakePage<T>(options_.codec, kDictionaryPage,
                    Thrift::Struct(kPageDictionary, {Thrift::I32(kPageValues, std::ssize(offsets_)),
                                                     Thrift::I32(kPageEncoding, kPlain)}),
                    dictionary_, chunk_);
    const int width = std::max(1, std::bit_width(offsets_.size() - 1));
    std::string encoded(1, static_cast<char>(width));
    AppendHybrid<uint32_t>(indexes_, width, encoded);
    EndPage(encoded, kRleDictionary);
    chunk_.index_pages = 1;
  } else {
    for (const uint32_t index : indexes_) {
      const T value = Entry(index);
      AppendPlain(std::span(&value, 1), plain_);
    }
    indexed_string_bytes_ = 0;
  }
  uses_dictionary_ = false;
  std::string().swap(dictionary_);
  for (std::vector<uint32_t>* numbers : {&indexes_, &offsets_, &slots_})
    std::vector<uint32_t>().swap(*numbers);
}

template <typename T>
void ColumnEncoder<T>::EndPage(std::string_view values, int encoding) {
  std::string body;
  if (!options_.is_required) {
    std::string levels;
    if (levels_.empty()) {
      AppendVarint(levels, page_rows_ << 1);
      levels.push_back(1);
    } else {
      levels_.resize(page_rows_, 1);
      AppendHybrid<uint8_t>(levels_, 1, levels);
    }
    body.reserve(sizeof(uint32_t) + levels.size() + values.size());
    AppendLittle<uint32_t>(body, levels.size());
    values = body.append(levels).append(values);
  }
  chunk_.data_pages.push_back(MakePage<T>(
      options_.codec, kDataPage,
      Thrift::Struct(kPageData, {Thrift::I32(kPageValues, static_cast<int64_t>(page_rows_)),
                                 Thrift::I32(kPageEncoding, encoding),
                                 Thrift::I32(kPageDefinitionEncoding, kRle),
                                 Thrift::I32(kPageRepetitionEncoding, kRle)}),
      values, chunk_));
  page_rows_ = 0;
  levels_.clear();
}

template <typename T>
void ColumnEncoder<T>::EndPlainPage() {
  if constexpr (std::is_same_v<T, bool>) plain_ = PackBooleans(plain_);
  Encoding encoding = kPlain;
  if constexpr (std::is_same_v<T, int32_t> || std::is_same_v<T, int64_t>) {
    constexpr size_t kMinDeltas = 128;
    // No common writer follows a dictionary with differences in a page of version 1.
    if (options_.packs_deltas && chunk_.index_pages == 0 &&
        plain_.size() >= kMinDeltas * sizeof(T) &&
        HasSmallDeltas(bounds_.value().first, bounds_.value().second)) {
      std::string deltas;
      AppendDeltas<T>(plain_, deltas);
      plain_ = deltas;
      encoding = kDeltaBinaryPacked;
      ++chunk_.delta_pages;
    }
  }
  EndPage(plain_, encoding);
  plain_.clear();
}

template <typename T>
ColumnChunk ColumnEncoder<T>::Finish() {
  if (uses_dictionary_) EndDictionary();
  if (page_rows_ > 0) EndPlainPage();
  if constexpr (!kIsString<T>) {
    // Readers that predate nan_count would take the bounds to cover a NaN too.
    if (bounds_ && chunk_.nan_count.value_or(0) == 0) {
      AppendPlain(std::span<const T>(&bounds_->first, 1), chunk_.lower.emplace());
      AppendPlain(std::span<const T>(&bounds_->second, 1), chunk_.upper.emplace());
    }
  }
  return std::move(chunk_);
}

template class ColumnEncoder<bool>;
template class ColumnEncoder<int32_t>;
template class ColumnEncoder<int64_t>;
template class ColumnEncoder<float>;
template class ColumnEncoder<double>;
template class ColumnEncoder<std::string_view>;
template class ColumnEncoder<Int128>;
template class ColumnEncoder<UInt128>;

}  // namespace tarn::parquet
