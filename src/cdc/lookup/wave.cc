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
size_t SliceCount(ClientContext& context, const dd::ColumnDataCollection& events) {
  constexpr size_t kMinEvents = 16'384;
  const size_t threads = duck::ThreadCount(context);
  const size_t by_size =
      std::max(events.Count() / duck::kRowGroupRows, events.SizeInBytes() / duck::RowGroupBytes(context));
  return std::max(by_size + 1, std::min(threads, events.Count() / kMinEvents));
}

// Returns the three bits that a hash sets in one word of the Bloom filter. The hash's low bits
// choose the word.
uint64_t BloomBits(uint64_t hash) {
  return uint64_t{1} << (hash >> 58) | uint64_t{1} << (hash >> 52 & 63) |
         uint64_t{1} << (hash >> 46 & 63);
}

}  // namespace

Wave::Wave(ClientContext& context, const Target& target, Events events) : target_(target) {
  const size_t count = SliceCount(context, *events);
  ranges_ = SplitByKey(context, target, std::move(events), count);
  slices_.resize(ranges_.events.size());
  duck::ParallelFor(context, slices_.size(), [&](size_t i) {
    slices_[i] = std::make_unique<Slice>(target, std::move(ranges_.events[i]));
  });

  size_t keys = 0;
  for (const auto& slice : slices_) keys += slice->keys().size();
  bloom_.resize(std::bit_ceil(keys / 3 + 1));
  for (const auto& slice : slices_) {
    for (const Key& key : slice->keys())
      bloom_[key.hash & (bloom_.size() - 1)] |= BloomBits(key.hash);
  }
  if (!target.loaded) return;
  // The statement depends on the rows that have the wave's keys, even if none of them changes.
  std::vector<table::ColumnStats> bounds(target.keys.size());
  for (size_t i = 0; i < bounds.size(); ++i) bounds[i] = BoundsOf(i);
  engine::TablesOf(context).reads()->Add(*target.loaded, KeysWithin(target, bounds));
}

std::string Wave::LowestSequence() const {
  std::string lowest = slices_.front()->lowest_sequence();
  for (const auto& slice : slices_) lowest = std::min(lowest, slice->lowest_sequence());
  return lowest;
}

table::ColumnStats Wave::BoundsOf(size_t key) const {
  table::ColumnStats bounds;
  for (const auto& slice : slices_) duck::MergeStats(bounds, slice->key_bounds()[key]);
  return bounds;
}

ParsedExpr Wave::KeyBounds() const {
  ParsedExpr all;
  for (size_t i = 0; i < target_.keys.size(); ++i) {
    const table::ColumnStats bounds = BoundsOf(i);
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

std::vector<Wave::Match> Wave::Probe(const DataChunk& rows) const {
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
    const uint32_t key = slices_[slice]->Find(hashes[likely_rows[i]], encoded[i].bytes);
    if (key != Slice::kNone) matches.push_back({.row = likely_rows[i], .slice = slice, .key = key});
  }
  return matches;
}

}  // namespace tarn::cdc
