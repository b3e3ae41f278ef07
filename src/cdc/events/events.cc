#include "cdc/events/events.h"

#include "base/text.h"
#include "cdc/events/ordered_bytes.h"
#include "engine/changes/change_types.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/convert.h"
#include "engine/duck/types/types.h"
#include "engine/duck/types/wide_rows.h"
#include "engine/duck/variant/vectors.h"
#include "engine/scan/scan.h"

namespace tarn::cdc {
namespace {

// Accepts the change types of Iceberg, Delta and Debezium. Returns nothing for any other word.
std::optional<bool> MeansDelete(std::string_view change_type) {
  for (const engine::ChangeType& type : engine::kChangeTypes) {
    for (const std::string_view word : type.words) {
      if (EqualsFolded(change_type, word)) return type.removes_row;
    }
  }
  for (const char* word : {"c", "r", "u", "d"}) {
    if (EqualsFolded(change_type, word)) return *word == 'd';
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> DeleteWords() {
  std::vector<std::string> words = {"d"};
  for (const engine::ChangeType& type : engine::kChangeTypes) {
    if (type.removes_row) std::ranges::transform(type.words, std::back_inserter(words), Lower);
  }
  return words;
}

Sequence Sequence::Of(const Value& value) {
  const Vector one(value, dd::count_t(1));
  std::vector<OrderedRow> encoded;
  EncodeOrdered(std::array{&one}, encoded);
  return {.bytes = encoded[0].has_null ? "" : encoded[0].bytes, .value = value};
}

// One thread's share of the sink. Its events join the sink's when the thread finishes.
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
      const bool is_unstored =
          std::ranges::any_of(target_.fields, [&](const FieldToReconcile& field) {
            return field.is_unstored && field.path[0] == absent_.size();
          });
      absent_.push_back(layout_.absent != nullptr && !is_unstored
                            ? duck::DefaultValue(column, layout_.absent)
                            : Value(duck::ToDuck(column.type)));
    }
  }

  void Consume(DataChunk& rows, duck::Arrival first) override {
    if (layout_.text_order) layout_.text_order->Check(rows.data[layout_.sequence.value()]);
    if (layout_.stored_log) layout_.stored_log->Observe(rows.data[layout_.sequence.value()]);
    if (!layout_.is_truncate) return Collect(rows, first);
    DataChunk others;
    const std::vector<Sequence> truncates = TakeTruncates(rows, others);
    if (others.size() > 0) Collect(others, first);
    const std::scoped_lock lock(sink_.mutex_);
    sink_.truncates_.insert(sink_.truncates_.end(), truncates.begin(), truncates.end());
  }

  void Collect(DataChunk& rows, duck::Arrival first) {
    const idx_t count = rows.size();
    chunk_.Reset();
    FlagDeletes(rows);
    for (size_t i = 0; i < target_.columns.size(); ++i) {
      if (const std::optional<size_t> source = layout_.columns[i]) {
        chunk_.data[i].Reinterpret(Convert(rows.data[*source], i));
      } else {
        chunk_.data[i].Reference(absent_[i], dd::count_t(count));
      }
    }
    Encode(rows, duck::ColumnsAt(chunk_, target_.keys), Target::kKey, keys_);
    if (layout_.sequence) {
      Encode(rows, {&rows.data[*layout_.sequence]}, Target::kSequence, sequences_);
    } else {
      Extra(Target::kSequence).Reference(Value::BLOB("0"), dd::count_t(count));
    }
    if (layout_.list) EncodeLists(rows, *layout_.list);
    if (target_.is_snapshot) CheckOneSequence(rows);
    Extra(Target::kBatch).Reference(Value::UBIGINT(first.batch), dd::count_t(count));
    std::iota(FlatVector::GetDataMutable<uint64_t>(Extra(Target::kRow)),
              FlatVector::GetDataMutable<uint64_t>(Extra(Target::kRow)) + count, first.row);
    FlatVector::SetSize(Extra(Target::kRow), count);
    chunk_.CheckCardinality(count);
    duck::AppendInSmallChunks(sink_.context_, chunk_, events_, &append_);
  }

  void Finish() override {
    append_.current_chunk_state.handles.clear();
    const std::scoped_lock lock(sink_.mutex_);
    sink_.events_->Combine(events_);
  }

 private:
  Vector& Extra(Target::Extra extra) { return chunk_.data[target_.ColumnOf(extra)]; }

  // Returns the values to convert, with nulls in place of the deletes' values. A delete needs only
  // its key and its sequence, and may have anything in its other columns.
  Vector ToConvert(const Vector& values, size_t column) {
    const bool* deletes = FlatVector::GetData<bool>(Extra(Target::kIsDelete));
    const idx_t count = values.size();
    if (values.GetType() == chunk_.data[column].GetType() ||
        std::ranges::count(target_.keys, column) > 0 ||
        (target_.history && target_.history->start == column) ||
        std::find(deletes, deletes + count, true) == deletes + count)
      return Vector::Ref(values);
    Vector copy(values.GetType(), count);
    copy.Append(values, count);
    for (idx_t row = 0; row < count; ++row) {
      if (deletes[row]) FlatVector::SetNull(copy, row, true);
    }
    return copy;
  }

  Vector Convert(const Vector& sent, size_t column) {
    Vector values = ToConvert(sent, column);
    try {
      return duck::ConvertRows(sink_.context_, values, target_.columns[column]);
    } catch (const duck::BadRow& error) {
      if (sink_.sources_.feeds.empty()) throw;
      throw duck::BadRow(
          Error(
              error.sqlstate(),
              Format("{}. If the source has changed that column's type, apply its whole feed to a "
                     "new table, as --full-refresh does.",
                     error.message())),
          error.reason());
    }
  }

  std::string Describe(const DataChunk& rows, idx_t row) const {
    std::vector<std::string> names;
    for (const size_t position : layout_.shown) names.push_back(sink_.names_[position]);
    const std::string values =
        duck::DescribeValues(names, duck::ColumnsAt(rows, layout_.shown), row);
    if (!layout_.origin) return Format("The event ({})", values);
    return Format("The event in {} {} ({})", rows.GetValue(layout_.origin->first, row).ToString(),
                  rows.GetValue(layout_.origin->second, row).ToString(), values);
  }

  [[noreturn]] void Refuse(std::string_view state, const DataChunk& rows, idx_t row,
                           std::string_view problem) const {
    throw duck::BadRow(
        Error(state, Format("{} {}. Nothing was committed.", Describe(rows, row), problem)),
        Format("The event {}", problem));
  }

  // `encoded` owns the bytes that the chunk points to, and must last until the chunk is copied.
  void Encode(const DataChunk& rows, const std::vector<const Vector*>& columns, Target::Extra into,
              std::vector<OrderedRow>& encoded) {
    EncodeOrdered(columns, encoded);
    auto* strings = FlatVector::GetDataMutable<string_t>(Extra(into));
    for (idx_t row = 0; row < rows.size(); ++row) {
      if (encoded[row].has_null) {
        Refuse(sqlstate::kNullValue, rows, row,
               into == Target::kKey ? "has a null key" : "has a null sequence");
      }
      strings[row] = string_t(encoded[row].bytes);
    }
    FlatVector::SetSize(Extra(into), rows.size());
  }

  // Returns the truncates among `rows`, and puts the rest in `others`. A truncate needs no key, and
  // so cannot be held with the other events.
  std::vector<Sequence> TakeTruncates(const DataChunk& rows, DataChunk& others) {
    std::vector<Sequence> truncates;
    SelectionVector kept(rows.size());
    idx_t count = 0;
    bool is_encoded = false;
    for (const auto& flag : rows.data[layout_.is_truncate.value()].Values<bool>()) {
      const idx_t row = flag.GetIndex();
      if (!flag.IsValid() || !flag.GetValue()) {
        kept.set_index(count++, row);
        continue;
      }
      if (!std::exchange(is_encoded, true))
        EncodeOrdered(std::array{&rows.data[layout_.sequence.value()]}, sequences_);
      if (sequences_[row].has_null) Refuse(sqlstate::kNullValue, rows, row, "has a null sequence");
      truncates.push_back(
          {.bytes = sequences_[row].bytes, .value = rows.GetValue(layout_.sequence.value(), row)});
    }
    others.InitializeEmpty(rows.GetTypes());
    others.Slice(rows, kept, count);
    return truncates;
  }

  void CheckOneSequence(const DataChunk& rows) {
    const std::scoped_lock lock(sink_.mutex_);
    auto& common = sink_.common_sequence_;
    if (!common) common = {sequences_[0].bytes, rows.GetValue(layout_.sequence.value(), 0)};
    for (idx_t row = 0; row < rows.size(); ++row) {
      if (sequences_[row].bytes == common->bytes) continue;
      Fail(sqlstate::kBadData,
           "A snapshot is as of one sequence, but this has both {} and {}. Nothing was committed.",
           common->value.ToString(), rows.GetValue(layout_.sequence.value(), row).ToString());
    }
  }

  void EncodeLists(const DataChunk& rows, size_t column) {
    Vector lists = Vector::Ref(rows.data[column]);
    lists.Flatten();
    const auto names = dd::ListVector::GetChild(lists).Values<string_t>();
    Vector& out = Extra(Target::kListed);
    string_t* encoded = FlatVector::GetDataMutable<string_t>(out);
    std::vector<int> ids;
    // Most upserts list the same columns as the upsert before.
    std::optional<std::pair<dd::list_entry_t, string_t>> last;
    const auto is_as_last = [&](const dd::list_entry_t& list) {
      if (!last || last->first.length != list.length) return false;
      for (idx_t i = 0; last->first.offset != list.offset && i < list.length; ++i) {
        const auto name = names[list.offset + i];
        if (!name.IsValid() || name.GetValue() != names[last->first.offset + i].GetValue())
          return false;
      }
      return true;
    };
    for (idx_t row = 0; row < rows.size(); ++row) {
      const bool is_delete = FlatVector::GetData<bool>(Extra(Target::kIsDelete))[row];
      if (!is_delete && FlatVector::IsNull(lists, row))
        Refuse(sqlstate::kNullValue, rows, row, "has a null list of columns to update");
      const dd::list_entry_t list = FlatVector::GetData<dd::list_entry_t>(lists)[row];
      if (is_delete || is_as_last(list)) {
        encoded[row] = is_delete ? string_t("") : last.value().second;
        continue;
      }
      ids = layout_.always_listed;
      for (idx_t i = list.offset; i < list.offset + list.length; ++i) {
        const std::string name = names[i].IsValid() ? Lower(View(names[i].GetValue())) : "";
        const auto found = layout_.listable.find(name);
        if (found == layout_.listable.end())
          Refuse(
              sqlstate::kNoColumn, rows, row,
              Format("lists '{}', which is no column of the source or the table", Excerpt(name)));
        ids.insert(ids.end(), found->second.begin(), found->second.end());
      }
      std::ranges::sort(ids);
      ids.erase(std::ranges::unique(ids).begin(), ids.end());
      encoded[row] = dd::StringVector::AddStringOrBlob(
          out, reinterpret_cast<const char*>(ids.data()), ids.size() * sizeof(int));
      last = {list, encoded[row]};
    }
    FlatVector::SetSize(out, rows.size());
  }

  void FlagDeletes(const DataChunk& rows) {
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
        Refuse(sqlstate::kBadParameter, rows, word.GetIndex(),
               Format("has the unknown change type '{}'",
                      Excerpt(rows.GetValue(*layout_.change_type, word.GetIndex()).ToString())));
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
  std::vector<Value> absent_;  // For each column, its value if the query lacks the column.
  std::vector<OrderedRow> keys_;
  std::vector<OrderedRow> sequences_;
};

void EventSink::Bind(const std::vector<std::string>& names, Types& types) {
  names_ = names;
  Plan(names, types, target_, layout_);
  if (layout_.is_delete) types[*layout_.is_delete] = LogicalType::BOOLEAN;
  if (layout_.change_type) types[*layout_.change_type] = LogicalType::VARCHAR;
  if (layout_.is_truncate) types[*layout_.is_truncate] = LogicalType::BOOLEAN;
  if (layout_.list) types[*layout_.list] = LogicalType::LIST(LogicalType::VARCHAR);
  events_ = std::make_unique<dd::ColumnDataCollection>(context_, target_.EventTypes());
}

std::unique_ptr<duck::Sink::Local> EventSink::MakeLocal() {
  return std::make_unique<Collector>(*this);
}

void AddImpliedDeletes(ClientContext& context, const Target& target, const Sequence& sequence,
                       dd::ColumnDataCollection& events) {
  engine::TablesOf(context).reads()->Add(*target.loaded, {});
  std::vector<engine::ScanFile> files;
  for (const table::LiveFilePtr& file : table::CurrentFiles(*target.loaded, {}))
    files.push_back({{file}});
  std::vector<Value> constants;
  for (const LogicalType& type : events.Types()) constants.emplace_back(type);
  if (target.history) {
    Vector start(sequence.value, dd::count_t(1));
    constants[target.history->start] =
        duck::Convert(context, start, target.columns[target.history->start]).GetValue(0);
  }
  constants[target.ColumnOf(Target::kSequence)] = Value::BLOB_RAW(sequence.bytes);
  constants[target.ColumnOf(Target::kIsDelete)] = Value::BOOLEAN(true);
  constants[target.ColumnOf(Target::kBatch)] = constants[target.ColumnOf(Target::kRow)] =
      Value::UBIGINT(Target::kImplied);

  std::mutex mutex;
  const auto add = [&](DataChunk& keys) {
    std::vector<OrderedRow> encoded;
    EncodeOrdered(duck::FirstColumns(keys, target.keys.size()), encoded);
    DataChunk deletes;
    for (const Value& constant : constants)
      deletes.data.emplace_back(constant, dd::count_t(keys.size()));
    for (size_t i = 0; i < target.keys.size(); ++i)
      deletes.data[target.keys[i]].Reference(keys.data[i]);
    Vector bytes = duck::NewVector(LogicalType::BLOB, keys.size());
    for (idx_t row = 0; row < keys.size(); ++row) {
      if (encoded[row].has_null)
        Fail(sqlstate::kNullValue, "Table {} has a row with a null key. Nothing was committed.",
             target.table->name());
      FlatVector::GetDataMutable<string_t>(bytes)[row] = string_t(encoded[row].bytes);
    }
    deletes.data[target.ColumnOf(Target::kKey)].Reference(bytes);
    deletes.CheckCardinality(keys.size());
    const std::scoped_lock lock(mutex);
    events.Append(deletes);
  };
  if (target.history && !target.is_snapshot) {
    dd::ColumnDataCollection earlier(context, duck::ToDuck(target.KeyFields()));
    for (DataChunk& keys : events.Chunks({target.keys.begin(), target.keys.end()}))
      earlier.Append(keys);
    for (DataChunk& keys : earlier.Chunks()) add(keys);
  }
  if (files.empty()) return;
  duck::Drain(context,
              duck::Select(duck::ListOf(duck::Star()),
                           engine::ScanRef(engine::ScanInternal(*target.table, target.KeyFields(),
                                                                std::move(files)),
                                           "t")),
              add);
}

void RaiseTruncateWatermark(ClientContext& context, std::vector<Sequence> truncates, Target& target,
                            State& state, dd::ColumnDataCollection& events) {
  target.truncate_watermark = state.truncate_watermark;
  std::ranges::sort(truncates, {}, &Sequence::bytes);
  for (const Sequence& truncate : truncates) {
    if (truncate.bytes <= state.truncate_watermark ||
        (!target.history && truncate.bytes < truncates.back().bytes))
      continue;
    state.truncate_watermark = target.new_truncate_watermark = truncate.bytes;
    AddImpliedDeletes(context, target, truncate, events);
  }
}

}  // namespace tarn::cdc
