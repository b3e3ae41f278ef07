#include "cdc/index/key_page.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/sort_bytes.h"

namespace tarn::cdc {
namespace {

constexpr size_t kWordBytes = sizeof(uint64_t);

// A line through the first and the last of some numbers, and how far the numbers stray from it.
struct Line {
  explicit Line(std::span<const uint64_t> numbers) {
    if (numbers.back() > numbers.front())
      slope = (numbers.back() - numbers.front()) / (numbers.size() - 1);
    for (size_t i = 0; i < numbers.size(); ++i) {
      const auto distance = static_cast<int64_t>(numbers[i] - numbers.front() - slope * i);
      lowest = std::min(lowest, distance);
      highest = std::max(highest, distance);
    }
  }

  uint64_t slope = 0;
  int64_t lowest = 0;
  int64_t highest = 0;
};

// A page has all its headers first, so that opening the page touches little memory.
void AppendNumbers(std::span<const uint64_t> numbers, const Line& line, std::string& headers,
                   std::string& out) {
  const uint64_t base = numbers.front() + line.lowest;
  const size_t width = (std::bit_width(static_cast<uint64_t>(line.highest) - line.lowest) + 7) / 8;
  for (const uint64_t number : {base, line.slope, uint64_t{width}}) AppendVarint(headers, number);
  if (width == 0) return;
  char* distances = Extend(out, numbers.size() * width + kWordBytes);
  for (size_t i = 0; i < numbers.size(); ++i) {
    const uint64_t distance = numbers[i] - base - line.slope * i;
    std::memcpy(distances + i * width, &distance, kWordBytes);
  }
  out.resize(out.size() - kWordBytes);
}

uint64_t HeadOf(std::string_view key, size_t prefix_bytes, size_t head_bytes) {
  return head_bytes == 0 ? 0 : BigEndianWord(key, prefix_bytes) >> 8 * (kWordBytes - head_bytes);
}

std::string_view From(std::string_view bytes, size_t offset) {
  return bytes.substr(std::min(offset, bytes.size()));
}

}  // namespace

std::string EncodeKeyPage(std::span<const std::string_view> keys,
                          std::span<const RowPlace> places) {
  const size_t count = keys.size();
  const size_t prefix_bytes =
      std::ranges::mismatch(keys.front(), keys.back()).in1 - keys.front().begin();
  const size_t longest = std::ranges::max(keys, {}, &std::string_view::size).size();
  const size_t head_bytes = std::min(longest - prefix_bytes, kWordBytes);
  std::string page;
  for (const size_t number : {count, head_bytes, prefix_bytes}) AppendVarint(page, number);
  page += keys.front().substr(0, prefix_bytes);

  std::vector<uint64_t> numbers(count);
  for (size_t i = 0; i < count; ++i) numbers[i] = HeadOf(keys[i], prefix_bytes, head_bytes);
  const Line line(numbers);
  // Distances within a wider range than this could have wrapped.
  const bool has_line = line.slope > 0 && numbers.back() - numbers.front() < uint64_t{1} << 62;
  const uint64_t before = has_line ? line.highest / line.slope + 1 : count;
  const uint64_t after = has_line ? -line.lowest / line.slope + 2 : count;
  AppendVarint(page, std::min<uint64_t>(before, count));
  AppendVarint(page, std::min<uint64_t>(before + after, count));
  std::string distances;
  AppendNumbers(numbers, line, page, distances);

  const auto append_each = [&](const auto& number_at) {
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = number_at(i);
    AppendNumbers(numbers, Line(numbers), page, distances);
  };
  append_each([&](size_t i) { return keys[i].size(); });
  append_each([&](size_t i) { return places[i].file; });
  append_each([&](size_t i) { return places[i].position; });
  append_each([&](size_t i) { return places[i].row_id; });
  std::string tails;
  numbers.push_back(0);
  append_each([&](size_t i) {
    const size_t start = tails.size();
    if (i < count && keys[i].size() > prefix_bytes + head_bytes)
      tails += keys[i].substr(prefix_bytes + head_bytes);
    return start;
  });
  // The padding lets every distance be read as a whole word.
  return page.append(distances).append(tails).append(kWordBytes, '\0');
}

void KeyPage::Numbers::ReadHeader(ByteReader& in) {
  base = in.Varint();
  slope = in.Varint();
  width = std::min(in.Varint(), kWordBytes);
  mask = width == 0 ? 0 : UINT64_MAX >> 8 * (kWordBytes - width);
}

KeyPage::KeyPage(std::string_view bytes) {
  ByteReader in(ByteReader(bytes).Take(bytes.size() - kWordBytes));
  count_ = std::clamp<uint64_t>(in.Varint(), 1, UINT32_MAX);
  head_bytes_ = std::min(in.Varint(), kWordBytes);
  prefix_ = in.Take(in.Varint());
  window_before_ = in.Varint();
  window_ = std::clamp<uint64_t>(in.Varint(), 1, count_);
  const std::array all = {&heads_, &lengths_, &files_, &positions_, &row_ids_, &tail_starts_};
  for (Numbers* numbers : all) numbers->ReadHeader(in);
  for (Numbers* numbers : all) {
    const size_t count = count_ + (numbers == &tail_starts_ ? 1 : 0);
    numbers->distances = in.Take(count * numbers->width).data();
  }
  tails_ = in.Take(in.remaining());
}

std::string_view KeyPage::TailAt(size_t index) const {
  const uint64_t start = tail_starts_[index];
  return From(tails_, start).substr(0, tail_starts_[index + 1] - start);
}

void KeyPage::AppendKey(size_t index, std::string& out) const {
  out += prefix_;
  if (head_bytes_ == 0) return;
  const uint64_t head = __builtin_bswap64(heads_[index] << 8 * (kWordBytes - head_bytes_));
  out.append(reinterpret_cast<const char*>(&head),
             std::min<uint64_t>(head_bytes_, lengths_[index] - prefix_.size()));
  if (!tails_.empty()) out += TailAt(index);
}

uint64_t KeyPage::FixedBits(size_t prefix_bytes) const {
  const size_t tail_offset = prefix_.size() + head_bytes_;
  const size_t free_bytes = tail_offset - std::clamp(prefix_bytes, prefix_.size(), tail_offset);
  return free_bytes == kWordBytes ? 0 : UINT64_MAX << 8 * free_bytes;
}

// A page of a small segment gets about as many probes as it has keys, and few of those find a key.
// A bitmap of the heads' hashes then costs less than a search for each probe.
std::vector<KeyPage::Candidate> KeyPage::Candidates(std::span<const KeyProbe> probes) const {
  std::vector<Candidate> candidates(probes.size());
  size_t shortest_prefix = SIZE_MAX;
  for (uint32_t i = 0; i < probes.size(); ++i) {
    candidates[i] = {i, HeadOf(probes[i].from, prefix_.size(), head_bytes_)};
    shortest_prefix = std::min(shortest_prefix, probes[i].prefix_bytes);
  }
  if (probes.size() * 8 < count_ || window_ <= 4) return candidates;

  const int bits = std::bit_width(count_) + 4;
  const uint64_t fixed_bits = FixedBits(shortest_prefix);
  const auto bit_of = [&](uint64_t head) {
    return (head & fixed_bits) * 0x9E37'79B9'7F4A'7C15 >> (64 - bits);
  };
  std::vector<uint8_t> bitmap(size_t{1} << (bits - 3));
  const Numbers heads = heads_;  // A copy, since a write to a byte might otherwise change it.
  for (size_t i = 0, count = count_; i < count; ++i) {
    const uint64_t bit = bit_of(heads[i]);
    bitmap[bit / 8] |= 1 << bit % 8;
  }
  size_t kept = 0;
  for (const Candidate candidate : candidates) {
    const uint64_t bit = bit_of(candidate.head);
    candidates[kept] = candidate;
    kept += bitmap[bit / 8] >> bit % 8 & 1;
  }
  candidates.resize(kept);
  return candidates;
}

void KeyPage::Find(std::span<const KeyProbe> probes, uint32_t first_number,
                   std::vector<KeyMatch>& out) const {
  // Several binary searches go step by step together, so that their cache misses overlap.
  constexpr size_t kTogether = 32;
  std::array<size_t, kTogether> indexes;
  const Numbers heads = heads_;
  const uint64_t first_head = heads[0];
  const bool has_window = window_ < count_ && heads.slope > 0;
  const std::vector<Candidate> all = Candidates(probes);
  for (size_t first = 0; first < all.size(); first += kTogether) {
    const auto some = std::span(all).subspan(first, std::min(kTogether, all.size() - first));
    for (size_t i = 0; i < some.size(); ++i) {
      const uint64_t guess =
          has_window ? (std::max(some[i].head, first_head) - first_head) / heads.slope : 0;
      indexes[i] = std::min(guess - std::min<uint64_t>(guess, window_before_), count_ - window_);
    }
    for (size_t left = window_; left > 1; left -= left / 2) {
      // A mask, where a condition would become a branch that cannot be predicted.
      for (size_t i = 0; i < some.size(); ++i)
        indexes[i] += left / 2 & -size_t{heads[indexes[i] + left / 2 - 1] < some[i].head};
    }
    for (size_t i = 0; i < some.size() && !tails_.empty(); ++i)
      __builtin_prefetch(tails_.data() + std::min(tail_starts_[indexes[i]], tails_.size()));
    for (size_t i = 0; i < some.size(); ++i) {
      const auto [probe, head] = some[i];
      // Most probes that find nothing end here.
      if (probes[probe].prefix_bytes >= prefix_.size() + head_bytes_ && heads[indexes[i]] > head)
        continue;
      AddMatches(probes[probe], first_number + probe, head, indexes[i], out);
    }
  }
}

// `head` is the probe's head, and `index` is at most one before the first entry with such a head or
// a higher one.
void KeyPage::AddMatches(const KeyProbe& probe, uint32_t number, uint64_t head, size_t index,
                         std::vector<KeyMatch>& out) const {
  const size_t tail_offset = prefix_.size() + head_bytes_;
  const std::string_view tail = From(probe.from, tail_offset);
  if (probe.prefix_bytes < prefix_.size() && probe.from < prefix_) {
    index = 0;
  } else {
    if (heads_[index] < head) ++index;
    if (!tail.empty() && index < count_ && heads_[index] == head && TailAt(index) < tail) {
      const auto rest = std::views::iota(index, count_);
      index += std::ranges::partition_point(
                   rest, [&](size_t i) { return heads_[i] == head && TailAt(i) < tail; }) -
               rest.begin();
    }
  }

  const uint64_t fixed_bits = FixedBits(probe.prefix_bytes);
  const std::string_view fixed_tail = From(probe.prefix(), tail_offset);
  for (; index < count_ && ((heads_[index] ^ head) & fixed_bits) == 0 &&
         (fixed_tail.empty() || TailAt(index).starts_with(fixed_tail));
       ++index)
    out.push_back({.probe = number, .place = PlaceAt(index)});
}

}  // namespace tarn::cdc
