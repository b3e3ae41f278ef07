// Tests the sorting and searching of keys against the standard library's.

#include <gtest/gtest.h>

#include <random>

#include "base/sort_bytes.h"
#include "cdc/index/key_page.h"

namespace tarn::test {
namespace {

// Returns `length` bytes, each one of `choices` values. Few choices give long common prefixes.
std::string AnyBytes(std::mt19937_64& random, size_t length, unsigned choices) {
  std::string bytes;
  while (bytes.size() < length) bytes.push_back(static_cast<char>(random() % choices * 85));
  return bytes;
}

TEST(SortedOrder, AgreesWithComparingTheStrings) {
  for (int round = 0; round < 300; ++round) {
    std::mt19937_64 random(round);
    const std::string prefix(random() % 4 == 0 ? 300 : random() % 12, 'p');
    const unsigned choices = 1U << random() % 9;
    std::vector<std::string> strings(random() % 3'000);
    for (std::string& bytes : strings) bytes = prefix + AnyBytes(random, random() % 20, choices);
    const std::vector<std::string_view> views(strings.begin(), strings.end());
    std::vector<std::string> sorted;
    for (const uint32_t index : SortedOrder(views)) sorted.push_back(strings[index]);
    std::ranges::sort(strings);
    ASSERT_TRUE(sorted == strings) << "round " << round;
  }
}

// A key of `key_bytes` bytes that is evenly spaced, or else random, and then a random sequence.
std::string AnyEntry(std::mt19937_64& random, uint64_t spacing, size_t key_bytes,
                     size_t sequence_bytes) {
  std::string entry;
  if (spacing > 0) AppendBig(entry, random() % 2'000 * spacing, static_cast<int>(key_bytes));
  entry += AnyBytes(random, key_bytes - entry.size(), key_bytes % 2 == 0 ? 2 : 256);
  return entry + AnyBytes(random, sequence_bytes, 3);
}

TEST(KeyPage, FindsWhatASearchOfItsKeysFinds) {
  size_t match_count = 0;
  for (int round = 0; round < 1'500; ++round) {
    std::mt19937_64 random(round);
    const uint64_t spacing = random() % 3 == 0 ? 0 : (random() >> random() % 64) / 2'000 + 1;
    const size_t key_bytes = 1 + random() % 14;
    const size_t sequence_bytes = random() % 2 == 0 ? 0 : random() % 10;
    const auto any_entries = [&] {
      std::vector<std::string> entries(1 + (random() % 1'500 >> random() % 10));
      for (std::string& entry : entries)
        entry = AnyEntry(random, spacing, key_bytes, sequence_bytes);
      std::ranges::sort(entries);
      return entries;
    };
    const std::vector<std::string> keys = any_entries();
    std::vector<cdc::RowPlace> places;
    for (uint64_t i = 0; i < keys.size(); ++i)
      places.push_back({static_cast<uint32_t>(random() % 3), i, static_cast<int64_t>(random())});
    const std::string bytes =
        cdc::EncodeKeyPage(std::vector<std::string_view>(keys.begin(), keys.end()), places);
    const cdc::KeyPage page(bytes);
    ASSERT_EQ(page.size(), keys.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      std::string key;
      page.AppendKey(i, key);
      const cdc::RowPlace place = page.PlaceAt(i);
      ASSERT_EQ(std::tie(key, place.file, place.position, place.row_id),
                std::tie(keys[i], places[i].file, places[i].position, places[i].row_id));
    }

    std::vector<std::string> wanted = any_entries();
    wanted.insert(wanted.end(), {keys.front(), keys[keys.size() / 2], keys.back()});
    std::vector<cdc::KeyProbe> probes;
    std::vector<std::pair<uint32_t, uint64_t>> expected;
    for (std::string& from : wanted) {
      if (round % 2 == 0) from.resize(key_bytes);
      const std::string_view prefix = std::string_view(from).substr(0, key_bytes);
      if (from > keys.back() || (from < keys.front() && !keys.front().starts_with(prefix)))
        continue;
      for (auto key = std::ranges::lower_bound(keys, from);
           key != keys.end() && key->starts_with(prefix); ++key)
        expected.emplace_back(probes.size(), key - keys.begin());
      probes.push_back({.from = from, .prefix_bytes = key_bytes});
    }
    std::vector<cdc::KeyMatch> matches;
    page.Find(probes, 0, matches);
    std::vector<std::pair<uint32_t, uint64_t>> found;
    for (const cdc::KeyMatch& match : matches)
      found.emplace_back(match.probe, match.place.position);
    ASSERT_TRUE(found == expected) << "round " << round;
    match_count += found.size();
  }
  EXPECT_GT(match_count, 10'000);
}

}  // namespace
}  // namespace tarn::test
