#include "cdc/scd2/history_update.h"

#include "base/sort_bytes.h"
#include "cdc/scd2/rules_stamp.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::cdc {
namespace {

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
  dd::StringHeap& heap = dd::StringVector::GetStringHeap(blobs);
  for (const auto& item : items) {
    const std::string bytes = bytes_of(item);
    *out++ = heap.AddBlob(bytes.data(), bytes.size());
  }
  return blobs;
}

uint32_t KeyOfOrder(std::string_view order) { return ByteReader(order).Big32(); }

}  // namespace

size_t HistoryUpdate::BytesPerRow(const Target& target) {
  return 2 * sizeof(Event) + sizeof(Stored) + 3 * sizeof(VersionOfKey) +
         sizeof(uint32_t) * target.fields.size();
}

HistoryUpdate::HistoryUpdate(ClientContext& context, const Target& target, const Slice& slice,
                             const dd::ColumnDataCollection& window)
    : target_(target),
      history_(target.history.value()),
      slice_(slice),
      memory_(context),
      arena_(dd::BufferAllocator::Get(context)),
      pool_(context, target, window.Count(), window.SizeInBytes()) {
  memory_.Resize(window.Count() * BytesPerRow(target));
  events_.reserve(window.Count());
  for (const DataChunk& chunk : window.Chunks()) Load(chunk);
  SortStored();
}

std::string_view HistoryUpdate::Hold(std::string_view bytes) {
  if (bytes.empty()) return "";
  char* copy = reinterpret_cast<char*>(arena_.Allocate(bytes.size()));
  return {copy, bytes.copy(copy, bytes.size())};
}

void HistoryUpdate::Load(const DataChunk& rows) {
  const auto extra = [&]<typename T>(HistoryRows::Extra which, T) {
    return FlatVector::GetData<T>(rows.data[target_.columns.size() + which]);
  };
  const string_t* orders = extra(HistoryRows::kOrder, string_t());
  const uint8_t* kinds = extra(HistoryRows::kKind, uint8_t());
  const string_t* bytes = extra(HistoryRows::kBytes, string_t());
  const uint64_t* batches_or_files = extra(HistoryRows::kBatchOrFile, uint64_t());
  const uint64_t* rows_or_positions = extra(HistoryRows::kRowOrPosition, uint64_t());
  const int64_t* row_ids = extra(HistoryRows::kRowId, int64_t());
  std::vector<OrderedRow> ends;
  const uint32_t first = pool_.Add(rows);
  for (uint32_t row = 0; row < rows.size(); ++row) {
    const std::string_view order = Hold(View(orders[row]));
    Event event{.order = order, .key = KeyOfOrder(order), .row = first + row};
    if (kinds[row] >= HistoryRows::kVersion) {
      stored_.push_back({.order = order,
                         .end = Hold(View(bytes[row])),
                         .row = first + row,
                         .place = {.file = static_cast<uint32_t>(batches_or_files[row]),
                                   .position = rows_or_positions[row],
                                   .row_id = row_ids[row]},
                         .may_stay = kinds[row] != HistoryRows::kOutdatedVersion});
      if (kinds[row] != HistoryRows::kCurrentVersion) continue;
      event.origin = Event::kSummary;
    } else {
      event.origin = static_cast<Event::Origin>(kinds[row]);
      event.header = EventHeader::Decode(View(bytes[row]));
      if (event.header.listed) event.header.listed = Hold(*event.header.listed);
      event.arrival = {.batch = batches_or_files[row], .row = rows_or_positions[row]};
    }
    if (event.header.is_erasure()) {
      if (ends.empty()) ends = EncodeSequences(rows.data[history_.end]);
      event.erased_to = Hold(ends[row].bytes);
    }
    if (target_.is_snapshot && event.origin == Event::kSent && slice_.Newest(event.key)->repeated)
      FailRepeatedKey(target_, slice_, event.key);
    events_.push_back(event);
  }
}

void HistoryUpdate::SortStored() {
  std::vector<std::string_view> orders;
  for (const Stored& stored : stored_) orders.push_back(stored.order);
  std::vector<Stored> sorted;
  sorted.reserve(stored_.size());
  for (const uint32_t index : SortedOrder(orders)) sorted.push_back(stored_[index]);
  stored_ = std::move(sorted);
  if (const auto twice = std::ranges::adjacent_find(stored_, {}, &Stored::order);
      twice != stored_.end()) {
    Fail(sqlstate::kCardinality,
         "Table {} has several rows with the key {} and one start. Nothing was committed.",
         target_.table->name(), slice_.DescribeKey(KeyOfOrder(twice->order)));
  }
}

// Adds a version that has yet to end to the `next` window, with the stored version of its start.
void HistoryUpdate::PassOn(const HistoryBuilder& builder, const VersionOfKey& version,
                           HistoryRows& next) {
  const Event& start = *version.start;
  std::string is_set;
  for (size_t field = 0; field < target_.fields.size(); ++field)
    is_set.push_back(builder.source(version, field) != RowPool::kNullRow ? 1 : 0);
  const std::string header = EventHeader{.listed = is_set}.Encode();
  HistoryRows::Entry entry{
      .key = start.key, .sequence = start.sequence(), .kind = Event::kSummary, .bytes = header};
  dd::sel_t only_row = 0;
  std::vector<dd::sel_t> pool_rows;
  DataChunk summary;
  Assemble(builder, std::array{Written{&version, nullptr}}, pool_rows, summary);
  next.Add(summary, {&only_row, 1}, {&entry, 1});

  const auto stored = std::ranges::lower_bound(stored_, start.order, {}, &Stored::order);
  if (stored == stored_.end() || stored->order != start.order) return;
  entry.kind = stored->may_stay ? HistoryRows::kVersion : HistoryRows::kOutdatedVersion;
  entry.bytes = stored->end;
  entry.place = &stored->place;
  DataChunk values;
  for (size_t column = 0; column < target_.columns.size(); ++column)
    values.data.push_back(pool_.Gather({&column, 1}, {&stored->row, 1}));
  next.Add(values, {&only_row, 1}, {&entry, 1});
  stored_.erase(stored);
}

// Returns the versions that must be written, and records the stored rows that are updated or
// deleted.
std::vector<HistoryUpdate::Written> HistoryUpdate::Compare(const HistoryBuilder& builder,
                                                           std::span<const VersionOfKey> versions,
                                                           SliceResult& result) {
  std::vector<Written> written;
  written.reserve(versions.size());
  std::vector<size_t> same_range;  // The versions that may equal the stored ones.
  std::vector<KeyMatch> deleted;
  auto stored = stored_.begin();
  for (const VersionOfKey& version : versions) {
    for (; stored != stored_.end() && stored->order < version.start->order; ++stored)
      deleted.push_back({.place = stored->place});
    const Stored* old =
        stored != stored_.end() && stored->order == version.start->order ? &*stored++ : nullptr;
    if (old != nullptr && old->may_stay &&
        old->end == (version.end != nullptr ? version.end->sequence() : ""))
      same_range.push_back(written.size());
    written.push_back({&version, old});
  }
  for (; stored != stored_.end(); ++stored) deleted.push_back({.place = stored->place});

  std::vector<bool> differs(same_range.size());
  std::vector<dd::sel_t> before =
      RowsOf(same_range, [&](size_t i) { return written[i].replaced->row; });
  for (size_t field = 0; field < target_.fields.size(); ++field) {
    std::vector<dd::sel_t> after =
        RowsOf(same_range, [&](size_t i) { return builder.source(*written[i].version, field); });
    for (const idx_t i : pool_.Differences(target_.fields[field], before, after)) differs[i] = true;
  }
  for (size_t i = 0; i < same_range.size(); ++i) {
    if (!differs[i]) written[same_range[i]].version = nullptr;
  }
  std::erase_if(written, [](const Written& w) { return w.version == nullptr; });

  std::vector<KeyMatch> updated;
  for (const Written& w : written) {
    if (w.replaced != nullptr) updated.push_back({.place = w.replaced->place});
  }
  result.counts.inserted += std::ssize(written) - std::ssize(updated);
  result.counts.updated += std::ssize(updated);
  result.counts.deleted += std::ssize(deleted);
  AddRows(result.updated, PositionsByFile(updated));
  AddRows(result.deleted, PositionsByFile(deleted));
  return written;
}

// Gives `chunk` the target's columns, whose vectors refer to `pool_rows`.
void HistoryUpdate::Assemble(const HistoryBuilder& builder, std::span<const Written> written,
                             std::vector<dd::sel_t>& pool_rows, DataChunk& chunk) const {
  const size_t count = written.size();
  pool_rows.resize((target_.fields.size() + 2) * count);
  const auto rows_of = [&](size_t i) { return std::span(pool_rows).subspan(i * count, count); };
  const std::span starts = rows_of(target_.fields.size());
  const std::span ends = rows_of(target_.fields.size() + 1);
  for (size_t i = 0; i < count; ++i) {
    const VersionOfKey& version = *written[i].version;
    starts[i] = version.start->row;
    ends[i] = version.end != nullptr ? version.end->row : RowPool::kNullRow;
    for (size_t field = 0; field < target_.fields.size(); ++field)
      pool_rows[field * count + i] = builder.source(version, field);
  }
  for (size_t column = 0; column < target_.columns.size(); ++column) {
    if (column == history_.end) {
      chunk.data.push_back(pool_.Gather({&history_.start, 1}, ends));
    } else if (column == history_.start || std::ranges::count(target_.keys, column) > 0) {
      chunk.data.push_back(pool_.Gather({&column, 1}, starts));
    } else {
      chunk.data.push_back(pool_.Assemble(column, count, rows_of));
    }
  }
}

void HistoryUpdate::WriteVersions(const HistoryBuilder& builder, std::span<const Written> all,
                                  HistoryOutput& output) const {
  const RulesStamp stamp(target_);
  std::vector<dd::sel_t> pool_rows;
  std::vector<const RowPlace*> replaced;
  ForEachChunk(all, pool_.RowsPerChunk(), [&](std::span<const Written> written) {
    DataChunk chunk;
    Assemble(builder, written, pool_rows, chunk);
    chunk.data.push_back(BlobsOf(
        written, [&](const Written& w) { return stamp.MapOf(w.version->start->sequence()); }));
    replaced.clear();
    for (const Written& w : written)
      replaced.push_back(w.replaced != nullptr ? &w.replaced->place : nullptr);
    AppendRows(output.rows, output.writer, chunk, replaced);
  });
}

void HistoryUpdate::WriteLog(const HistoryBuilder& builder,
                             duck::ParquetWriter::Stream& log) const {
  const int last_field_id = LastFieldId(target_.fields);
  std::vector<const Event*> fresh;
  for (const Event& event : builder.events()) {
    if (event.origin != Event::kLogged && event.origin != Event::kSummary && !event.is_discarded)
      fresh.push_back(&event);
  }
  ForEachChunk<const Event*>(
      fresh, pool_.RowsPerChunk(), [&](std::span<const Event* const> events) {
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
        chunk.data.push_back(BlobsOf(events, [&](const Event* event) {
          EventHeader header = event->header;
          header.last_field_id = last_field_id;
          return header.Encode();
        }));
        chunk.CheckCardinality(events.size());
        log.Append(chunk);
      });
}

void HistoryUpdate::Write(HistoryOutput& output, HistoryRows* next) {
  const HistoryBuilder builder(target_, pool_, std::exchange(events_, {}), output.erased,
                               output.result.counts);
  std::span<const VersionOfKey> versions = builder.versions();
  if (next != nullptr && !versions.empty() && versions.back().end == nullptr &&
      versions.back().start->key == builder.events().back().key) {
    PassOn(builder, versions.back(), *next);
    versions = versions.first(versions.size() - 1);
  }
  WriteVersions(builder, Compare(builder, versions, output.result), output);
  WriteLog(builder, output.log);
}

}  // namespace tarn::cdc
