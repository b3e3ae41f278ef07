#include "cdc/scd2/wave_update.h"

#include <deque>

#include "cdc/scd2/history_update.h"
#include "cdc/scd2/rules_stamp.h"
#include "cdc/state/tombstones.h"
#include "engine/duck/query/parallel.h"

namespace tarn::cdc {
namespace {

// Gathers the HistoryRows of each slice of a wave.
class HistoryReader {
 public:
  explicit HistoryReader(const WaveUpdate& update)
      : update_(update), context_(update.context), target_(update.target), wave_(update.wave) {
    for (size_t i = 0; i < wave_.size(); ++i) {
      rows_.emplace_back(context_, target_);
      is_late_.emplace_back(wave_.slice(i).keys().size());
    }
  }

  std::vector<Events> Read() {
    RowsBySlice current = FindCurrentVersions();
    const std::vector<Events> fetched =
        FetchRows(context_, target_, update_.files, target_.AllColumns(), current);
    duck::ParallelFor(context_, wave_.size(), [&](size_t i) {
      rows_[i].AddSent(wave_.slice(i));
      for (const DataChunk& chunk : fetched[i]->Chunks()) AddCurrent(i, chunk, current[i]);
    });
    if (std::ranges::any_of(is_late_,
                            [](const auto& keys) { return std::ranges::count(keys, true); }))
      AddWholeHistories();
    std::vector<Events> gathered;
    for (HistoryRows& rows : rows_) gathered.push_back(rows.Exchange(nullptr));
    return gathered;
  }

 private:
  // Marks the late keys, and returns the rows that should be the other keys' current versions.
  RowsBySlice FindCurrentVersions() {
    const auto note_event = [&](size_t slice, std::span<const KeyMatch> events) {
      for (const KeyMatch& event : events) is_late_[slice][event.probe] = true;
    };
    // A key that is marked as late for no reason still gets the right history.
    FindRows(context_, target_, wave_,
             {.files = update_.state_files,
              .kind = FileKind::kState,
              .skips_older = true,
              .add = note_event,
              .restart = [] {}});

    const auto note_version = [&](size_t slice, std::span<const KeyMatch> versions) {
      for (const auto& [index, place] : versions) {
        Key& key = wave_.slice(slice).keys()[index];
        if (std::exchange(key.is_stored, true)) is_late_[slice][index] = true;
        key.stored = place;
      }
    };
    FindRows(context_, target_, wave_,
             {.files = update_.files, .skips_older = true, .add = note_version, .restart = [&] {
                wave_.ForgetStoredRows();
              }});

    RowsBySlice current(wave_.size());
    for (size_t slice = 0; slice < wave_.size(); ++slice) {
      const std::vector<Key>& keys = wave_.slice(slice).keys();
      for (uint32_t key = 0; key < keys.size(); ++key) {
        // Only a current version is fetched, so nothing else shows which rules built a history.
        if (!keys[key].is_stored && target_.history.value().has_older_rules)
          is_late_[slice][key] = true;
        if (keys[key].is_stored && !is_late_[slice][key])
          current[slice].push_back({.probe = key, .place = keys[key].stored});
      }
    }
    return current;
  }

  // A fetched row may turn out not to be a current version that events wrote under today's rules.
  // Its key then counts as late.
  void AddCurrent(size_t slice, const DataChunk& rows, std::span<const KeyMatch> wanted) {
    const Target::History& history = target_.history.value();
    const std::vector<OrderedRow> starts = EncodeSequences(rows.data[history.start]);
    const dd::ValidityMask& has_end = FlatVector::Validity(rows.data[history.end]);
    const auto maps = rows.data[target_.columns.size()].Values<string_t>();
    const uint32_t* indexes = WantedIndexes(rows);
    std::vector<dd::sel_t> selected;
    std::vector<HistoryRows::Entry> entries;
    for (dd::sel_t row = 0; row < rows.size(); ++row) {
      const auto& [key, place] = wanted[indexes[row]];
      if (has_end.RowIsValid(row) || !maps[row].IsValid() ||
          !stamp_.Fits(View(maps[row].GetValue())) ||
          starts[row].bytes >= wave_.slice(slice).LowestSequenceOf(key)) {
        is_late_[slice][key] = true;
        continue;
      }
      selected.push_back(row);
      entries.push_back({.key = key,
                         .sequence = starts[row].bytes,
                         .kind = HistoryRows::kCurrentVersion,
                         .bytes = "",
                         .place = &place});
    }
    rows_[slice].Add(rows, selected, entries);
  }

  void AddWholeHistories() {
    const auto is_late = [&](size_t slice, uint32_t key) -> bool { return is_late_[slice][key]; };
    FetchAll(context_, target_, wave_,
             {.files = update_.state_files, .kind = FileKind::kState, .has_key = is_late},
             StateFileFields(target_),
             [&](size_t slice, DataChunk& rows, std::span<const uint32_t> keys) {
               rows_[slice].AddLogged(rows, keys);
             });
    FetchAll(context_, target_, wave_, {.files = update_.files, .has_key = is_late},
             target_.AllColumns(),
             [&](size_t slice, DataChunk& rows, std::span<const uint32_t> keys) {
               const PlaceColumns columns(rows);
               std::vector<RowPlace> places;
               for (idx_t row = 0; row < rows.size(); ++row) places.push_back(columns[row]);
               rows_[slice].AddVersions(rows, keys, places);
             });
  }

  const WaveUpdate& update_;
  ClientContext& context_;
  const Target& target_;
  Wave& wave_;
  const RulesStamp stamp_{target_};
  std::deque<HistoryRows> rows_;
  std::vector<std::vector<bool>> is_late_;  // By slice, and then by key.
};

// Returns into how many windows a slice's rows must be split, for every thread to hold one.
size_t WindowCount(ClientContext& context, const Target& target,
                   const dd::ColumnDataCollection& rows) {
  constexpr idx_t kMaxWindowBytes = idx_t{256} << 20;
  const idx_t window_bytes =
      std::min(duck::MemoryLimit(context) / 4 / duck::ThreadCount(context), kMaxWindowBytes);
  return (rows.SizeInBytes() + rows.Count() * HistoryUpdate::BytesPerRow(target)) / window_bytes +
         1;
}

SliceResult UpdateSlice(const WaveUpdate& update, const Slice& slice, std::vector<Events> windows) {
  HistoryOutput output(update.rows, *update.state_writer);
  for (size_t i = 0; i < windows.size(); ++i) {
    if (update.context.IsInterrupted()) throw dd::InterruptException();
    HistoryUpdate window(update.context, update.target, slice, *std::exchange(windows[i], nullptr));
    if (i + 1 == windows.size()) {
      window.Write(output, nullptr);
      break;
    }
    HistoryRows next(update.context, update.target);
    next.Exchange(std::move(windows[i + 1]));
    window.Write(output, &next);
    windows[i + 1] = next.Exchange(nullptr);
  }
  output.rows.Flush();
  output.log.Flush();
  output.result.counts.events = slice.sent_count();
  return std::move(output.result);
}

}  // namespace

std::vector<SliceResult> UpdateHistory(const WaveUpdate& update) {
  std::vector<std::vector<Events>> windows;
  for (Events& rows : HistoryReader(update).Read()) {
    const size_t count = WindowCount(update.context, update.target, *rows);
    const size_t order_column = update.target.columns.size() + HistoryRows::kOrder;
    windows.push_back(SplitByKey(update.context, std::move(rows), order_column, count).events);
  }
  std::vector<SliceResult> results(windows.size());
  duck::ParallelFor(update.context, windows.size(), [&](size_t i) {
    results[i] = UpdateSlice(update, update.wave.slice(i), std::move(windows[i]));
  });
  return results;
}

}  // namespace tarn::cdc
