#include "cdc/scd1/slice_update.h"

#include "base/bytes.h"

namespace tarn::cdc {
namespace {

constexpr uint32_t kStored = ReconciledField::kStored;
constexpr uint32_t kNull = ReconciledField::kNull;

// Calls `visit` on each run of keys that fits a chunk.
template <typename Visit>
void ForEachChunk(std::span<const uint32_t> keys, const Visit& visit) {
  for (size_t first = 0; first < keys.size(); first += STANDARD_VECTOR_SIZE) {
    visit(keys.subspan(first, std::min<size_t>(STANDARD_VECTOR_SIZE, keys.size() - first)));
  }
}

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

}  // namespace

void AppendRows(engine::ChangeWriter::Stream& stream, const engine::ChangeWriter& writer,
                DataChunk& rows, const std::function<const StoredRow*(idx_t)>& replaced) {
  const idx_t count = rows.data[0].size();
  if (rows.ColumnCount() < writer.types().size()) {
    // An updated row keeps its id. The commit fills in the lineage values that are null.
    Vector& ids = rows.data.emplace_back(LogicalType::BIGINT, count);
    auto out = FlatVector::Writer<int64_t>(ids, count);
    for (idx_t row = 0; row < count; ++row) {
      const StoredRow* old = replaced(row);
      const std::optional<int64_t> id = old != nullptr ? old->row_id : std::nullopt;
      id ? out.WriteValue(*id) : out.WriteNull();
    }
    rows.data.emplace_back(Value(LogicalType::BIGINT), dd::count_t(count));
  }
  rows.CheckCardinality(count);
  stream.Append(rows, [&](idx_t row) { return replaced(row) != nullptr; });
}

void FailRepeatedKey(const Target& target, const RowPool& pool, uint32_t row) {
  Fail(sqlstate::kCardinality, "The key {} {}. Nothing was committed.",
       pool.DescribeKey(target, row),
       target.is_snapshot ? "is in the snapshot twice"
                          : "has two new images at its highest sequence");
}

SliceUpdate::SliceUpdate(const Target& target, const VersionMapCodec& codec, const Slice& slice)
    : target_(target),
      codec_(codec),
      slice_(slice),
      decisions_(slice.keys().size()),
      sources_(slice.keys().size() * target.fields.size(), kNull),
      contested_(target.fields.size()),
      pool_rows_(slice.events().Count()) {
  RowVersion stored;
  RowVersion batch;
  Reconciled reconciled;
  const std::vector<std::string> removals =
      std::ranges::any_of(target.fields, &FieldToReconcile::is_unstored)
          ? slice.Removals()
          : std::vector<std::string>();
  for (uint32_t index = 0; index < decisions_.size(); ++index) {
    const Key& key = slice.keys()[index];
    const RowVersion* old = DecodeStored(key, stored);
    const std::string& tombstone = std::max(key.tombstone, target.truncate_watermark);
    Reconcile(old, tombstone, slice.Collapsed(index, batch) ? &batch : nullptr,
              std::max(key.deleted_at, target.new_truncate_watermark), reconciled);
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

const RowVersion* SliceUpdate::DecodeStored(const Key& key, RowVersion& scratch) const {
  if (!key.is_stored) return nullptr;
  try {
    codec_.Decode(key.stored.version_map, scratch);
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
  const auto need_event = [&](uint32_t event) {
    if (std::exchange(pool_rows_[event], 1) == 0) ++pool_size_;
  };
  decision.writes_tombstone =
      target_.versions &&
      key.deleted_at >
          std::max({std::string_view(key.tombstone), std::string_view(target_.truncate_watermark),
                    std::string_view(target_.new_truncate_watermark)});
  if (decision.writes_tombstone || target_.is_snapshot) need_event(key.first_event);
  if (!reconciled.exists) {
    if (key.is_stored) decision.action = Action::kRemove;
    return;
  }
  if (!reconciled.versions_changed && reconciled.contested.empty()) return;

  decision.action = reconciled.versions_changed ? Action::kWrite : Action::kWriteIfDifferent;
  decision.tie = slice_.HasTie(index, std::max(key.tombstone, key.deleted_at));
  need_event(key.first_event);
  bool needs_stored = !reconciled.contested.empty();
  uint32_t* sources = sources_.data() + index * target_.fields.size();
  for (size_t i = 0; i < target_.fields.size(); ++i) {
    const uint32_t source = sources[i] = reconciled.row.fields[i].source;
    needs_stored |= source == kStored;
    decision.is_incomplete |= target_.has_lists && !key.is_stored && source == kNull &&
                              !target_.fields[i].may_be_unwritten;
    if (source < kStored) need_event(source);
  }
  for (const size_t field : reconciled.contested) contested_[field].push_back(index);
  if (needs_stored) wanted_[key.stored.file].push_back(key.stored.position);

  if (!target_.versions) return;
  thread_local std::string map;
  codec_.Encode(reconciled.row, map);
  decision.map_offset = maps_.size();
  decision.map_bytes = map.size();
  maps_ += map;
}

dd::sel_t SliceUpdate::PoolRow(uint32_t key, size_t field) const {
  const uint32_t source = sources_[key * target_.fields.size() + field];
  if (source == kNull) return RowPool::kNullRow;
  return source == kStored ? decisions_[key].stored_row : pool_rows_[source];
}

std::vector<dd::sel_t> SliceUpdate::KeyRows(std::span<const uint32_t> keys) const {
  std::vector<dd::sel_t> rows;
  rows.reserve(keys.size());
  for (const uint32_t key : keys) rows.push_back(pool_rows_[slice_.keys()[key].first_event]);
  return rows;
}

void SliceUpdate::PoolEvents(RowPool& pool) {
  std::vector<dd::sel_t> needed;
  uint32_t first = 0;
  for (const DataChunk& chunk : slice_.events().Chunks()) {
    needed.clear();
    for (idx_t row = 0; row < chunk.size(); ++row) {
      if (pool_rows_[first + row] != 0) needed.push_back(row);
    }
    uint32_t pool_row = pool.Add(chunk, needed);
    for (const dd::sel_t row : needed) pool_rows_[first + row] = pool_row++;
    first += chunk.size();
  }
}

void SliceUpdate::PoolStored(RowPool& pool, const dd::ColumnDataCollection& fetched) {
  size_t wanted = 0;
  for (const auto& [file, positions] : wanted_) wanted += positions.size();
  if (fetched.Count() != wanted) {
    Fail(sqlstate::kCorrupt, "A file of {} changed while it was being read", target_.table->name());
  }
  std::vector<dd::sel_t> all(STANDARD_VECTOR_SIZE);
  std::iota(all.begin(), all.end(), 0);
  for (const DataChunk& chunk : fetched.Chunks()) {
    const auto* keys = FlatVector::GetData<uint32_t>(chunk.data.back());
    const uint32_t first = pool.Add(chunk, std::span(all).first(chunk.size()));
    for (idx_t row = 0; row < chunk.size(); ++row) decisions_[keys[row]].stored_row = first + row;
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
      Decision& decision = decisions_[contested_[field][i]];
      decision.action = Action::kWrite;
      decision.overruled |= after[i] != RowPool::kNullRow && !target_.is_snapshot;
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
  const RowVersion* stored = DecodeStored(key, scratch);
  if (stored == nullptr || sequence > stored->newest) return false;
  for (size_t i = 0; i < target_.fields.size(); ++i) {
    const FieldToReconcile& field = target_.fields[i];
    const std::string_view written = stored->fields[i].sequence;
    const bool wins = sequence > written || (sequence == written && decisions_[index].overruled);
    if (wins && target_.Writes(events, row, field)) return false;
  }
  return true;
}

void SliceUpdate::CountStale() {
  RowVersion scratch;
  uint32_t event = 0;
  for (const DataChunk& chunk : slice_.events().Chunks()) {
    const auto* batches =
        FlatVector::GetData<uint64_t>(chunk.data[target_.ColumnOf(Target::kBatch)]);
    for (idx_t row = 0; row < chunk.size(); ++row, ++event) {
      if (batches[row] >= Target::kCarried) {
        --counts_.events;
      } else if (IsStale(chunk, row, slice_.KeyOf(event), scratch)) {
        ++counts_.stale;
      }
    }
  }
}

// Fails if a key has two upserts at its highest sequence, which a mirror or a snapshot cannot
// order.
void SliceUpdate::CheckOneImage(const RowPool& pool) const {
  for (uint32_t key = 0; key < decisions_.size(); ++key) {
    const Winner* newest = slice_.Newest(key);
    if ((target_.is_snapshot || decisions_[key].action == Action::kWrite) && newest != nullptr &&
        newest->repeated)
      FailRepeatedKey(target_, pool, KeyRows({&key, 1})[0]);
  }
}

std::vector<uint32_t> SliceUpdate::InKeyOrder(
    const std::function<bool(const Decision&)>& wanted) const {
  // A key's first eight bytes settle most comparisons, without a visit to the key's string.
  std::vector<std::pair<uint64_t, uint32_t>> prefixed;
  for (uint32_t key = 0; key < decisions_.size(); ++key) {
    if (!wanted(decisions_[key])) continue;
    uint64_t prefix = 0;
    slice_.keys()[key].bytes.copy(reinterpret_cast<char*>(&prefix), sizeof(prefix));
    prefixed.emplace_back(__builtin_bswap64(prefix), key);
  }
  std::ranges::sort(prefixed, [&](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    return slice_.keys()[a.second].bytes < slice_.keys()[b.second].bytes;
  });
  std::vector<uint32_t> keys;
  keys.reserve(prefixed.size());
  for (const auto& [prefix, key] : prefixed) keys.push_back(key);
  return keys;
}

void SliceUpdate::WriteRows(const RowPool& pool, engine::ChangeWriter& writer) const {
  engine::ChangeWriter::Stream stream(writer);
  std::vector<std::vector<dd::sel_t>> field_rows(target_.fields.size());
  const auto written = InKeyOrder([](const Decision& d) { return d.action == Action::kWrite; });
  ForEachChunk(written, [&](std::span<const uint32_t> keys) {
    for (std::vector<dd::sel_t>& rows : field_rows) rows.resize(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      for (size_t field = 0; field < field_rows.size(); ++field) {
        field_rows[field][i] = PoolRow(keys[i], field);
      }
    }
    std::vector<dd::sel_t> key_rows = KeyRows(keys);
    DataChunk chunk;
    for (size_t column = 0; column < target_.columns.size(); ++column) {
      chunk.data.push_back(std::ranges::count(target_.keys, column) > 0
                               ? pool.Gather({&column, 1}, key_rows)
                               : pool.Assemble(column, keys.size(), [&](size_t field) {
                                   return std::span(field_rows[field]);
                                 }));
    }
    if (target_.versions) {
      chunk.data.push_back(Blobs(keys, [&](uint32_t key) {
        return std::string_view(maps_).substr(decisions_[key].map_offset,
                                              decisions_[key].map_bytes);
      }));
    }
    AppendRows(stream, writer, chunk, [&](idx_t row) {
      const Key& key = slice_.keys()[keys[row]];
      return key.is_stored ? &key.stored : nullptr;
    });
  });
  stream.Flush();
}

void SliceUpdate::WriteTombstones(const RowPool& pool, duck::ParquetWriter& writer) const {
  duck::ParquetWriter::Stream stream(writer);
  const auto written = InKeyOrder([](const Decision& d) { return d.writes_tombstone; });
  ForEachChunk(written, [&](std::span<const uint32_t> keys) {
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

void SliceUpdate::Write(ClientContext& context, const dd::ColumnDataCollection& fetched,
                        engine::ChangeWriter& rows, duck::ParquetWriter* tombstones) {
  RowPool pool(context, target_, pool_size_ + fetched.Count());
  PoolEvents(pool);
  PoolStored(pool, fetched);
  SettleContests(pool);
  counts_.events = static_cast<int64_t>(slice_.events().Count());
  if (!target_.versions || target_.is_snapshot) CheckOneImage(pool);
  if (target_.versions) {
    CountStale();
    WriteTombstones(pool, *tombstones);
  }
  WriteRows(pool, rows);
  for (size_t index = 0; index < decisions_.size(); ++index) {
    const Decision& decision = decisions_[index];
    const Key& key = slice_.keys()[index];
    if ((decision.tie || decision.overruled) && !key.has_carried_values) ++counts_.ties;
    if (decision.is_incomplete) ++counts_.incomplete;
    if (decision.action == Action::kRemove) {
      ++counts_.deleted;
    } else if (decision.action == Action::kWrite) {
      ++(key.is_stored ? counts_.updated : counts_.inserted);
    } else {
      continue;
    }
    RowsByFile& gone = decision.action == Action::kRemove ? deleted_ : updated_;
    if (key.is_stored) gone[key.stored.file].push_back(key.stored.position);
  }
}

}  // namespace tarn::cdc
