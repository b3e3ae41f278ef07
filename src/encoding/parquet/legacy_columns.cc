#include "encoding/parquet/legacy_columns.h"

#include <algorithm>
#include <cstring>

#include "base/legacy_calendar.h"
#include "encoding/parquet/fields.h"
#include "encoding/parquet/thrift.h"

namespace tarn::parquet {
namespace {

constexpr int64_t kMillisPerDay = 86'400'000;

// The text that follows the first `word` in `text`. memmem is many times quicker than find.
std::optional<std::string_view> After(std::string_view text, std::string_view word) {
  const void* found = ::memmem(text.data(), text.size(), word.data(), word.size());
  if (found == nullptr) return std::nullopt;
  return text.substr(static_cast<const char*>(found) - text.data() + word.size());
}

// The key-value metadata comes after the row groups. Searching the raw bytes for Spark's keys
// avoids decoding the row groups of files that cannot be legacy.
bool MayBeLegacy(std::string_view footer) {
  constexpr size_t kValueHeaderBytes = 2;
  std::optional<std::string_view> rest = After(footer, kSparkVersionKey);
  if (rest && After(footer, kSparkLegacyKeyPrefix)) return true;
  for (; rest; rest = After(*rest, kSparkVersionKey)) {
    if (rest->substr(std::min(kValueHeaderBytes, rest->size())) < kGregorianSparkVersion)
      return true;
  }
  return false;
}

const Thrift* FindIn(const Thrift* parent, int id) {
  return parent != nullptr ? parent->Find(id) : nullptr;
}

std::map<std::string, std::string> KeyValues(const Thrift& file) {
  std::map<std::string, std::string> pairs;
  const Thrift* list = file.Find(kKeyValues);
  if (list == nullptr) return pairs;
  for (const Thrift& pair : list->children) {
    const Thrift* key = pair.Find(kKey);
    const Thrift* value = pair.Find(kValue);
    if (key != nullptr) pairs[key->bytes] = value != nullptr ? value->bytes : "";
  }
  return pairs;
}

// The lowest stored value that needs no rebasing, or nothing if the leaf is never rebased.
std::optional<int64_t> FirstModern(const Thrift& leaf, const LegacyCalendar& calendar) {
  if (NumberOf(leaf, kPhysicalType) == kInt96)
    return calendar.has_int96 ? std::optional(INT64_MAX) : std::nullopt;
  if (!calendar.has_datetimes) return std::nullopt;
  const int64_t converted = NumberOf(leaf, kConvertedType);
  const Thrift* logical = leaf.Find(kLogicalType);
  if (converted == kConvertedDate || FindIn(logical, kLogicalDate) != nullptr)
    return kFirstGregorianDay;
  const Thrift* timestamp = FindIn(logical, kLogicalTimestamp);
  const Thrift* is_instant = FindIn(timestamp, kIsAdjustedToUtc);
  if (is_instant != nullptr && is_instant->type == Thrift::kFalse) return std::nullopt;
  const Thrift* unit = FindIn(timestamp, kTimeUnit);
  if (converted == kConvertedTimestampMillis || FindIn(unit, kMillis) != nullptr)
    return kFirstDayOf1900 * kMillisPerDay;
  if (converted == kConvertedTimestampMicros || FindIn(unit, kMicros) != nullptr)
    return kFirstDayOf1900 * kMillisPerDay * 1000;
  return std::nullopt;
}

// Returns whether the chunk may hold a value below `first_modern`, and if so drops its bounds.
bool DropBoundsIfLegacy(Thrift& chunk, int64_t first_modern) {
  Thrift* metadata = chunk.Find(kChunkMetadata);
  Thrift* statistics = metadata != nullptr ? metadata->Find(kChunkStatistics) : nullptr;
  if (statistics == nullptr) return true;
  const Thrift* min = statistics->Find(statistics->Find(kMin) != nullptr ? kMin : kSignedMin);
  const size_t size = min != nullptr ? min->bytes.size() : 0;
  if ((size == sizeof(int32_t) && ByteReader(min->bytes).Little<int32_t>() >= first_modern) ||
      (size == sizeof(int64_t) && ByteReader(min->bytes).Little<int64_t>() >= first_modern))
    return false;
  std::erase_if(statistics->children, [](const Thrift& field) {
    return field.id == kMin || field.id == kMax || field.id == kSignedMin || field.id == kSignedMax;
  });
  return true;
}

}  // namespace

std::optional<LegacyColumns> TakeLegacyColumns(std::string& footer) {
  if (!MayBeLegacy(footer)) return std::nullopt;
  ByteReader input(footer);
  Thrift file = Thrift::Read(input, Thrift::kStruct);
  const LegacyCalendar calendar = LegacyCalendar::Of(KeyValues(file));
  const Thrift* schema = file.Find(kSchema);
  Thrift* groups = file.Find(kRowGroups);
  if (schema == nullptr || groups == nullptr) return std::nullopt;

  std::vector<std::optional<int64_t>> first_modern;
  for (const Thrift& element : schema->children) {
    if (IsLeaf(element)) first_modern.push_back(FirstModern(element, calendar));
  }
  std::vector<bool> leaves(first_modern.size());
  for (Thrift& group : groups->children) {
    Thrift* chunks = group.Find(kGroupColumns);
    if (chunks == nullptr || chunks->children.size() != leaves.size())
      Fail(sqlstate::kCorrupt, "a row group's columns do not match the Parquet schema");
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (first_modern[i] && DropBoundsIfLegacy(chunks->children[i], *first_modern[i]))
        leaves[i] = true;
    }
  }
  if (std::ranges::count(leaves, true) == 0) return std::nullopt;
  footer.clear();
  file.Write(footer);
  return LegacyColumns{.leaves = std::move(leaves), .zone = calendar.zone};
}

}  // namespace tarn::parquet
