#include "cdc/scd2/history_rows.h"

#include <numeric>

#include "cdc/scd2/rules_stamp.h"
#include "engine/duck/types/types.h"
#include "engine/duck/types/wide_rows.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::cdc {
namespace {

std::vector<dd::sel_t> AllRows(const DataChunk& rows) {
  std::vector<dd::sel_t> all(rows.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

std::vector<OrderedRow> EncodeSequences(const Vector& sequences) {
  std::vector<OrderedRow> encoded;
  EncodeOrdered(std::array{&sequences}, encoded);
  for (OrderedRow& row : encoded) {
    if (row.has_null) row.bytes.clear();
  }
  return encoded;
}

HistoryRows::HistoryRows(ClientContext& context, const Target& target)
    : context_(context), target_(target) {
  Types types = duck::ToDuck(target.columns);
  types.insert(types.end(), {LogicalType::BLOB, LogicalType::UTINYINT, LogicalType::BLOB,
                             LogicalType::UBIGINT, LogicalType::UBIGINT, LogicalType::BIGINT});
  rows_ = std::make_unique<dd::ColumnDataCollection>(context, types);
}

void HistoryRows::Add(const DataChunk& rows, std::span<dd::sel_t> selected,
                      std::span<const Entry> entries) {
  const idx_t count = entries.size();
  if (count == 0) return;
  DataChunk chunk;
  for (size_t i = 0; i < target_.columns.size(); ++i)
    chunk.data.emplace_back(rows.data[i], SelectionVector(selected.data(), count), count);
  for (size_t i = chunk.ColumnCount(); i < rows_->ColumnCount(); ++i)
    chunk.data.push_back(duck::NewVector(rows_->Types()[i], count));
  const auto extra = [&]<typename T>(Extra which, T) {
    return FlatVector::GetDataMutable<T>(chunk.data[target_.columns.size() + which]);
  };
  string_t* orders = extra(kOrder, string_t());
  uint8_t* kinds = extra(kKind, uint8_t());
  string_t* bytes = extra(kBytes, string_t());
  uint64_t* batches_or_files = extra(kBatchOrFile, uint64_t());
  uint64_t* rows_or_positions = extra(kRowOrPosition, uint64_t());
  int64_t* row_ids = extra(kRowId, int64_t());
  dd::StringHeap& heap =
      dd::StringVector::GetStringHeap(chunk.data[target_.columns.size() + kOrder]);
  std::string order;
  for (idx_t i = 0; i < count; ++i) {
    const Entry& entry = entries[i];
    order.clear();
    Event::AppendOrder(order, entry.key, entry.sequence);
    orders[i] = heap.AddBlob(order.data(), order.size());
    kinds[i] = entry.kind;
    bytes[i] = string_t(entry.bytes.data(), entry.bytes.size());
    batches_or_files[i] = entry.place != nullptr ? entry.place->file : entry.arrival.batch;
    rows_or_positions[i] = entry.place != nullptr ? entry.place->position : entry.arrival.row;
    row_ids[i] = entry.place != nullptr ? entry.place->row_id : kNoRowId;
  }
  chunk.CheckCardinality(count);
  const std::scoped_lock lock(mutex_);
  duck::AppendInSmallChunks(context_, chunk, *rows_);
}

void HistoryRows::AddSent(const Slice& slice) {
  uint32_t event = 0;
  std::vector<std::string> headers(STANDARD_VECTOR_SIZE);
  std::vector<dd::sel_t> selected;
  std::vector<Entry> entries;
  for (const DataChunk& chunk : slice.events().Chunks()) {
    const auto extra = [&]<typename T>(Target::Extra which, T) {
      return FlatVector::GetData<T>(chunk.data[target_.ColumnOf(which)]);
    };
    const string_t* sequences = extra(Target::kSequence, string_t());
    const bool* deletes = extra(Target::kIsDelete, bool());
    const uint64_t* batches = extra(Target::kBatch, uint64_t());
    const uint64_t* rows = extra(Target::kRow, uint64_t());
    selected.clear();
    entries.clear();
    for (dd::sel_t row = 0; row < chunk.size(); ++row) {
      const uint32_t key = slice.KeyOf(event++);
      if (key == Slice::kNone) continue;
      EventHeader header{deletes[row] ? EventHeader::kDelete : EventHeader::kUpsert};
      if (batches[row] == Target::kCarried) header.kind = EventHeader::kCarried;
      if (target_.has_lists && header.is_upsert())
        header.listed = View(extra(Target::kListed, string_t())[row]);
      headers[row] = header.Encode();
      selected.push_back(row);
      entries.push_back({.key = key,
                         .sequence = View(sequences[row]),
                         .kind = batches[row] == Target::kImplied ? Event::kImplied : Event::kSent,
                         .bytes = headers[row],
                         .arrival = {.batch = batches[row], .row = rows[row]}});
    }
    Add(chunk, selected, entries);
  }
}

void HistoryRows::AddLogged(const DataChunk& rows, std::span<const uint32_t> keys) {
  const std::vector<OrderedRow> starts = EncodeSequences(rows.data[target_.history.value().start]);
  const auto headers = rows.data[target_.columns.size()].Values<string_t>();
  std::vector<Entry> entries;
  for (idx_t row = 0; row < rows.size(); ++row) {
    entries.push_back({.key = keys[row],
                       .sequence = starts[row].bytes,
                       .kind = Event::kLogged,
                       .bytes = headers[row].IsValid() ? View(headers[row].GetValue()) : ""});
  }
  std::vector<dd::sel_t> all = AllRows(rows);
  Add(rows, all, entries);
}

void HistoryRows::AddVersions(const DataChunk& rows, std::span<const uint32_t> keys,
                              std::span<const RowPlace> places) {
  const Target::History& history = target_.history.value();
  const std::vector<OrderedRow> starts = EncodeSequences(rows.data[history.start]);
  const std::vector<OrderedRow> ends = EncodeSequences(rows.data[history.end]);
  const auto maps = rows.data[target_.columns.size()].Values<string_t>();
  std::vector<Entry> entries;
  const RulesStamp stamp(target_);
  std::vector<dd::sel_t> foreign;
  for (dd::sel_t row = 0; row < rows.size(); ++row) {
    if (!maps[row].IsValid()) foreign.push_back(row);
    const bool may_stay =
        maps[row].IsValid() && (!ends[row].bytes.empty() || stamp.Fits(View(maps[row].GetValue())));
    entries.push_back({.key = keys[row],
                       .sequence = starts[row].bytes,
                       .kind = may_stay ? kVersion : kOutdatedVersion,
                       .bytes = ends[row].bytes,
                       .place = &places[row]});
  }
  std::vector<dd::sel_t> all = AllRows(rows);
  Add(rows, all, entries);

  // A row that no event wrote counts as an upsert at its start, and a delete at its end.
  const auto add_events = [&](const DataChunk& values, const std::vector<OrderedRow>& sequences,
                              EventHeader::Kind kind) {
    const std::string header = EventHeader{kind}.Encode();
    entries.clear();
    for (const dd::sel_t row : foreign) {
      entries.push_back({.key = keys[row],
                         .sequence = sequences[row].bytes,
                         .kind = Event::kPreexisting,
                         .bytes = header});
    }
    Add(values, foreign, entries);
  };
  add_events(rows, starts, EventHeader::kUpsert);
  std::erase_if(foreign, [&](dd::sel_t row) { return ends[row].bytes.empty(); });
  DataChunk at_end;
  for (size_t i = 0; i < target_.columns.size(); ++i)
    at_end.data.push_back(Vector::Ref(rows.data[i == history.start ? history.end : i]));
  add_events(at_end, ends, EventHeader::kDelete);
}

}  // namespace tarn::cdc
