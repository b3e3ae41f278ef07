#include "cdc/events.h"

#include "base/text.h"
#include "bridge/convert.h"
#include "bridge/parallel.h"
#include "bridge/types.h"
#include "cdc/ordered_bytes.h"

namespace tarn::cdc {
namespace {

// Iceberg's words, Delta's and Debezium's.
std::optional<bool> MeansDelete(std::string_view change_type) {
  for (const char* word : {"insert", "update_after", "update_postimage", "c", "r", "u"}) {
    if (EqualsFolded(change_type, word)) return false;
  }
  for (const char* word : {"delete", "update_before", "update_preimage", "d"}) {
    if (EqualsFolded(change_type, word)) return true;
  }
  return std::nullopt;
}

// Keys that cut a sample of the events into `count` equal runs.
std::vector<std::string> ChooseStarts(const Target& target, const dd::ColumnDataCollection& events,
                                      size_t count) {
  constexpr size_t kSamplesPerRange = 512;
  // An odd stride, so that it does not fall in step with pairs of events.
  const idx_t stride = events.Count() / (count * kSamplesPerRange) | 1;
  std::vector<std::string> sample;
  idx_t row = 0;
  for (const DataChunk& chunk : events.Chunks({target.ColumnOf(Target::kKey)})) {
    const auto* keys = FlatVector::GetData<string_t>(chunk.data[0]);
    for (; row < chunk.size(); row += stride) sample.emplace_back(View(keys[row]));
    row -= chunk.size();
  }
  std::ranges::sort(sample);
  std::vector<std::string> starts;
  for (size_t i = 1; i < count; ++i) {
    const std::string& key = sample[i * sample.size() / count];
    if (key != (starts.empty() ? sample.front() : starts.back())) starts.push_back(key);
  }
  return starts;
}

}  // namespace

class EventSink::Collector final : public Local {
 public:
  explicit Collector(EventSink& sink)
      : sink_(sink),
        target_(sink.target_),
        layout_(sink.layout_),
        events_(sink.context_, sink.events_->Types()) {
    events_.InitializeAppend(append_);
    chunk_.Initialize(sink.context_, events_.Types());
    for (const table::Field& column : target_.columns) {
      absent_.push_back(layout_.use_defaults
                            ? bridge::DefaultValue(column, &table::Field::write_default)
                            : Value(bridge::ToDuck(column.type)));
    }
  }

  void Consume(DataChunk& rows, bridge::Arrival first) override {
    const idx_t count = rows.size();
    chunk_.Reset();
    for (size_t i = 0; i < target_.columns.size(); ++i) {
      if (const std::optional<size_t> source = layout_.columns[i]) {
        const Vector column =
            bridge::Convert(sink_.context_, rows.data[*source], target_.columns[i]);
        chunk_.data[i].Reinterpret(column);
      } else {
        chunk_.data[i].Reference(absent_[i], dd::count_t(count));
      }
    }
    Encode(rows, bridge::ColumnsAt(chunk_, target_.keys), Target::kKey, keys_);
    if (layout_.sequence) {
      Encode(rows, {&rows.data[*layout_.sequence]}, Target::kSequence, sequences_);
    } else {
      Extra(Target::kSequence).Reference(Value::BLOB("0"), dd::count_t(count));
    }
    MarkDeletes(rows);
    Extra(Target::kBatch).Reference(Value::UBIGINT(first.batch), dd::count_t(count));
    std::iota(FlatVector::GetDataMutable<uint64_t>(Extra(Target::kRow)),
              FlatVector::GetDataMutable<uint64_t>(Extra(Target::kRow)) + count, first.row);
    FlatVector::SetSize(Extra(Target::kRow), count);
    chunk_.CheckCardinality(count);
    events_.Append(append_, chunk_);
  }

  void Finish() override {
    append_.current_chunk_state.handles.clear();
    const std::scoped_lock lock(sink_.mutex_);
    sink_.events_->Combine(events_);
  }

 private:
  Vector& Extra(Target::Extra extra) { return chunk_.data[target_.ColumnOf(extra)]; }

  std::string Describe(const DataChunk& rows, idx_t row) const {
    std::vector<std::string> names;
    for (const size_t position : layout_.shown) names.push_back(sink_.names_[position]);
    const std::string values =
        bridge::DescribeValues(names, bridge::ColumnsAt(rows, layout_.shown), row);
    if (!layout_.origin) return Format("The event ({})", values);
    const Value place = rows.GetValue(layout_.origin->second, row);
    return Format("The event in '{}', {} {} ({})",
                  rows.GetValue(layout_.origin->first, row).ToString(),
                  place.type() == LogicalType::BIGINT ? "line" : "row", place.ToString(), values);
  }

  // `encoded` backs the strings until the chunk has been copied.
  void Encode(const DataChunk& rows, const std::vector<const Vector*>& columns, Target::Extra into,
              std::vector<OrderedRow>& encoded) {
    EncodeOrdered(columns, encoded);
    auto* strings = FlatVector::GetDataMutable<string_t>(Extra(into));
    for (idx_t row = 0; row < rows.size(); ++row) {
      if (encoded[row].has_null) {
        Fail(sqlstate::kNullValue, "{} has a null {}. Nothing was committed.", Describe(rows, row),
             into == Target::kKey ? "key" : "sequence");
      }
      strings[row] = string_t(encoded[row].bytes);
    }
    FlatVector::SetSize(Extra(into), rows.size());
  }

  void MarkDeletes(const DataChunk& rows) {
    auto* deletes = FlatVector::GetDataMutable<bool>(Extra(Target::kIsDelete));
    FlatVector::SetSize(Extra(Target::kIsDelete), rows.size());
    std::fill_n(deletes, rows.size(), false);
    if (layout_.is_delete) {
      for (const auto& flag : rows.data[*layout_.is_delete].Values<bool>()) {
        deletes[flag.GetIndex()] = flag.IsValid() && flag.GetValue();
      }
    }
    if (!layout_.change_type) return;
    for (const auto& word : rows.data[*layout_.change_type].Values<string_t>()) {
      const auto is_delete = word.IsValid() ? MeansDelete(View(word.GetValue())) : std::nullopt;
      if (!is_delete) {
        Fail(sqlstate::kBadParameter, "{} has the unknown change type '{}'. Nothing was committed.",
             Describe(rows, word.GetIndex()),
             Excerpt(rows.GetValue(*layout_.change_type, word.GetIndex()).ToString()));
      }
      deletes[word.GetIndex()] = *is_delete;
    }
  }

  EventSink& sink_;
  const Target& target_;
  const EventLayout& layout_;
  dd::ColumnDataCollection events_;
  dd::ColumnDataAppendState append_;
  DataChunk chunk_;
  std::vector<Value> absent_;
  std::vector<OrderedRow> keys_;
  std::vector<OrderedRow> sequences_;
};

void EventSink::Bind(const std::vector<std::string>& names, Types& types) {
  names_ = names;
  Plan(names, types, target_, layout_);
  if (layout_.is_delete) types[*layout_.is_delete] = LogicalType::BOOLEAN;
  if (layout_.change_type) types[*layout_.change_type] = LogicalType::VARCHAR;
  events_ = std::make_unique<dd::ColumnDataCollection>(context_, target_.EventTypes());
}

std::unique_ptr<bridge::Sink::Local> EventSink::MakeLocal() {
  return std::make_unique<Collector>(*this);
}

size_t KeyRanges::Find(std::string_view key) const {
  return std::upper_bound(starts.begin(), starts.end(), key) - starts.begin();
}

KeyRanges SplitByKey(ClientContext& context, const Target& target, Events events, size_t count) {
  KeyRanges ranges;
  if (count > 1) ranges.starts = ChooseStarts(target, *events, count);
  if (ranges.starts.empty()) {
    ranges.events.push_back(std::move(events));
    return ranges;
  }
  count = ranges.starts.size() + 1;
  for (size_t i = 0; i < count; ++i) {
    ranges.events.push_back(std::make_unique<dd::ColumnDataCollection>(context, events->Types()));
  }

  std::vector<std::mutex> locks(count);
  dd::ColumnDataParallelScanState scan;
  events->InitializeScan(scan);
  bridge::ParallelFor(context, bridge::ThreadCount(context), [&](size_t thread) {
    dd::ColumnDataLocalScanState local;
    DataChunk chunk;
    events->InitializeScanChunk(chunk);
    std::vector<std::vector<dd::sel_t>> rows(count);
    while (events->Scan(scan, local, chunk)) {
      const auto* keys = FlatVector::GetData<string_t>(chunk.data[target.ColumnOf(Target::kKey)]);
      for (idx_t row = 0; row < chunk.size(); ++row)
        rows[ranges.Find(View(keys[row]))].push_back(row);
      for (size_t i = 0; i < count; ++i) {
        const size_t range = (i + thread) % count;  // so that threads do not queue for one lock
        if (rows[range].empty()) continue;
        DataChunk part;
        part.InitializeEmpty(events->Types());
        part.Slice(chunk, SelectionVector(rows[range].data(), rows[range].size()),
                   rows[range].size());
        const std::scoped_lock lock(locks[range]);
        ranges.events[range]->Append(part);
        rows[range].clear();
      }
    }
  });
  return ranges;
}

}  // namespace tarn::cdc
