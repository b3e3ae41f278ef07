#include "cdc/scd1/wave_update.h"

#include <numeric>

#include "engine/duck/query/parallel.h"
#include "format/table/files/predicate.h"

namespace tarn::cdc {
namespace {

// What must be read of the stored rows before their keys can be reconciled.
struct EarlyReads {
  // A partial upsert needs its stored row, so the row and its version map are read together.
  RowsBySlice rows;
  // Any other event replaces or deletes an older row whole. So when events arrive in order, which
  // is most of the time, the files' statistics show that no version map has to be read.
  RowsBySlice maps;
};

EarlyReads PlanEarlyReads(const WaveUpdate& update) {
  const Target& target = update.target;
  Wave& wave = update.wave;
  std::vector<bool> may_be_newer(update.files.size());
  if (target.versions) {
    const table::Predicate is_newer{table::Predicate::Op::kGreaterOrEqual, target.versions->id,
                                    VersionMapCodec::Threshold(wave.LowestSequence())};
    for (size_t i = 0; i < may_be_newer.size(); ++i)
      may_be_newer[i] = table::MayMatch(is_newer, *update.files[i]);
  }
  const bool may_be_partial = target.has_optional_fields();
  EarlyReads reads{.rows = RowsBySlice(wave.size()), .maps = RowsBySlice(wave.size())};
  if (!may_be_partial && std::ranges::count(may_be_newer, true) == 0) return reads;
  duck::ParallelFor(update.context, wave.size(), [&](size_t i) {
    const Slice& slice = wave.slice(i);
    for (uint32_t index = 0; index < slice.keys().size(); ++index) {
      const Key& key = slice.keys()[index];
      if (!key.is_stored) continue;
      if (may_be_partial && slice.Newest(index) != nullptr &&
          !slice.WritesAllFields(
              index, std::max<std::string_view>(key.tombstone, target.truncate_watermark))) {
        reads.rows[i].push_back({.probe = index, .place = key.stored});
      } else if (may_be_newer[key.stored.file]) {
        reads.maps[i].push_back({.probe = index, .place = key.stored});
      }
    }
  });
  // One read of whole rows costs less than two reads of the same files.
  const auto sizes = [](const RowsBySlice& rows) {
    return std::transform_reduce(rows.begin(), rows.end(), size_t{0}, std::plus(),
                                 [](const auto& of_slice) { return of_slice.size(); });
  };
  if (sizes(reads.maps) > sizes(reads.rows)) return reads;
  for (size_t i = 0; i < wave.size(); ++i)
    std::ranges::move(std::exchange(reads.maps[i], {}), std::back_inserter(reads.rows[i]));
  return reads;
}

// Sets Key::version_map from the column `column` of the fetched rows.
void TakeMaps(const FetchedRows& fetched, size_t column, Slice& slice) {
  if (fetched.wanted.empty()) return;
  for (const DataChunk& chunk : fetched.rows.Chunks({column, column + 1})) {
    const uint32_t* indexes = WantedIndexes(chunk);
    for (const auto& map : chunk.data[0].Values<string_t>()) {
      if (!map.IsValid()) continue;
      Key& key = slice.keys()[fetched.wanted[indexes[map.GetIndex()]].probe];
      slice.Hold(View(map.GetValue()), key.version_map);
    }
  }
}

// Returns the rows that the update wants, apart from those that have been fetched.
std::vector<KeyMatch> StillWanted(const SliceUpdate& update, const Slice& slice,
                                  std::span<const KeyMatch> fetched) {
  std::vector<bool> is_fetched(slice.keys().size());
  for (const KeyMatch& row : fetched) is_fetched[row.probe] = true;
  std::vector<KeyMatch> wanted = update.wanted();
  std::erase_if(wanted, [&](const KeyMatch& row) { return is_fetched[row.probe]; });
  return wanted;
}

}  // namespace

std::vector<SliceResult> UpdateRows(const WaveUpdate& update) {
  const auto& [context, target, wave, files, state_files, rows, state_writer] = update;
  LocateRows(context, target, files, wave);
  LocateTombstones(context, target, state_files, wave);

  const std::vector<table::Field> columns = target.AllColumns();
  EarlyReads early = PlanEarlyReads(update);
  const std::vector<Events> early_rows = FetchRows(context, target, files, columns, early.rows);
  const std::vector<Events> maps = FetchRows(context, target, files, {columns.back()}, early.maps);

  const VersionMapCodec codec(target.fields);
  std::vector<std::unique_ptr<SliceUpdate>> updates(wave.size());
  RowsBySlice wanted(wave.size());
  duck::ParallelFor(context, wave.size(), [&](size_t i) {
    Slice& slice = wave.slice(i);
    if (target.versions) TakeMaps({early.rows[i], *early_rows[i]}, target.columns.size(), slice);
    TakeMaps({early.maps[i], *maps[i]}, 0, slice);
    updates[i] = std::make_unique<SliceUpdate>(target, codec, slice);
    wanted[i] = StillWanted(*updates[i], slice, early.rows[i]);
  });
  const std::vector<Events> late_rows = FetchRows(context, target, files, columns, wanted);

  std::vector<SliceResult> results(wave.size());
  duck::ParallelFor(context, wave.size(), [&](size_t i) {
    const std::array fetched = {FetchedRows{early.rows[i], *early_rows[i]},
                                FetchedRows{wanted[i], *late_rows[i]}};
    results[i] = std::exchange(updates[i], nullptr)->Write(context, fetched, rows, state_writer);
  });
  return results;
}

}  // namespace tarn::cdc
