#include "cdc/lookup/wave.h"

#include "cdc/events/ordered_bytes.h"
#include "engine/duck/io/parquet_writer.h"
#include "engine/duck/query/parallel.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/session/tables.h"

namespace tarn::cdc {
namespace {

// A slice becomes one row group, so a slice has that size unless threads would then sit idle.
size_t SliceCount(ClientContext& context, const Target& target,
                  const dd::ColumnDataCollection& events) {
  constexpr size_t kMinEvents = 16'384;
  const size_t threads = duck::ThreadCount(context);
  const size_t by_size =
      std::max(events.Count() / duck::kRowGroupRows,
               (events.SizeInBytes() + events.Count() * target.fetched_row_bytes) /
                   duck::RowGroupBytes(context));
  // Whole rounds of slices keep every thread busy to the end.
  if (by_size >= threads) return (by_size / threads + 1) * threads;
  return std::max(by_size + 1, std::min(threads, events.Count() / kMinEvents));
}

// A part is a range of keys whose events a few slices share. Each of those must look at all the
// part's keys, which costs less than copying the events apart.
constexpr size_t kMaxSharing = 4;

size_t PartCount(ClientContext& context, const Target& target,
                 const dd::ColumnDataCollection& events) {
  return (SliceCount(context, target, events) + kMaxSharing - 1) / kMaxSharing;
}

// Returns the three bits that a hash sets in one word of the Bloom filter. The hash's low bits
// choose the word.
uint64_t BloomBits(uint64_t hash) {
  return uint64_t{1} << (hash >> 58) | uint64_t{1} << (hash >> 52 & 63) |
         uint64_t{1} << (hash >> 46 & 63);
}

}  // namespace

std::vector<KeyRanges> Wave::Plan(ClientContext& context, const Target& target, Events events) {
  // Larger waves would save little: beside so many events, a pass over the table's keys is cheap.
  constexpr idx_t kMaxWaveBytes = idx_t{512} << 20;
  // With more parts, each would get too few rows of a chunk. A wave splits its parts further.
  constexpr size_t kMaxParts = 64;
  const idx_t max_events =
      std::min(duck::MemoryLimit(context) / 4, kMaxWaveBytes) / Slice::BytesPerKey(target);
  const size_t waves = events->Count() / max_events + 1;
  // A sample splits unevenly, and a part that comes out too large must be copied again.
  const size_t wanted_parts = PartCount(context, target, *events);
  const size_t parts_per_wave =
      (std::min(wanted_parts + wanted_parts / 4, kMaxParts) + waves - 1) / waves;
  KeyRanges parts =
      SplitByKey(context, std::move(events), target.ColumnOf(Target::kKey), waves * parts_per_wave);
  std::vector<KeyRanges> planned;
  for (size_t i = 0; i < parts.events.size(); ++i) {
    if (i % parts_per_wave == 0) {
      planned.emplace_back();
    } else {
      planned.back().starts.push_back(std::move(parts.starts[i - 1]));
    }
    planned.back().events.push_back(std::move(parts.events[i]));
  }
  return planned;
}

Wave::Wave(ClientContext& context, const Target& target, Events events)
    : Wave(context, target, SplitByKey(context, std::move(events), 0, 1)) {}

Wave::Wave(ClientContext& context, const Target& target, KeyRanges parts)
    : target_(target), bounds_(target.keys.size()) {
  // What each slice is made from: its events, and its bounds among those.
  std::vector<std::tuple<std::shared_ptr<const dd::ColumnDataCollection>, std::string, std::string>>
      sources;
  const size_t key_column = target.ColumnOf(Target::kKey);
  const auto for_each_part = [&](KeyRanges ranges, const auto& visit) {
    for (size_t i = 0; i < ranges.events.size(); ++i) {
      if (i > 0) ranges_.starts.push_back(ranges.starts[i - 1]);
      visit(std::move(ranges.events[i]));
    }
  };
  const auto share = [&](std::shared_ptr<const dd::ColumnDataCollection> events) {
    const size_t count = std::min(SliceCount(context, target, *events), kMaxSharing);
    std::string from;
    for (const std::string& start : ChooseStarts(*events, key_column, count)) {
      ranges_.starts.push_back(start);
      sources.emplace_back(events, std::exchange(from, start), start);
    }
    sources.emplace_back(std::move(events), from, "");
  };
  for_each_part(std::move(parts), [&](Events events) {
    const size_t count = PartCount(context, target, *events);
    for_each_part(SplitByKey(context, std::move(events), key_column, count), share);
  });
  slices_.resize(sources.size());
  duck::ParallelFor(context, slices_.size(), [&](size_t i) {
    const auto& [events, from, until] = sources[i];
    slices_[i] = std::make_unique<Slice>(context, target, events, from, until);
  });
  for (const auto& slice : slices_) {
    for (size_t i = 0; i < bounds_.size(); ++i)
      duck::MergeStats(bounds_[i], slice->key_bounds()[i]);
  }
  // The statement depends on the rows that have the wave's keys, even if none of them changes.
  if (target.loaded) engine::TablesOf(context).reads()->Add(*target.loaded, KeysPredicate());
}

void Wave::BuildBloomFilter() {
  size_t keys = 0;
  for (const auto& slice : slices_) keys += slice->keys().size();
  bloom_.resize(std::bit_ceil(keys / 3 + 1));
  const dd::ColumnDataCollection* added = nullptr;
  for (const auto& slice : slices_) {
    if (std::exchange(added, &slice->events()) == &slice->events()) continue;
    for (const DataChunk& chunk : added->Chunks({target_.keys.begin(), target_.keys.end()})) {
      const Vector hashes = HashRows(duck::FirstColumns(chunk, target_.keys.size()));
      for (const uint64_t hash : std::span(FlatVector::GetData<dd::hash_t>(hashes), chunk.size()))
        bloom_[hash & (bloom_.size() - 1)] |= BloomBits(hash);
    }
  }
}

std::string Wave::LowestSequence() const {
  std::string lowest = slices_.front()->lowest_sequence();
  for (const auto& slice : slices_) lowest = std::min(lowest, slice->lowest_sequence());
  return lowest;
}

void Wave::ForgetStoredRows() {
  for (const auto& slice : slices_) {
    for (Key& key : slice->keys()) key.is_stored = false;
  }
}

ParsedExpr Wave::KeyBounds() const {
  ParsedExpr all;
  for (size_t i = 0; i < target_.keys.size(); ++i) {
    const table::ColumnStats& bounds = bounds_[i];
    const LogicalType type = duck::ToDuck(target_.columns[target_.keys[i]].type);
    ParsedExpr key = duck::Column(Format("c{}", i));
    // The bounds are in the order of bytes, whatever the session's default collation.
    if (type.id() == LogicalTypeId::VARCHAR)
      key = dd::make_uniq<dd::CollateExpression>("binary", std::move(key));
    all = duck::And(std::move(all),
                    dd::make_uniq<dd::BetweenExpression>(
                        std::move(key), duck::Constant(duck::ToValue(bounds.lower, type)),
                        duck::Constant(duck::ToValue(bounds.upper, type))));
  }
  return all;
}

std::vector<Wave::Match> Wave::Probe(const DataChunk& rows) {
  std::call_once(bloom_once_, [&] { BuildBloomFilter(); });
  std::vector<const Vector*> columns = duck::FirstColumns(rows, target_.keys.size());
  const Vector hash_vector = HashRows(columns);
  const auto* hashes = FlatVector::GetData<dd::hash_t>(hash_vector);
  const idx_t row_count = rows.size();
  const uint64_t* bloom = bloom_.data();
  const size_t mask = bloom_.size() - 1;
  SelectionVector likely(row_count);
  dd::sel_t* likely_rows = likely.data();
  idx_t count = 0;
  for (idx_t row = 0; row < row_count; ++row) {
    likely_rows[count] = row;
    count += (~bloom[hashes[row] & mask] & BloomBits(hashes[row])) == 0 ? 1 : 0;
  }
  if (count == 0) return {};

  std::vector<Vector> sliced;
  sliced.reserve(columns.size());
  for (const Vector*& column : columns) column = &sliced.emplace_back(*column, likely, count);
  std::vector<OrderedRow> encoded;
  EncodeOrdered(columns, encoded);
  std::vector<Match> matches;
  for (idx_t i = 0; i < count; ++i) {
    if (encoded[i].has_null) continue;
    const size_t slice = ranges_.Find(encoded[i].bytes);
    const uint32_t key = slices_[slice]->Find(encoded[i].bytes);
    if (key != Slice::kNone) matches.push_back({.row = likely_rows[i], .slice = slice, .key = key});
  }
  return matches;
}

}  // namespace tarn::cdc
