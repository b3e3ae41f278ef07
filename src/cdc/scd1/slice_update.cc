#include "cdc/scd1/slice_update.h"

#include "base/bytes.h"

namespace tarn::cdc {
namespace {

constexpr uint32_t kStored = ReconciledField::kStored;
constexpr uint32_t kNull = ReconciledField::kNull;

// Returns a vector of blobs that point to the bytes that `bytes_of` gives for each key.
template <typename BytesOf>
Vector Blobs(std::span<const uint32_t> keys, const BytesOf& bytes_of) {
  Vector blobs(LogicalType::BLOB, keys.size());
  auto* out = FlatVector::GetDataMutable<string_t>(blobs);
  for (const uint32_t key : keys) {
    const std::string_view bytes = bytes_of(key);
    *out++ = string_t(bytes.data(), bytes.size());
  }
  FlatVector::SetSize(blobs, keys.size());
  return blobs;
}

dd::vector<dd::column_t> FirstColumnIds(size_t count) {
  dd::vector<dd::column_t> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

}  // namespace

void AppendRows(engine::ChangeWriter::Stream& stream, const engine::ChangeWriter& writer,
                DataChunk& rows, std::span<const RowPlace* const> replaced) {
  const idx_t count = replaced.size();
  if (rows.ColumnCount() < writer.types().size()) {
    // An updated row keeps its id. The commit fills in the lineage values that are null.
    Vector& ids = rows.data.emplace_back(LogicalType::BIGINT, count);
    auto out = FlatVector::Writer<int64_t>(ids, count);
    for (const RowPlace* old : replaced)
      old != nullptr && old->row_id != kNoRowId ? out.WriteValue(old->row_id) : out.WriteNull();
    rows.data.emplace_back(Value(LogicalType::BIGINT), dd::count_t(count));
  }
  rows.CheckCardinality(count);
  stream.Append(rows, [&](idx_t row) { return replaced[row] != nullptr; });
}

void FailRepeatedKey(const Target& target, const Slice& slice, uint32_t key) {
  Fail(sqlstate::kCardinality, "The key {} {}. Nothing was committed.", slice.DescribeKey(key),
       target.is_snapshot ? "is in the snapshot twice"
                          : "has two new images at its highest sequence");
}

SliceUpdate::SliceUpdate(const Target& target, const VersionMapCodec& codec, const Slice& slice)
    : target_(target),
      codec_(codec),
      slice_(slice),
      decisions_(slice.keys().size()),
      may_have_stale_(slice.keys().size(), target.truncate_watermark >= slice.lowest_sequence()),
      contested_(target.fields.size()),
      pool_rows_(slice.events().Count()) {
  maps_.reserve(slice.keys().size() * (slice.lowest_sequence().size() + 4));
  RowVersion stored;
  RowVersion batch;
  Reconciled reconciled;
  const std::vector<std::string> removals =
      std::ranges::any_of(target.fields, &FieldToReconcile::is_unstored)
          ? slice.Removals()
          : std::vector<std::string>();
  const bool are_events_whole = !target.is_snapshot && !target.has_optional_fields();
  for (uint32_t index = 0; index < decisions_.size(); ++index) {
    slice.PrefetchNewest(index + 16);
    if (are_events_whole && DecideIfNewer(index)) continue;
    const Key& key = slice.keys()[index];
    const RowVersion* old = DecodeStored(key, stored);
    const auto tombstone = std::max<std::string_view>(key.tombstone, target.truncate_watermark);
    if (std::max(tombstone, old != nullptr ? old->newest : "") >= slice.lowest_sequence())
      may_have_stale_[index] = true;
    Reconcile(old, tombstone, slice.Collapsed(index, batch) ? &batch : nullptr,
              std::max<std::string_view>(key.deleted_at, target.new_truncate_watermark),
              reconciled);
    if (reconciled.exists && old != nullptr && !removals.empty())
      KeepUnstored(stored, removals[index] > tombstone ? removals[index] : std::string_view(),
                   reconciled.row);
    if (reconciled.exists && HasTiedDelete(key, old, reconciled.row)) ++counts_.tied_deletes;
    // The watermark refuses events older than this snapshot, so a row that the snapshot repeats
    // unchanged needs no newer version map.
    if (target.is_snapshot && key.is_stored && reconciled.exists &&
        reconciled.row.newest == target.new_truncate_watermark) {
      reconciled.versions_changed = false;
      reconciled.contested.resize(target.fields.size());
      std::iota(reconciled.contested.begin(), reconciled.contested.end(), 0);
    }
    Decide(index, reconciled);
  }
}

// Decides the usual case without looking at each field: a whole upsert that is newer than anything
// else that is known of its key. Returns false for any other case.
bool SliceUpdate::DecideIfNewer(uint32_t index) {
  const Key& key = slice_.keys()[index];
  const Winner* newest = slice_.Newest(index);
  if (newest == nullptr || !key.version_map.empty() || !key.deleted_at.empty() ||
      !key.tombstone.empty() || newest->sequence <= target_.truncate_watermark ||
      newest->sequence <= target_.new_truncate_watermark)
    return false;
  Decision& decision = decisions_[index] = {.action = Action::kWrite,
                                            .tie = newest->tied,
                                            .is_from_one_event = true,
                                            .source = newest->event};
  NeedEvent(newest->event);
  if (!target_.versions) return true;
  const size_t offset = maps_.size();
  codec_.AppendWhole(newest->sequence, maps_);
  KeepMap(decision, offset);
  return true;
}

void SliceUpdate::NeedEvent(uint32_t event) {
  pool_size_ += 1 - std::exchange(pool_rows_[event], 1);
}

void SliceUpdate::KeepMap(Decision& decision, size_t offset) {
  decision.map_offset = offset;
  decision.map_bytes = maps_.size() - offset;
}

const RowVersion* SliceUpdate::DecodeStored(const Key& key, RowVersion& scratch) const {
  if (!key.is_stored) return nullptr;
  try {
    codec_.Decode(key.version_map, scratch);
  } catch (const Error& error) {
    Fail(error.sqlstate(), "Cannot read the _cdc value of a row in {}: {}", target_.table->name(),
         error.message());
  }
  return &scratch;
}

// Keeps the stored values of the columns that COLUMNS leaves out. Such a value lasts as long as its
// row does.
void SliceUpdate::KeepUnstored(const RowVersion& stored, std::string_view removed_at,
                               RowVersion& row) const {
  for (size_t i = 0; i < target_.fields.size(); ++i) {
    const std::string_view written = stored.fields[i].sequence;
    if (target_.fields[i].is_unstored && (written.empty() ? stored.newest : written) >= removed_at)
      row.fields[i] = stored.fields[i];
  }
}

// Whether a delete has the same sequence as the row's newest upsert. The tie is counted in the
// batch that brings the second of the two events.
bool SliceUpdate::HasTiedDelete(const Key& key, const RowVersion* stored,
                                const RowVersion& row) const {
  if (!target_.versions || row.newest.empty() || row.newest == target_.new_truncate_watermark)
    return false;
  if (key.tombstone == row.newest) return stored == nullptr || stored->newest < row.newest;
  return key.deleted_at == row.newest;
}

void SliceUpdate::Decide(uint32_t index, const Reconciled& reconciled) {
  const Key& key = slice_.keys()[index];
  Decision& decision = decisions_[index];
  decision.writes_tombstone =
      target_.versions &&
      key.deleted_at > std::max<std::string_view>({key.tombstone, target_.truncate_watermark,
                                                   target_.new_truncate_watermark});
  if (decision.writes_tombstone) NeedEvent(key.first_event);
  if (!reconciled.exists) {
    if (key.is_stored) decision.action = Action::kRemove;
    return;
  }
  if (!reconciled.versions_changed && reconciled.contested.empty()) return;

  decision.action = reconciled.versions_changed ? Action::kWrite : Action::kWriteIfDifferent;
  decision.tie = slice_.HasTie(index, std::max(key.tombstone, key.deleted_at));
  NeedEvent(key.first_event);
  bool needs_stored = !reconciled.contested.empty();
  decision.source = sources_.size() / std::max<size_t>(target_.fields.size(), 1);
  for (size_t i = 0; i < target_.fields.size(); ++i) {
    const uint32_t source = sources_.emplace_back(reconciled.row.fields[i].source);
    needs_stored |= source == kStored;
    decision.is_incomplete |= target_.has_lists && !key.is_stored && source == kNull &&
                              !target_.fields[i].may_be_unwritten;
    if (source < ReconciledField::kDefault) NeedEvent(source);
  }
  for (const size_t field : reconciled.contested) contested_[field].push_back(index);
  if (needs_stored) wanted_.push_back({.probe = index, .place = key.stored});

  if (!target_.versions) return;
  const size_t offset = maps_.size();
  codec_.Append(reconciled.row, maps_);
  KeepMap(decision, offset);
}

dd::sel_t SliceUpdate::PoolRow(uint32_t key, size_t field) const {
  const Decision& decision = decisions_[key];
  if (decision.is_from_one_event) return pool_rows_[decision.source];
  const uint32_t source = sources_[decision.source * target_.fields.size() + field];
  if (source == kNull) return RowPool::kNullRow;
  if (source == ReconciledField::kDefault) return RowPool::kDefaultRow;
  return source == kStored ? decision.stored_row : pool_rows_[source];
}

std::vector<dd::sel_t> SliceUpdate::KeyRows(std::span<const uint32_t> keys) const {
  std::vector<dd::sel_t> rows(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    const Decision& decision = decisions_[keys[i]];
    rows[i] = pool_rows_[decision.is_from_one_event ? decision.source
                                                    : slice_.keys()[keys[i]].first_event];
  }
  return rows;
}

void SliceUpdate::PoolEvents(RowPool& pool) {
  std::array<dd::sel_t, STANDARD_VECTOR_SIZE> needed;
  uint32_t first = 0;
  for (const DataChunk& chunk : slice_.events().Chunks(FirstColumnIds(target_.columns.size()))) {
    size_t count = 0;
    for (dd::sel_t row = 0; row < chunk.size(); ++row) {
      needed[count] = row;
      count += pool_rows_[first + row];
    }
    uint32_t pool_row = pool.Add(chunk, {needed.data(), count});
    for (size_t i = 0; i < count; ++i) pool_rows_[first + needed[i]] = pool_row++;
    first += chunk.size();
  }
}

void SliceUpdate::PoolStored(RowPool& pool, const FetchedRows& fetched) {
  for (const DataChunk& chunk : fetched.rows.Chunks()) {
    uint32_t pool_row = pool.Add(chunk);
    for (const uint32_t index : std::span(WantedIndexes(chunk), chunk.size()))
      decisions_[fetched.wanted[index].probe].stored_row = pool_row++;
  }
}

// Where sequences are equal, only the values can tell a repeated event from a different event.
void SliceUpdate::SettleContests(const RowPool& pool) {
  for (size_t field = 0; field < contested_.size(); ++field) {
    std::vector<dd::sel_t> before;
    std::vector<dd::sel_t> after;
    for (const uint32_t key : contested_[field]) {
      before.push_back(decisions_[key].stored_row);
      after.push_back(PoolRow(key, field));
    }
    for (const idx_t i : pool.Differences(target_.fields[field], before, after)) {
      const uint32_t key = contested_[field][i];
      const bool is_tie = after[i] >= RowPool::kFirstAddedRow && !target_.is_snapshot;
      // The repeat of an event from before the field was added has a null in place of the default.
      if (is_tie && target_.fields[field].has_default &&
          pool.IsNull(target_.fields[field].path, after[i]) &&
          std::cmp_greater(target_.fields[field].id,
                           VersionMapCodec::LastIdOf(slice_.keys()[key].version_map)))
        continue;
      decisions_[key].action = Action::kWrite;
      decisions_[key].overruled |= is_tie;
    }
  }
}

// Whether the event, applied alone, would have changed nothing.
bool SliceUpdate::IsStale(const DataChunk& events, idx_t row, uint32_t index,
                          RowVersion& scratch) const {
  const Key& key = slice_.keys()[index];
  const std::string_view sequence = View(
      FlatVector::GetDataUnsafe<string_t>(events.data[target_.ColumnOf(Target::kSequence)])[row]);
  if (FlatVector::GetDataUnsafe<bool>(events.data[target_.ColumnOf(Target::kIsDelete)])[row]) {
    return sequence <= key.tombstone || sequence <= target_.truncate_watermark;
  }
  if (sequence < key.tombstone || sequence < target_.truncate_watermark) return true;
  if (key.version_map.empty()) return false;
  const RowVersion* stored = DecodeStored(key, scratch);
  if (sequence > stored->newest) return false;
  for (size_t i = 0; i < target_.fields.size(); ++i) {
    const FieldToReconcile& field = target_.fields[i];
    const std::string_view written = stored->fields[i].sequence;
    const bool wins = sequence > written || (sequence == written && decisions_[index].overruled);
    if (wins && target_.Writes(events, row, field)) return false;
  }
  return true;
}

void SliceUpdate::CountStale() {
  if (std::ranges::count(may_have_stale_, true) == 0) return;
  RowVersion scratch;
  uint32_t event = 0;
  for (const DataChunk& chunk : slice_.events().Chunks()) {
    const auto* batches =
        FlatVector::GetData<uint64_t>(chunk.data[target_.ColumnOf(Target::kBatch)]);
    for (idx_t row = 0; row < chunk.size(); ++row) {
      const uint32_t key = slice_.KeyOf(event++);
      if (key != Slice::kNone && may_have_stale_[key] && batches[row] < Target::kCarried &&
          IsStale(chunk, row, key, scratch))
        ++counts_.stale;
    }
  }
}

// Fails if a key has two upserts at its highest sequence, which a mirror or a snapshot cannot
// order.
void SliceUpdate::CheckOneImage() const {
  for (uint32_t key = 0; key < decisions_.size(); ++key) {
    const Winner* newest = slice_.Newest(key);
    if ((target_.is_snapshot || decisions_[key].action == Action::kWrite) && newest != nullptr &&
        newest->repeated)
      FailRepeatedKey(target_, slice_, key);
  }
}

std::vector<uint32_t> SliceUpdate::KeysWhere(const auto& is_wanted) const {
  std::vector<uint32_t> keys(decisions_.size() + 1);
  size_t count = 0;
  for (uint32_t key = 0; key < decisions_.size(); ++key) {
    keys[count] = key;
    count += is_wanted(decisions_[key]) ? 1 : 0;
  }
  keys.resize(count);
  return keys;
}

void SliceUpdate::WriteRows(const RowPool& pool, engine::ChangeWriter& writer) const {
  engine::ChangeWriter::Stream stream(writer);
  std::vector<dd::sel_t> field_rows;
  std::vector<const RowPlace*> replaced;
  const auto written = KeysWhere([](const Decision& d) { return d.action == Action::kWrite; });
  ForEachChunk<uint32_t>(written, pool.RowsPerChunk(), [&](std::span<const uint32_t> keys) {
    std::vector<dd::sel_t> key_rows = KeyRows(keys);
    field_rows.resize(keys.size() * target_.fields.size());
    std::vector<uint32_t> mixed;
    replaced.clear();
    for (uint32_t i = 0; i < keys.size(); ++i) {
      if (!decisions_[keys[i]].is_from_one_event) mixed.push_back(i);
      const Key& key = slice_.keys()[keys[i]];
      replaced.push_back(key.is_stored ? &key.stored : nullptr);
    }
    const auto rows_of = [&](size_t field) {
      const std::span rows = std::span(field_rows).subspan(field * keys.size(), keys.size());
      std::ranges::copy(key_rows, rows.begin());
      for (const uint32_t i : mixed) rows[i] = PoolRow(keys[i], field);
      return rows;
    };
    DataChunk chunk;
    for (size_t column = 0; column < target_.columns.size(); ++column) {
      chunk.data.push_back(std::ranges::count(target_.keys, column) > 0
                               ? pool.Gather({&column, 1}, key_rows)
                               : pool.Assemble(column, keys.size(), rows_of));
    }
    if (target_.versions) {
      chunk.data.push_back(Blobs(keys, [&](uint32_t key) {
        return std::string_view(maps_).substr(decisions_[key].map_offset,
                                              decisions_[key].map_bytes);
      }));
    }
    AppendRows(stream, writer, chunk, replaced);
  });
  stream.Flush();
}

void SliceUpdate::WriteTombstones(const RowPool& pool, duck::ParquetWriter& writer) const {
  duck::ParquetWriter::Stream stream(writer);
  const auto written = KeysWhere([](const Decision& d) { return d.writes_tombstone; });
  ForEachChunk<uint32_t>(written, pool.RowsPerChunk(), [&](std::span<const uint32_t> keys) {
    std::vector<dd::sel_t> rows = KeyRows(keys);
    DataChunk chunk;
    for (const size_t& column : target_.keys) chunk.data.push_back(pool.Gather({&column, 1}, rows));
    chunk.data.push_back(Blobs(
        keys, [&](uint32_t key) -> std::string_view { return slice_.keys()[key].deleted_at; }));
    chunk.CheckCardinality(keys.size());
    stream.Append(chunk);
  });
  stream.Flush();
}

SliceResult SliceUpdate::Summarize() {
  std::vector<KeyMatch> deleted;
  std::vector<KeyMatch> updated;
  updated.reserve(decisions_.size());
  for (uint32_t index = 0; index < decisions_.size(); ++index) {
    const Decision& decision = decisions_[index];
    const Key& key = slice_.keys()[index];
    if ((decision.tie || decision.overruled) && !key.has_carried_values) ++counts_.ties;
    if (decision.is_incomplete) ++counts_.incomplete;
    if (decision.action == Action::kRemove) {
      deleted.push_back({.place = key.stored});
    } else if (decision.action == Action::kWrite && key.is_stored) {
      updated.push_back({.place = key.stored});
    } else if (decision.action == Action::kWrite) {
      ++counts_.inserted;
    }
  }
  counts_.events = slice_.sent_count();
  counts_.deleted = std::ssize(deleted);
  counts_.updated = std::ssize(updated);
  return {
      .deleted = PositionsByFile(deleted), .updated = PositionsByFile(updated), .counts = counts_};
}

SliceResult SliceUpdate::Write(ClientContext& context, std::span<const FetchedRows> fetched,
                               engine::ChangeWriter& rows, duck::ParquetWriter* tombstones) {
  idx_t capacity = pool_size_;
  idx_t bytes = slice_.events().SizeInBytes() / slice_.events().Count() * pool_size_;
  for (const FetchedRows& part : fetched) {
    capacity += part.rows.Count();
    bytes += part.rows.SizeInBytes();
  }
  RowPool pool(context, target_, capacity, bytes);
  PoolEvents(pool);
  for (const FetchedRows& part : fetched) PoolStored(pool, part);
  SettleContests(pool);
  if (!target_.versions || target_.is_snapshot) CheckOneImage();
  if (target_.versions) {
    CountStale();
    WriteTombstones(pool, *tombstones);
  }
  WriteRows(pool, rows);
  return Summarize();
}

}  // namespace tarn::cdc
