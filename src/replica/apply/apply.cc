#include "replica/apply/apply.h"

#include "engine/dml/insert.h"
#include "engine/duck/query/sink.h"
#include "engine/session/tables.h"
#include "engine/write/change_writer.h"
#include "replica/apply/bag.h"
#include "replica/apply/moved_values.h"

namespace tarn::replica {
namespace {

using connector::Cell;

// The events of a table's changes, and what is needed to complete them.
struct Decoded {
  cdc::Events events;
  std::atomic<int64_t> changes = 0;
  std::atomic<bool> needs_lists = false;  // If this is set, the events are not all there.
  Gaps gaps;
};

// A change that needs its old row becomes a delete and an upsert, as if the row had moved.
void AddGaps(const RowEvent& event, bool changes_key, const std::string& sequence, Gaps& gaps) {
  for (size_t i = 0; i < event.after.size(); ++i) {
    const Cell& cell = event.after[i];
    if (cell.kind == Cell::kPatch) gaps.patches[sequence][i] = cell.text;
    if (cell.kind == Cell::kPatch || (changes_key && cell.is_relative())) gaps.columns.insert(i);
  }
}

void Decode(TableWrite& write, const cdc::Target& target, ChangeReader& changes, int epoch,
            const MovedValues* moved, Decoded& out) {
  out.events = std::make_unique<dd::ColumnDataCollection>(write.context, target.EventTypes());
  out.changes = 0;
  std::mutex mutex;
  changes.Read(write.context, [&](ChangeReader::Cursor& cursor) {
    EventBuilder builder(write.context, write.mapping, target, epoch);
    int64_t count = 0;
    for (; const RowEvent* event = cursor.Next(); ++count) {
      const bool is_partial = std::ranges::any_of(event->after, &Cell::is_relative);
      if (!target.has_lists && (is_partial || out.needs_lists)) {
        out.needs_lists = true;
        return;
      }
      const bool changes_key = event->ChangesKey(write.mapping);
      EventBuilder::Header header{
          .stamp = event->stamp,
          .is_delete = true,
          .is_incomplete_move = is_partial && event->NeedsOldRow(write.mapping)};
      if (changes_key || event->after.empty() || (header.is_incomplete_move && moved == nullptr))
        builder.Add(header, event->before);
      if (event->after.empty()) continue;
      header.is_delete = false;
      if (!header.is_incomplete_move) {
        builder.Add(header, event->after);
        continue;
      }
      const std::string sequence = SequenceBytes(target, epoch, event->stamp);
      builder.Add(header, event->after, moved != nullptr ? &moved->at(sequence) : nullptr);
      const std::scoped_lock lock(mutex);
      if (moved == nullptr) AddGaps(*event, changes_key, sequence, out.gaps);
    }
    builder.Finish(*out.events, mutex);
    out.changes += count;
  });
}

// Most batches have only whole rows, which are quicker to apply, so that is tried first.
void ApplyByKey(TableWrite& write, ChangeReader& changes, int epoch) {
  cdc::Target target = TargetOf(write, /*has_lists=*/false);
  Decoded decoded;
  const auto decode = [&, zero_dates = write.mapping.zero_dates->load()](const MovedValues* moved) {
    *write.mapping.zero_dates = zero_dates;
    Decode(write, target, changes, epoch, moved, decoded);
  };
  decode(nullptr);
  if (decoded.needs_lists) {
    target = TargetOf(write, /*has_lists=*/true);
    decode(nullptr);
  }
  if (!decoded.gaps.columns.empty()) {
    const MovedValues moved = FindMovedValues(write, target, *decoded.events, decoded.gaps);
    decode(&moved);
  }
  if (target.history) {
    std::vector<cdc::Sequence> truncates;
    for (const Stamp& stamp : changes.truncates()) truncates.push_back(SequenceAt(epoch, stamp));
    cdc::RaiseTruncateWatermark(write.context, std::move(truncates), target, write.state,
                                *decoded.events);
  }
  const int64_t events = write.counts.events + decoded.changes;
  ApplyEvents(write, target, std::move(decoded.events));
  write.counts.events = events;
}

// Makes the copied rows the only rows of a type 1 table.
void ReplaceRows(TableWrite& write, const CopiedRows& rows) {
  write.state = {};
  write.Clear();
  write.AddStep({.files = {.added = rows.files}});
  int64_t count = engine::CountRows(rows.files);
  if (!rows.outdated.empty()) {
    const table::TablePtr table = write.table();
    engine::ChangeWriter writer(write.context, *table, write.mapping.schema.fields,
                                {.needs_change_files = false}, write.pending);
    for (const table::LiveFilePtr& file : table::CurrentFiles(*table, {})) {
      const auto outdated = rows.outdated.find(file->path);
      if (outdated == rows.outdated.end()) continue;
      count -= static_cast<int64_t>(outdated->second.size());
      writer.RemoveRows(file, outdated->second, {});
    }
    write.AddStep(writer.Finish());
  }
  write.counts.events += count;
  write.counts.inserted += count;
}

// Applies the rows of `copy` as a snapshot, which closes the versions of the keys that it lacks,
// and starts a version only where a row differs.
void ApplyCopyToHistory(TableWrite& write, const table::Table& copy, int epoch,
                        const Stamp& stamp) {
  if (write.state.history_ids.empty()) write.Clear();
  cdc::Target target = TargetOf(write, /*has_lists=*/false);
  target.is_snapshot = true;
  std::vector<table::FileRows> live;
  for (const table::LiveFilePtr& file : table::CurrentFiles(copy, {})) live.push_back({file});
  auto events = std::make_unique<dd::ColumnDataCollection>(write.context, target.EventTypes());
  EventBuilder builder(write.context, write.mapping, target, epoch);
  std::mutex mutex;
  if (!live.empty()) {
    duck::Drain(write.context,
                engine::StoredRows(write.context, copy, write.mapping.Fields(), live, ""),
                [&](DataChunk& chunk) {
                  chunk.Flatten();
                  const std::scoped_lock lock(mutex);
                  builder.Add({.stamp = stamp}, chunk);
                });
  }
  builder.Finish(*events, mutex);
  cdc::RaiseTruncateWatermark(write.context, {SequenceAt(epoch, stamp)}, target, write.state,
                              *events);
  ApplyEvents(write, target, std::move(events));
}

}  // namespace

void FillDefaults(TableWrite& write) {
  if (!write.mapping.rewrite_as) return;
  const table::TablePtr table = write.table();
  engine::TablesOf(write.context).reads()->Add(*table, {});
  engine::ChangeWriter writer(write.context, *table, write.mapping.schema.fields,
                              {.rewrites_from = write.mapping.rewrite_as}, write.pending);
  for (const table::LiveFilePtr& file : table::CurrentFiles(*table, {}))
    writer.RemoveRows(file, {}, {});
  write.AddStep(writer.Finish());
}

void ApplyChanges(TableWrite& write, ChangeReader& changes, int epoch) {
  if (changes.empty()) return;
  if (!changes.truncates().empty() && !write.mapping.keeps_history) {
    write.Clear();
    changes.SkipTruncated();
  }
  write.counts.events += std::ssize(changes.truncates());
  write.mapping.key.empty() ? ApplyToBag(write, changes) : ApplyByKey(write, changes, epoch);
}

void ApplyCopy(TableWrite& write, const CopiedRows& rows, ChangeReader& doubtful, int epoch,
               const Stamp& stamp) {
  if (!write.mapping.keeps_history) {
    ReplaceRows(write, rows);
    return ApplyChanges(write, doubtful, epoch);
  }
  // Replaying a change that the copy already has would take a row back in time. So those changes go
  // to a type 1 table that is never committed, and only the outcome enters the history.
  Mapping without_history = write.mapping;
  without_history.keeps_history = false;
  TableWrite copy(write.context, write.table(), {}, without_history);
  ApplyCopy(copy, rows, doubtful, epoch, stamp);
  ApplyCopyToHistory(write, *copy.table(), epoch, stamp);
}

}  // namespace tarn::replica
