#include "cdc/change_log/key_histories.h"

#include "cdc/lookup/fetch.h"
#include "cdc/scd1/version_map.h"
#include "cdc/scd2/event_log.h"
#include "cdc/state/tombstones.h"

namespace tarn::cdc {
namespace {

std::string_view BytesAt(const DataChunk& rows, size_t column, idx_t row) {
  const Vector& values = rows.data[column];
  return FlatVector::IsNull(values, row) ? "" : View(FlatVector::GetData<string_t>(values)[row]);
}

Events EventsOf(ClientContext& context, const Target& target,
                const dd::ColumnDataCollection& events,
                const std::unordered_set<std::string>& keys) {
  auto chosen = std::make_unique<dd::ColumnDataCollection>(context, events.Types());
  std::string key;
  for (const DataChunk& chunk : events.Chunks()) {
    SelectionVector rows(chunk.size());
    idx_t count = 0;
    for (idx_t row = 0; row < chunk.size(); ++row) {
      key = BytesAt(chunk, target.ColumnOf(Target::kKey), row);
      if (keys.contains(key)) rows.set_index(count++, row);
    }
    if (count == 0) continue;
    DataChunk part;
    part.InitializeEmpty(events.Types());
    part.Slice(chunk, rows, count);
    chosen->Append(part);
  }
  return chosen;
}

}  // namespace

const FieldToReconcile* FieldOfColumn(const Target& target, size_t column) {
  const auto field = std::ranges::find_if(target.fields, [&](const FieldToReconcile& one) {
    return !one.path.empty() && one.path[0] == column;
  });
  return field != target.fields.end() ? &*field : nullptr;
}

KeyHistories::KeyHistories(ClientContext& context, const Target& target,
                           const dd::ColumnDataCollection& events,
                           const std::unordered_set<std::string>& keys,
                           const dd::ColumnDataCollection* probes, const LiveFiles& state_files,
                           std::span<const std::string> truncates)
    : target_(target), truncates_(truncates) {
  Events chosen = EventsOf(context, target, events, keys);
  for (const DataChunk& chunk : chosen->Chunks()) {
    const DataChunk& kept = Keep(chunk);
    for (idx_t row = 0; row < kept.size(); ++row) AddEvent(kept, row);
  }
  if (probes != nullptr) {
    for (DataChunk& chunk : probes->Chunks()) chosen->Append(chunk);
  }
  if (chosen->Count() == 0) return;

  Wave wave(context, target, std::move(chosen));
  std::mutex mutex;
  const auto fetch = [&](const LiveFiles& files, FileKind kind, std::vector<table::Field> fields,
                         const auto& add) {
    // A tombstone has only the key columns.
    for (table::Field& field : fields) field.required = false;
    FetchAll(context, target, wave, {.files = files, .kind = kind}, fields,
             [&](size_t slice, DataChunk& rows, std::span<const uint32_t> of_rows) {
               const std::scoped_lock lock(mutex);
               const DataChunk& kept = Keep(rows);
               for (idx_t row = 0; row < kept.size(); ++row)
                 (this->*add)(std::string(wave.slice(slice).keys()[of_rows[row]].bytes), kept, row);
             });
  };
  fetch(FilesOf(target), FileKind::kData, target.AllColumns(), &KeyHistories::AddStored);
  fetch(state_files, FileKind::kState, StateFileColumns(target), &KeyHistories::AddFromStateFile);
}

const DataChunk& KeyHistories::Keep(const DataChunk& rows) {
  DataChunk& kept = chunks_.emplace_back();
  kept.Initialize(dd::Allocator::DefaultAllocator(), rows.GetTypes(), rows.size());
  rows.Copy(kept);
  return kept;
}

void KeyHistories::AddEvent(const DataChunk& events, idx_t row) {
  const auto extra = [&](Target::Extra which) { return target_.ColumnOf(which); };
  Entry entry{.sequence = std::string(BytesAt(events, extra(Target::kSequence), row)),
              .is_delete = FlatVector::GetData<bool>(events.data[extra(Target::kIsDelete)])[row],
              .is_carried = FlatVector::GetData<uint64_t>(
                                events.data[extra(Target::kBatch)])[row] == Target::kCarried};
  if (!entry.is_delete) {
    entry.value = [this, &events, row](size_t column) {
      return target_.Writes(events, row, *FieldOfColumn(target_, column))
                 ? std::optional(events.GetValue(column, row))
                 : std::nullopt;
    };
  }
  Add(std::string(BytesAt(events, extra(Target::kKey), row)), std::move(entry));
}

void KeyHistories::AddStored(const std::string& key, const DataChunk& rows, idx_t row) {
  const std::string_view map = BytesAt(rows, target_.columns.size(), row);
  // For type 2 the event log has the history, so only a current row that no event wrote is needed.
  if (target_.history &&
      (!map.empty() || !FlatVector::IsNull(rows.data[target_.history->end], row)))
    return;
  RowVersion version;
  VersionMapCodec(target_.fields).Decode(map, version);
  std::set<std::string_view> sequences = {version.newest};
  for (const ReconciledField& field : version.fields) sequences.insert(field.sequence);
  for (const std::string_view sequence : sequences) {
    const auto value = [this, &rows, row, version,
                        sequence](size_t column) -> std::optional<Value> {
      const size_t field = FieldOfColumn(target_, column) - target_.fields.data();
      // A null that no event wrote stands for a value that has yet to arrive.
      if (version.fields[field].sequence != sequence ||
          (sequence != version.newest && sequence.empty() &&
           FlatVector::IsNull(rows.data[column], row)))
        return std::nullopt;
      return rows.GetValue(column, row);
    };
    Add(key, {.sequence = std::string(sequence), .is_applied = true, .value = value});
  }
}

void KeyHistories::AddFromStateFile(const std::string& key, const DataChunk& rows, idx_t row) {
  const std::string_view bytes = BytesAt(rows, target_.columns.size(), row);
  if (!target_.history)
    return Add(key, {.sequence = std::string(bytes), .is_delete = true, .is_applied = true});
  const EventHeader header = EventHeader::Decode(bytes);
  Entry entry{.sequence = Sequence::Of(rows.GetValue(target_.history->start, row)).bytes,
              .is_delete = !header.is_upsert(),
              .is_applied = true};
  if (header.is_upsert()) {
    entry.value = [this, &rows, row, header](size_t column) {
      const FieldToReconcile& field = *FieldOfColumn(target_, column);
      const bool is_sent = header.listed
                               ? field.IsIn(*header.listed)
                               : !field.ignore_null || !FlatVector::IsNull(rows.data[column], row);
      return is_sent ? std::optional(rows.GetValue(column, row)) : std::nullopt;
    };
  }
  Add(key, std::move(entry));
}

std::span<const KeyHistories::Entry> KeyHistories::Of(const std::string& key) const {
  const auto found = entries_.find(key);
  return found != entries_.end() ? std::span(found->second) : std::span<const Entry>();
}

std::string_view KeyHistories::LastTruncate(const std::string& sequence) const {
  const auto truncate = std::ranges::lower_bound(truncates_, sequence);
  return truncate != truncates_.begin() ? *(truncate - 1) : std::string_view();
}

std::string_view KeyHistories::LastDelete(const std::string& key,
                                          const std::string& sequence) const {
  std::string_view last = LastTruncate(sequence);
  for (const Entry& entry : Of(key)) {
    if (entry.is_delete && entry.sequence < sequence)
      last = std::max<std::string_view>(last, entry.sequence);
  }
  return last;
}

const KeyHistories::Entry* KeyHistories::WriterOf(const std::string& key, size_t column,
                                                  const std::string& sequence) const {
  if (FieldOfColumn(target_, column) == nullptr) return nullptr;
  const std::string_view deleted_at = LastDelete(key, sequence);
  const Entry* newest = nullptr;
  for (const Entry& entry : Of(key)) {
    if (entry.sequence < deleted_at || entry.sequence >= sequence) continue;
    // Values that this batch carries replace those that were carried at the same sequence before.
    const bool is_newer = newest == nullptr || std::tie(entry.sequence, entry.is_carried) >=
                                                   std::tie(newest->sequence, newest->is_carried);
    if (is_newer && entry.value(column)) newest = &entry;
  }
  return newest;
}

bool KeyHistories::HasRowBefore(const std::string& key, const std::string& sequence) const {
  const std::string_view deleted_at = LastDelete(key, sequence);
  return std::ranges::any_of(Of(key), [&](const Entry& entry) {
    return !entry.is_delete && entry.sequence >= deleted_at && entry.sequence < sequence;
  });
}

bool KeyHistories::WasDeletedBefore(const std::string& key, const std::string& sequence) const {
  return LastDelete(key, sequence) > LastTruncate(sequence);
}

bool KeyHistories::HasAppliedFrom(const std::string& key, const std::string& sequence) const {
  return std::ranges::any_of(
      Of(key), [&](const Entry& entry) { return entry.is_applied && entry.sequence >= sequence; });
}

bool KeyHistories::IsOverwritten(const std::string& key, size_t column,
                                 const std::string& sequence) const {
  return std::ranges::any_of(Of(key), [&](const Entry& entry) {
    return entry.sequence > sequence && (entry.is_delete || entry.value(column));
  });
}

}  // namespace tarn::cdc
