#include "replica/apply/events.h"

#include "cdc/apply.h"
#include "cdc/events/ordered_bytes.h"
#include "cdc/state/tombstones.h"

namespace tarn::replica {
namespace {

using cdc::Target;
using connector::Cell;

// Twelve bytes fit inside a string_t.
std::array<char, 12> OrderBytes(const Stamp& stamp) {
  std::array<char, 12> bytes{};
  const uint64_t position = __builtin_bswap64(stamp.transaction.position);
  const uint32_t ordinal = __builtin_bswap32(stamp.ordinal);
  std::memcpy(bytes.data(), &position, sizeof(position));
  std::memcpy(bytes.data() + sizeof(position), &ordinal, sizeof(ordinal));
  return bytes;
}

template <typename T>
void Set(Vector& vector, idx_t row, T value) {
  FlatVector::GetDataMutableUnsafe<T>(vector)[row] = value;
}

void WriteSequence(Vector& sequences, idx_t row, int epoch, const Stamp& stamp) {
  auto& fields = dd::StructVector::GetEntries(sequences);
  Set<int32_t>(fields[0], row, epoch);
  Set<int64_t>(fields[1], row, static_cast<int64_t>(stamp.transaction.position));
  Set<int64_t>(fields[2], row, stamp.ordinal);
  Set<int64_t>(fields[3], row, stamp.transaction.commit_micros);
}

// Stores the ordered bytes of `columns` in `out`. Returns false if a row has a null.
bool Encode(const std::vector<const Vector*>& columns, Vector& out) {
  thread_local std::vector<cdc::OrderedRow> encoded;
  cdc::EncodeOrdered(columns, encoded);
  for (idx_t row = 0; row < columns[0]->size(); ++row) {
    if (encoded[row].has_null) return false;
    Set(out, row, dd::StringVector::AddStringOrBlob(out, encoded[row].bytes));
  }
  return true;
}

}  // namespace

Target TargetOf(TableWrite& write, bool has_lists) {
  const Mapping& mapping = write.mapping;
  Target target{.table = write.table(),
                .loaded = write.table(),
                .columns = mapping.schema.fields,
                .has_lists = has_lists};
  for (const size_t key : mapping.key) target.keys.push_back(mapping.columns[key].position);
  std::vector<size_t> identity = target.keys;
  if (mapping.keeps_history) {
    const auto position_of = [&](size_t i, size_t from_end) {
      const std::vector<int>& ids = write.state.history_ids;
      return ids.empty() ? target.columns.size() - from_end
                         : table::PathTo(target.columns, ids[i]).at(0);
    };
    const auto versions =
        write.state.versions_id
            ? std::ranges::find(target.columns, *write.state.versions_id, &table::Field::id)
            : target.columns.end() - 1;
    target.versions = *versions;
    target.columns.erase(versions);
    target.history = {.start = position_of(0, 2),
                      .end = position_of(1, 1),
                      .is_tracked = std::vector<bool>(target.columns.size(), true)};
    identity.insert(identity.end(), {target.history->start, target.history->end});
    target.truncate_watermark = write.state.truncate_watermark;
  }
  target.fields =
      cdc::FieldsToReconcile(target.columns, identity, std::vector<bool>(target.columns.size()));
  for (cdc::FieldToReconcile& field : target.fields) {
    field.is_listed = has_lists;
    field.may_be_unwritten =
        std::ranges::count(mapping.columns, field.path[0], &Mapping::Column::position) == 0;
  }
  return target;
}

void ApplyEvents(TableWrite& write, const Target& target, cdc::Events events) {
  cdc::State& state = write.state;
  cdc::Applied applied = cdc::Apply(write.context, target, std::move(events),
                                    cdc::AsLiveFiles(state.files), write.pending);
  if (applied.counts.incomplete > 0)
    Fail(sqlstate::kMustCopy, "An update is for a row that the table lacks");
  write.counts += applied.counts;
  write.AddStep(std::move(applied.change));
  if (!target.history) return;
  state.key_ids.clear();
  for (const table::Field& key : target.KeyFields()) state.key_ids.push_back(key.id);
  state.versions_id = target.versions.value().id;
  state.history_ids = {target.columns[target.history->start].id,
                       target.columns[target.history->end].id};
  state.sequence_type = cdc::OrderSignature(SequenceType());
  std::ranges::move(applied.state_files, std::back_inserter(state.files));
  if (applied.state_files.empty()) return;
  write.MarkHistoryChanged();
  cdc::MergeStateFiles(write.context, target, state.files, write.pending);
}

cdc::Sequence SequenceAt(int epoch, const Stamp& stamp) {
  Vector sequence(SequenceType(), 1);
  WriteSequence(sequence, 0, epoch, stamp);
  FlatVector::SetSize(sequence, 1);
  return cdc::Sequence::Of(sequence.GetValue(0));
}

std::string SequenceBytes(const Target& target, int epoch, const Stamp& stamp) {
  if (target.history) return SequenceAt(epoch, stamp).bytes;
  const auto bytes = OrderBytes(stamp);
  return {bytes.begin(), bytes.end()};
}

EventBuilder::EventBuilder(ClientContext& context, const Mapping& mapping, const Target& target,
                           int epoch)
    : mapping_(mapping),
      target_(target),
      epoch_(epoch),
      values_(context, mapping),
      is_key_(mapping.columns.size()),
      events_(context, target.EventTypes()) {
  for (const size_t key : mapping.key) is_key_[key] = true;
  chunk_.Initialize(context, events_.Types());
}

void EventBuilder::WriteHeader(const Header& header) {
  if (target_.history) {
    WriteSequence(chunk_.data[target_.history->start], rows_, epoch_, header.stamp);
  } else {
    const auto bytes = OrderBytes(header.stamp);
    Set(Extra(Target::kSequence), rows_, string_t(bytes.data(), bytes.size()));
  }
  Set(Extra(Target::kIsDelete), rows_, header.is_delete);
  Set<uint64_t>(Extra(Target::kBatch), rows_, header.is_incomplete_move ? kIncompleteMove : 0);
  Set<uint64_t>(Extra(Target::kRow), rows_, 0);
  ++rows_;
}

void EventBuilder::WriteList(std::span<const Cell> cells, const std::map<size_t, Value>* carried) {
  thread_local std::vector<int> ids;
  ids.clear();
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!cells[i].is_relative() || (carried != nullptr && carried->contains(i)))
      ids.push_back(mapping_.FieldOf(i).id);
  }
  std::ranges::sort(ids);
  Vector& lists = Extra(Target::kListed);
  Set(lists, rows_,
      dd::StringVector::AddStringOrBlob(lists, reinterpret_cast<const char*>(ids.data()),
                                        ids.size() * sizeof(int)));
}

void EventBuilder::Add(const Header& header, std::span<const Cell> cells,
                       const std::map<size_t, Value>* carried) {
  for (size_t i = 0; i < cells.size(); ++i) {
    Vector& vector = chunk_.data[mapping_.columns[i].position];
    if (carried != nullptr && cells[i].is_relative() && carried->contains(i)) {
      vector.SetValue(rows_, carried->at(i));
    } else if (header.is_delete && !is_key_[i]) {
      FlatVector::SetNull(vector, rows_, true);
    } else {
      values_.Write(vector, rows_, mapping_.FieldOf(i).type, i, cells[i]);
      bytes_ += cells[i].text.size();
    }
  }
  if (target_.has_lists) WriteList(cells.first(header.is_delete ? 0 : cells.size()), carried);
  WriteHeader(header);
  if (IsChunkFull(rows_, bytes_)) Flush();
}

void EventBuilder::Add(const Header& header, const DataChunk& rows) {
  Flush();
  for (size_t i = 0; i < mapping_.columns.size(); ++i)
    chunk_.data[mapping_.columns[i].position].Reference(rows.data[i]);
  while (rows_ < rows.size()) WriteHeader(header);
  Flush();
}

void EventBuilder::Flush() {
  if (rows_ == 0) return;
  for (size_t i = 0; i < target_.columns.size(); ++i) {
    if (std::ranges::count(mapping_.columns, i, &Mapping::Column::position) == 0 &&
        (!target_.history || i != target_.history->start))
      chunk_.data[i].Reference(Value(chunk_.data[i].GetType()), dd::count_t(rows_));
  }
  chunk_.SetChildCardinality(std::exchange(rows_, 0));
  bytes_ = 0;
  if (!Encode(duck::ColumnsAt(chunk_, target_.keys), Extra(Target::kKey)))
    Fail(sqlstate::kMustCopy, "The log has a row with a null key");
  if (target_.history) Encode({&chunk_.data[target_.history->start]}, Extra(Target::kSequence));
  events_.Append(chunk_);
  chunk_.Reset();
}

void EventBuilder::Finish(dd::ColumnDataCollection& all, std::mutex& mutex) {
  Flush();
  const std::scoped_lock lock(mutex);
  all.Combine(events_);
}

}  // namespace tarn::replica
