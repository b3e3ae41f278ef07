#include "cdc/scd2/history_update.h"

#include <numeric>

#include "cdc/events/ordered_bytes.h"
#include "cdc/scd1/version_map.h"
#include "engine/duck/types/chunks.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::cdc {
namespace {

// Calls `visit` on each run of items that fits a chunk.
template <typename T, typename Visit>
void InChunks(std::span<const T> items, const Visit& visit) {
  for (size_t first = 0; first < items.size(); first += STANDARD_VECTOR_SIZE)
    visit(items.subspan(first, std::min<size_t>(STANDARD_VECTOR_SIZE, items.size() - first)));
}

template <typename Items, typename Row>
std::vector<dd::sel_t> RowsOf(const Items& items, const Row& row_of) {
  std::vector<dd::sel_t> rows;
  rows.reserve(items.size());
  for (const auto& item : items) rows.push_back(row_of(item));
  return rows;
}

template <typename Items, typename Bytes>
Vector BlobsOf(const Items& items, const Bytes& bytes_of) {
  Vector blobs = duck::NewVector(LogicalType::BLOB, items.size());
  auto* out = FlatVector::GetDataMutable<string_t>(blobs);
  for (const auto& item : items) *out++ = dd::StringVector::AddStringOrBlob(blobs, bytes_of(item));
  return blobs;
}

template <typename T>
const T& At(const DataChunk& rows, size_t column, idx_t row) {
  return FlatVector::GetData<T>(rows.data[column])[row];
}

}  // namespace

HistoryUpdate::HistoryUpdate(ClientContext& context, const Target& target, const Slice& slice,
                             const dd::ColumnDataCollection& logged,
                             const dd::ColumnDataCollection& stored)
    : target_(target),
      history_(target.history.value()),
      slice_(slice),
      pool_(context, target, slice.events().Count() + logged.Count() + 2 * stored.Count()) {
  uint32_t first_event = 0;
  for (const DataChunk& chunk : slice.events().Chunks())
    AddSent(chunk, std::exchange(first_event, first_event + chunk.size()));
  for (const DataChunk& chunk : logged.Chunks()) AddLogged(chunk);
  for (const DataChunk& chunk : stored.Chunks()) AddStored(chunk);
}

// Encodes a column of sequences. A null, which can be the start of a row that no event wrote,
// becomes the empty sequence and so comes before every event.
std::vector<std::string> HistoryUpdate::Sequences(const DataChunk& rows, size_t column) const {
  std::vector<OrderedRow> encoded;
  EncodeOrdered(duck::ColumnsAt(rows, {&column, 1}), encoded);
  std::vector<std::string> sequences;
  for (OrderedRow& row : encoded) sequences.push_back(row.has_null ? "" : std::move(row.bytes));
  return sequences;
}

uint32_t HistoryUpdate::Pool(const DataChunk& rows) {
  std::vector<dd::sel_t> all(rows.size());
  std::iota(all.begin(), all.end(), 0);
  return pool_.Add(rows, all);
}

void HistoryUpdate::AddSent(const DataChunk& events, uint32_t first_event) {
  const uint32_t first = Pool(events);
  for (uint32_t row = 0; row < events.size(); ++row) {
    const duck::Arrival arrival{At<uint64_t>(events, target_.ColumnOf(Target::kBatch), row),
                                At<uint64_t>(events, target_.ColumnOf(Target::kRow), row)};
    EventHeader header{At<bool>(events, target_.ColumnOf(Target::kIsDelete), row)
                           ? EventHeader::kDelete
                           : EventHeader::kUpsert};
    if (arrival.batch == Target::kCarried) header.kind = EventHeader::kCarried;
    if (target_.has_lists && header.is_upsert())
      header.listed = View(At<string_t>(events, target_.ColumnOf(Target::kListed), row));
    const bool is_implied = arrival.batch == Target::kImplied;
    if (arrival.batch < Target::kCarried) ++counts_.events;
    const std::string_view sequence =
        View(At<string_t>(events, target_.ColumnOf(Target::kSequence), row));
    events_.push_back({.key = slice_.KeyOf(first_event + row),
                       .row = first + row,
                       .sequence = std::string(sequence),
                       .header = std::move(header),
                       .origin = is_implied ? Event::kImplied : Event::kSent,
                       .arrival = arrival});
  }
}

void HistoryUpdate::AddLogged(const DataChunk& rows) {
  const uint32_t first = Pool(rows);
  std::vector<std::string> starts = Sequences(rows, history_.start);
  std::vector<std::string> ends = Sequences(rows, history_.end);
  for (uint32_t row = 0; row < rows.size(); ++row) {
    const size_t headers = target_.columns.size();
    const EventHeader header = EventHeader::Decode(
        FlatVector::IsNull(rows.data[headers], row) ? "" : View(At<string_t>(rows, headers, row)));
    events_.push_back({.key = At<uint32_t>(rows, rows.ColumnCount() - 1, row),
                       .row = first + row,
                       .sequence = std::move(starts[row]),
                       .header = header,
                       .origin = Event::kLogged,
                       .erased_to = std::move(ends[row])});
  }
}

void HistoryUpdate::AddStored(const DataChunk& rows) {
  // Each row is pooled twice. The second copy has the row's end in the column of its start.
  DataChunk shifted;
  for (size_t i = 0; i < target_.columns.size(); ++i)
    shifted.data.push_back(Vector::Ref(rows.data[i == history_.start ? history_.end : i]));
  shifted.CheckCardinality(rows.size());
  const uint32_t first = Pool(rows);
  const uint32_t first_end = Pool(shifted);
  const std::vector<std::string> starts = Sequences(rows, history_.start);
  const std::vector<std::string> ends = Sequences(rows, history_.end);
  const size_t versions = target_.columns.size();
  for (uint32_t row = 0; row < rows.size(); ++row) {
    StoredRow location{.position = static_cast<uint64_t>(At<int64_t>(rows, versions + 2, row)),
                       .file = static_cast<uint32_t>(At<int32_t>(rows, versions + 1, row))};
    if (!FlatVector::IsNull(rows.data[versions + 3], row))
      location.row_id = At<int64_t>(rows, versions + 3, row);
    const uint32_t key = At<uint32_t>(rows, versions + 4, row);
    const bool is_from_events = !FlatVector::IsNull(rows.data[versions], row);
    stored_.push_back({.key = key,
                       .start = starts[row],
                       .row = first + row,
                       .end_row = first_end + row,
                       .location = std::move(location),
                       .is_from_events = is_from_events});
    if (is_from_events) continue;
    // A row that no event wrote counts as an upsert at its start, and a delete at its end.
    events_.push_back({.key = key,
                       .row = first + row,
                       .sequence = starts[row],
                       .header = {.kind = EventHeader::kUpsert},
                       .origin = Event::kPreexisting});
    if (!ends[row].empty()) {
      events_.push_back({.key = key,
                         .row = first_end + row,
                         .sequence = ends[row],
                         .header = {.kind = EventHeader::kDelete},
                         .origin = Event::kPreexisting});
    }
  }
}

void HistoryUpdate::CheckSnapshot() const {
  for (const Event& event : events_) {
    if (event.origin == Event::kSent && slice_.Newest(event.key)->repeated)
      FailRepeatedKey(target_, pool_, event.row);
  }
}

// Returns the versions that must be written, and records the stored rows that are updated or
// deleted.
std::vector<HistoryUpdate::Written> HistoryUpdate::Compare(const HistoryBuilder& builder) {
  const auto id_of = [](const Stored& stored) { return std::tie(stored.key, stored.start); };
  std::ranges::sort(stored_, {}, id_of);
  if (const auto twice = std::ranges::adjacent_find(stored_, {}, id_of); twice != stored_.end()) {
    Fail(sqlstate::kCardinality,
         "Table {} has several rows with the key {} and one start. Nothing was committed.",
         target_.table->name(), pool_.DescribeKey(target_, twice->row));
  }
  std::vector<Written> written;
  std::vector<Written> matched;
  for (const VersionOfKey& version : builder.versions()) {
    const auto wanted = std::tie(version.start->key, version.start->sequence);
    const auto found = std::ranges::lower_bound(stored_, wanted, {}, id_of);
    const bool is_found = found != stored_.end() && id_of(*found) == wanted;
    if (is_found) found->is_matched = true;
    (is_found ? matched : written).push_back({&version, is_found ? &*found : nullptr});
  }
  counts_.inserted = std::ssize(written);

  std::vector<bool> differs(matched.size());
  const auto compare = [&](const FieldToReconcile& field, std::vector<dd::sel_t> before,
                           std::vector<dd::sel_t> after) {
    for (const idx_t i : pool_.Differences(field, before, after)) differs[i] = true;
  };
  for (size_t i = 0; i < target_.fields.size(); ++i) {
    compare(target_.fields[i], RowsOf(matched, [](const Written& w) { return w.replaced->row; }),
            RowsOf(matched, [&](const Written& w) { return builder.source(*w.version, i); }));
  }
  for (const FieldToReconcile& part : FieldsOfColumn(target_.columns, history_.start)) {
    compare(part, RowsOf(matched, [](const Written& w) { return w.replaced->end_row; }),
            RowsOf(matched, [](const Written& w) { return w.version->end_row; }));
  }
  for (size_t i = 0; i < matched.size(); ++i) {
    const Stored& old = *matched[i].replaced;
    if (!differs[i] && old.is_from_events) continue;
    written.push_back(matched[i]);
    updated_[old.location.file].push_back(old.location.position);
    ++counts_.updated;
  }
  for (const Stored& old : stored_) {
    if (old.is_matched) continue;
    deleted_[old.location.file].push_back(old.location.position);
    ++counts_.deleted;
  }
  std::ranges::sort(written, {}, [&](const Written& w) {
    return std::tie(slice_.keys()[w.version->start->key].bytes, w.version->start->sequence);
  });
  return written;
}

void HistoryUpdate::WriteVersions(const HistoryBuilder& builder, std::span<const Written> all,
                                  engine::ChangeWriter& writer) const {
  engine::ChangeWriter::Stream stream(writer);
  const VersionMapCodec codec({});
  InChunks(all, [&](std::span<const Written> written) {
    std::vector<dd::sel_t> starts =
        RowsOf(written, [](const Written& w) { return w.version->start->row; });
    std::vector<dd::sel_t> ends =
        RowsOf(written, [](const Written& w) { return w.version->end_row; });
    std::vector<std::vector<dd::sel_t>> field_rows;
    for (size_t i = 0; i < target_.fields.size(); ++i)
      field_rows.push_back(
          RowsOf(written, [&](const Written& w) { return builder.source(*w.version, i); }));
    DataChunk chunk;
    for (size_t column = 0; column < target_.columns.size(); ++column) {
      if (column == history_.end) {
        chunk.data.push_back(pool_.Gather({&history_.start, 1}, ends));
      } else if (column == history_.start || std::ranges::count(target_.keys, column) > 0) {
        chunk.data.push_back(pool_.Gather({&column, 1}, starts));
      } else {
        chunk.data.push_back(pool_.Assemble(
            column, written.size(), [&](size_t field) { return std::span(field_rows[field]); }));
      }
    }
    chunk.data.push_back(BlobsOf(written, [&](const Written& w) {
      std::string map;
      codec.Encode({w.version->start->sequence}, map);
      return map;
    }));
    AppendRows(stream, writer, chunk, [&](idx_t row) {
      return written[row].replaced != nullptr ? &written[row].replaced->location : nullptr;
    });
  });
  stream.Flush();
}

void HistoryUpdate::WriteLog(const HistoryBuilder& builder, duck::ParquetWriter& writer) const {
  std::vector<const Event*> fresh;
  for (const Event& event : builder.events()) {
    if (event.origin != Event::kLogged && !event.is_discarded) fresh.push_back(&event);
  }
  std::ranges::stable_sort(fresh, {}, [&](const Event* event) {
    return std::string_view(slice_.keys()[event->key].bytes);
  });
  duck::ParquetWriter::Stream stream(writer);
  InChunks<const Event*>(fresh, [&](std::span<const Event* const> events) {
    std::vector<dd::sel_t> rows = RowsOf(events, [](const Event* event) { return event->row; });
    // A delete's other values are not logged: they are of no use, and would outlive an erasure.
    std::vector<dd::sel_t> values = RowsOf(events, [](const Event* event) {
      return event->header.is_upsert() ? event->row : RowPool::kNullRow;
    });
    std::vector<dd::sel_t> nulls(events.size(), RowPool::kNullRow);
    DataChunk chunk;
    for (size_t column = 0; column < target_.columns.size(); ++column) {
      const bool is_identity =
          column == history_.start || std::ranges::count(target_.keys, column) > 0;
      chunk.data.push_back(pool_.Gather({&column, 1}, is_identity              ? rows
                                                      : column == history_.end ? nulls
                                                                               : values));
    }
    chunk.data.push_back(
        BlobsOf(events, [](const Event* event) { return event->header.Encode(); }));
    chunk.CheckCardinality(events.size());
    stream.Append(chunk);
  });
  stream.Flush();
}

void HistoryUpdate::Write(engine::ChangeWriter& rows, duck::ParquetWriter& log) {
  if (target_.is_snapshot) CheckSnapshot();
  const HistoryBuilder builder(target_, pool_, std::move(events_), counts_);
  WriteVersions(builder, Compare(builder), rows);
  WriteLog(builder, log);
}

}  // namespace tarn::cdc
