// The Debezium format, which reads change events as flat rows.

#include "base/numbers.h"
#include "base/text.h"
#include "engine/duck/types/convert.h"
#include "engine/duck/types/list_filler.h"
#include "engine/duck/types/types.h"
#include "engine/files/debezium/event_part.h"
#include "engine/files/debezium/split_file.h"
#include "engine/files/formats.h"
#include "engine/files/records/readers.h"
#include "format/table/schema/literal_text.h"

namespace tarn::files {
namespace {

using debezium::DebeziumLog;
using debezium::DebeziumOptions;
using debezium::EventLocation;
using debezium::SourceColumn;
using table::TypeId;

// What a hidden column of the format holds.
enum class EventField : uint8_t {
  kOp,
  kTable,
  kTimestamp,
  kBefore,
  kSequence,
  kColumns,
  kUnchanged
};

const std::map<std::string, EventField>& EventFieldsByName() {
  static const std::map<std::string, EventField> kColumns = {
      {"_op", EventField::kOp},
      {kLogOp, EventField::kOp},
      {"_table", EventField::kTable},
      {"_timestamp", EventField::kTimestamp},
      {"_before", EventField::kBefore},
      {"_sequence", EventField::kSequence},
      {kLogSequence, EventField::kSequence},
      {"_columns", EventField::kColumns},
      {kLogColumns, EventField::kColumns},
      {kLogUnchanged, EventField::kUnchanged}};
  return kColumns;
}

// Advice for a value that `field` cannot hold. `sent` is the value's type in the event's schema, or
// null if the event has no schema.
std::string Advice(const table::Field& field, const debezium::ConnectType* sent,
                   std::string_view text) {
  if (field.type.id == TypeId::kTime) {
    return Format(
        " The source's TIME can lie outside a day, so the column needs another type from the "
        "start: give 'schema' = '{0} STRING', or '{0} BIGINT' for the connector's count.",
        field.name);
  }
  if (field.type.id == TypeId::kTimestampNs &&
      (text.starts_with("9999") || text.starts_with("0001")))
    return Format(" Give 'schema' = '{} TIMESTAMP', which holds every year.", field.name);
  if (sent != nullptr && sent->type != field.type) {
    return Format(
        " The source sends it as {1}. If its type has changed there, apply all the events to a new "
        "table, as --full-refresh does, with 'schema' = '{0} {1}'.",
        field.name, duck::TypeName(sent->type));
  }
  if (sent != nullptr && debezium::IsTemporal(field.type.id))
    return Format(" To keep such values, give 'schema' = '{} STRING' from the start.", field.name);
  return "";
}

// The connector writes a real with nine digits at most, so a longer number is a double.
bool OutgrowsFloat(std::string_view number) {
  const std::string_view digits = number.substr(0, number.find_first_of("eE"));
  const size_t first = digits.find_first_of("123456789");
  return first != std::string_view::npos &&
         std::ranges::count_if(digits.substr(first, digits.find_last_of("123456789") - first + 1),
                               [](char c) { return c != '.'; }) > 9;
}

// Turns the events of one part into rows.
class RowsPart final : public debezium::EventPart {
 public:
  RowsPart(text::Block block, text::JsonLayout layout, DebeziumLog& log,
           std::span<const ScanColumn> data_columns, const File& file)
      : EventPart(std::move(block), layout, log, file), data_columns_(data_columns) {}

  bool Read(RowBatch& batch) override {
    if (!adapter_) Prepare(batch);
    listed_.clear();
    ForEachRecord(batch, &batch, [&](std::string_view record) {
      if (!(is_tombstone() ? OpenTombstone() : Open(record)) || IsSkippedRemoval())
        return batch.CountSkipped();
      if (!std::exchange(is_checked_, true)) CheckFile(batch);
      const idx_t row = batch.Add(line(), record);
      shares_line_ = std::exchange(last_line_, line()) == line();
      if (event_.schema.empty() && !log_.options().has_types && !source_info_.is_mongodb())
        batch.Warn(
            "Read {} without a schema, so dates, times and decimals stay as they are written",
            "event", line(), "give a 'schema' to decode them");
      if (event_.op == "d" || event_.op == "t") NoteRemoval(batch, row);
      WriteImage(batch, row);
      for (const auto& [position, hidden] : hidden_)
        ConvertOrReject(batch, position, row, [&] { WriteHidden(batch, position, hidden, row); });
    });
    if (batch.is_full()) return true;
    log_.Add(found_);
    return false;
  }

 private:
  // Where one member of the open image goes.
  struct Slot {
    std::optional<size_t> in_data;  // The member's index in `data_columns_`.
    // The member's index in the batch, if the query wants the column.
    std::optional<size_t> in_batch;
    bool is_large = false;
    // Below this position, the member is a dropped column whose name a new column has since taken.
    std::optional<LogPosition> replaced_at;
  };

  void Prepare(const RowBatch& batch) {
    adapter_.emplace(row_field_ = RowField(batch));
    for (const ScanColumn& column : data_columns_) data_names_.Add(column.field.name);
    for (size_t i = 0; i < batch.columns().size(); ++i) {
      const ScanColumn& column = batch.columns()[i];
      batch_names_.Add(column.is_from_format ? "" : column.field.name);
      if (column.is_from_format) hidden_.emplace_back(i, EventFieldsByName().at(column.field.name));
      const table::Literal value =
          column.is_from_format ? table::Literal() : log_.DefaultOf(column.field);
      defaults_.push_back(column.default_value.IsNull() ? value : table::Literal());
    }
    // _before is written last, because splitting the old image overwrites the new image's members.
    std::ranges::stable_sort(hidden_, {},
                             [](auto hidden) { return hidden.second == EventField::kBefore; });
  }

  bool Selects(EventField hidden) const {
    return std::ranges::count(hidden_, hidden, &std::pair<size_t, EventField>::second) > 0;
  }

  // Runs `check`. An error from `check` fails the query, whatever 'on_error' says.
  template <typename Check>
  void CheckOrThrow(const ErrorReporter& reporter, const Check& check) const {
    try {
      check();
    } catch (const Error& error) {
      reporter.Throw(line(), error);
    }
  }

  void CheckFile(const ErrorReporter& reporter) const {
    CheckOrThrow(reporter, [&] {
      log_.CheckOneTable(Selects(EventField::kTable));
      if (Selects(EventField::kSequence)) log_.CheckStreamedServers();
      for (const auto& [earlier, fingerprint] : log_.FactsOf(table_).last_files) {
        if (earlier >= epoch() || fingerprint != FileFingerprint()) continue;
        Fail(sqlstate::kBadState,
             "the file was applied under 'epoch' {}, and under {} its old values would come back. "
             "Apply only the new epoch's files, as from a folder of their own.",
             earlier, epoch());
      }
    });
  }

  bool IsSkippedRemoval() const {
    const ChangeLog::Replica* replica = log_.replica();
    return replica != nullptr && ((replica->skips_deletes && event_.op == "d") ||
                                  (replica->skips_truncates && event_.op == "t"));
  }

  bool IsOfDroppedColumn(const Slot& slot) const {
    const auto location = slot.replaced_at ? Locate() : std::nullopt;
    return location && location->position < slot.replaced_at;
  }

  void NoteRemoval(RowBatch& batch, idx_t row) {
    batch.ExemptFromNotNull(row);
    if (records && !is_tombstone()) {
      records->At(line()).ForEachHeader([&](std::string_view name, const auto&) {
        if (name == "__debezium.newkey")
          found_.moving_deletes.push_back(PositionOf().value_or(LogPosition()));
      });
    }
    if (log_.replica() == nullptr || Selects(EventField::kOp)) return;
    batch.Throw(line(), Error(sqlstate::kBadStatement,
                              "the event removes rows, but the query does not use _op, so it would "
                              "be stored as a row. Select _op, and give APPLY AS DELETE WHEN _op = "
                              "'d' or a mirror's 'change_type_column'."));
  }

  void SplitImage(std::string_view image) {
    if (!Split(image) && slots_table_ == table_) return;
    slots_table_ = table_;
    slots_.clear();
    listed_.clear();
    const debezium::TableFacts& facts = log_.FactsOf(table_);
    for (const SourceColumn& column : layout_.columns) {
      slots_.push_back({.in_data = data_names_.Find(column.name),
                        .in_batch = batch_names_.Find(column.name),
                        .is_large = facts.large_columns.contains(Lower(column.name)),
                        .replaced_at = facts.layouts.ReplacedAt(column.name)});
    }
  }

  // Whether a null stands for an unchanged value. PostgreSQL's connector has no placeholder for
  // some types, such as arrays of floats. The connector sends null both for a large value that did
  // not change and for NULL, unless the event has the whole old row.
  bool IsUnchangedNull(RowBatch& batch, size_t member, bool has_placeholders) const {
    const DebeziumOptions::LargeNulls meaning = log_.options().large_nulls;
    const bool may_be_unchanged = event_.op == "u" ? event_.before.empty() : has_placeholders;
    if (!slots_[member].is_large || values_[member] != "null" || !may_be_unchanged ||
        source_info_.lsn.empty() || meaning == DebeziumOptions::LargeNulls::kNull)
      return false;
    if (meaning == DebeziumOptions::LargeNulls::kUnchanged) return true;
    const std::string& name = layout_.columns[member].name;
    if (log_.replica() == nullptr || !log_.replica()->stores(name)) return false;
    const std::string advice = Format(
        "column '{}' holds large values, and the connector sends null both for an unchanged value "
        "and for NULL. Give the source table REPLICA IDENTITY FULL, and say which these events "
        "mean with 'large_nulls' = 'unchanged' or 'null'.",
        name);
    if (!has_placeholders) batch.Throw(line(), Error(sqlstate::kBadData, advice));
    batch.Warn("Treated {} as unchanged, like the row's other large values", "null", line(),
               advice);
    return true;
  }

  // Fails if the query computes a column from the omitted column `name` together with other
  // columns.
  void CheckNothingNeeds(const ErrorReporter& reporter, const std::string& name) const {
    for (const ChangeLog::Replica::Output& output : log_.replica()->outputs) {
      if (output.inputs.size() < 2 || !output.inputs.contains(Lower(name))) continue;
      reporter.Throw(
          line(),
          Error(sqlstate::kBadStatement,
                Format("the event leaves out the value of '{0}', which did not change, so '{1}' "
                       "cannot be computed. Store '{0}', and compute '{1}' in a view on the table.",
                       name, output.name)));
    }
  }

  void NoteUnchanged(RowBatch& batch, size_t member, idx_t row) {
    const std::string& name = layout_.columns[member].name;
    unchanged_.push_back(Lower(name));
    const ChangeLog::Replica* replica = log_.replica();
    if (replica != nullptr && !replica->stores(name)) return;
    if (replica != nullptr && !replica->keeps_unsent(name)) {
      batch.Throw(line(), Error(sqlstate::kBadStatement,
                                Format("the event leaves out the value of '{}', which did not "
                                       "change, and NULL would take its place. Select _columns, "
                                       "and give AUTO CDC the clause COLUMNS TO UPDATE _columns.",
                                       name)));
    }
    if (replica != nullptr) CheckNothingNeeds(batch, name);
    if (replica != nullptr && records && line() < records->owner.thinned_end) {
      batch.Throw(line(), Error(sqlstate::kLogGap,
                                Format("the event leaves out the value of '{}', and compaction may "
                                       "have taken the event that last changed it. Have the "
                                       "connector take a snapshot of the table, and run once with "
                                       "'on_gap' = 'skip'.",
                                       name)));
    }
    if (replica == nullptr && slots_[member].in_batch && !Selects(EventField::kColumns))
      batch.Warn("Read {} as NULL, which _columns leaves out", "unchanged large value", line(),
                 name);
    found_.unchanged_columns.insert(Lower(name));
    if (event_.op == "c") NotePartialInsert();
    batch.ExemptFromNotNull(row);
  }

  void NotePartialInsert() {
    found_.partial_inserts.push_back(PositionOf().value_or(LogPosition()));
    const std::optional<int64_t> made_ms = ParseInteger(source_info_.millis);
    if (made_ms && log_.FactsOf(table_).snapshots.MayInclude(*made_ms))
      found_.overlapping_inserts.push_back(found_.partial_inserts.back());
  }

  void WriteValue(const ScanColumn& column, size_t member, JsonAdapter& adapter, Vector& vector,
                  idx_t row) {
    const std::string_view raw = values_[member];
    const auto& connect_type = layout_.columns[member].connect_type;
    const debezium::ConnectType* sent = connect_type ? &*connect_type : nullptr;
    if (sent == nullptr && column.field.type.id == TypeId::kFloat && OutgrowsFloat(raw)) {
      throw BadValue(column.field, raw,
                     Format(" The source's column is a double: make '{}' a DOUBLE in the table, "
                            "and in any 'schema'.",
                            column.field.name));
    }
    const std::optional<std::string> text =
        source_info_.is_mongodb() ? std::nullopt
                                  : DecodeFor(column, sent, raw, log_.options().binary);
    // A value that was decoded from a count is the same instant in every zone.
    const duck::TimeZone& zone = text ? duck::TimeZone::Utc() : *column.zone;
    if (column.field.type.is_nested() || (!text && (!column.pattern || raw == "null"))) {
      if (!text && adapter.WritePlain(raw, vector, row, zone)) return;
      return Reparse(text ? *text : raw,
                     [&](json::value value) { adapter.Write(value, vector, row, zone); });
    }
    const std::string_view plain = text                   ? *text
                                   : raw.starts_with('"') ? raw.substr(1, raw.size() - 2)
                                                          : raw;
    if (!(text ? duck::StoreText(vector, row, plain, column.field.type, zone)
               : StoreFormatted(vector, row, plain, column)))
      throw BadValue(column.field, plain, Advice(column.field, sent, plain));
  }

  // An old image that has only the key has "" or 0 in the other NOT NULL columns, whatever their
  // types, so a value that does not convert becomes null. If that value is a key, the statement
  // that needs the key reports the null.
  void WriteOldValue(const ScanColumn& column, size_t member, JsonAdapter& adapter, Vector& vector,
                     idx_t row) {
    try {
      if (!log_.options().placeholder.Is(values_[member]))
        return WriteValue(column, member, adapter, vector, row);
    } catch (const Error& error) {
      if (!error.sqlstate().starts_with("22")) throw;
    }
    FlatVector::SetNull(vector, row, true);
  }

  void WriteImage(RowBatch& batch, idx_t row) {
    is_written_.assign(batch.columns().size(), false);
    is_carried_.clear();
    unchanged_.clear();
    if (!event_.image().empty()) SplitImage(event_.image());
    for (size_t i = 0; !event_.image().empty() && i < values_.size(); ++i)
      is_carried_.push_back(!log_.options().placeholder.Is(values_[i]));
    const bool has_placeholders = std::ranges::count(is_carried_, false) > 0;
    for (size_t i = 0; i < is_carried_.size(); ++i) {
      if (IsOfDroppedColumn(slots_[i])) {
        is_carried_[i] = false;
        continue;
      }
      const bool is_delete = event_.op == "d";
      if (!is_delete && (!is_carried_[i] || IsUnchangedNull(batch, i, has_placeholders))) {
        is_carried_[i] = false;
        NoteUnchanged(batch, i, row);
      }
      const std::optional<size_t> position = slots_[i].in_batch;
      if (!position) continue;
      is_written_[*position] = true;
      const ScanColumn& column = batch.columns()[*position];
      JsonAdapter& adapter = adapter_.value().child(*position);
      Vector& vector = batch.vector(*position);
      if (!is_carried_[i]) {
        batch.SetNull(*position, row);
      } else if (is_delete) {
        WriteOldValue(column, i, adapter, vector, row);
      } else {
        ConvertOrReject(batch, *position, row,
                        [&] { WriteValue(column, i, adapter, vector, row); });
      }
    }
    for (size_t i = 0; i < is_written_.size(); ++i) {
      if (is_written_[i] || batch.columns()[i].is_from_format) continue;
      table::IsNull(defaults_[i]) || event_.after.empty()
          ? batch.SetMissing(i, row)
          : duck::Store(batch.vector(i), row, defaults_[i]);
    }
  }

  void WriteBefore(const table::Field& field, Vector& vector, idx_t row) {
    if (event_.before.empty() || field.type.children.empty())
      return FlatVector::SetNull(vector, row, true);
    if (!before_) before_.emplace(before_field_ = field);
    auto& entries = dd::StructVector::GetEntries(vector);
    SplitImage(event_.before);
    std::vector<bool> is_written(entries.size());
    for (size_t i = 0; i < slots_.size(); ++i) {
      const std::optional<size_t> index = slots_[i].in_data;
      if (!index) continue;
      is_written[*index] = true;
      WriteOldValue(data_columns_[*index], i, before_->child(*index), entries[*index], row);
    }
    for (size_t i = 0; i < entries.size(); ++i) {
      if (!is_written[i]) FlatVector::SetNull(entries[i], row, true);
    }
  }

  std::optional<LogPosition> PositionOf() const {
    const std::optional<EventLocation> location = Locate();
    return location ? std::optional(log_.FactsOf(table_).snapshots.Rank(*location)) : std::nullopt;
  }

  void WriteSequence(const ErrorReporter& reporter, Vector& vector, idx_t row) const {
    auto& entries = dd::StructVector::GetEntries(vector);
    duck::StoreInteger(entries[0], row, epoch());
    if (log_.options().is_by_arrival) {
      if (shares_line_) {
        reporter.Throw(line(), Error(sqlstate::kBadFile,
                                     "the line has several events, which 'sequence' = 'arrival' "
                                     "cannot order. Give each a line of its own."));
      }
      duck::Store(entries[1], row, file_.name);
      return duck::StoreInteger(entries[2], row, line());
    }
    const std::optional<LogPosition> position = PositionOf();
    if (!position) {
      reporter.Throw(
          line(),
          Error(sqlstate::kNullValue,
                Format("the event has no position in a log, so it has no _sequence. {}To order "
                       "events by file name and line, give 'sequence' = 'arrival'.",
                       event_.is_flattened ? "Have add.fields add the source's position. " : "")));
    }
    duck::StoreInteger(entries[0], row, position->epoch);
    duck::StoreInteger(entries[1], row, position->log);
    duck::StoreInteger(entries[2], row, position->offset);
    duck::StoreInteger(entries[3], row, position->is_streamed ? 1 : 0);
    duck::StoreInteger(entries[4], row, position->row);
  }

  // Most rows carry the same columns as the row before, and so share its list.
  void WriteCarried(Vector& list, idx_t row) {
    dd::list_entry_t& entry = FlatVector::GetDataMutable<dd::list_entry_t>(list)[row];
    auto& [carried, shared] = listed_[&list];
    if (shared.length == 0 || carried != is_carried_) {
      ListCarried(list, row);
      carried = is_carried_;
      shared = entry;
    }
    entry = shared;
  }

  void ListCarried(Vector& list, idx_t row) {
    duck::ListFiller filler(list, row);
    const auto add = [&](const ScanColumn& column) {
      const idx_t added = filler.Add();
      duck::Store(filler.elements(), added, column.field.name);
    };
    // A MongoDB document is complete, so a field that the document lacks has been removed.
    if (source_info_.is_mongodb())
      return static_cast<void>(std::ranges::for_each(data_columns_, add));
    for (size_t i = 0; i < is_carried_.size(); ++i) {
      if (const std::optional<size_t> index = slots_[i].in_data; index && is_carried_[i])
        add(data_columns_[*index]);
    }
  }

  void WriteUnchanged(Vector& list, idx_t row) const {
    duck::ListFiller filler(list, row);
    for (const std::string& name : unchanged_) {
      const idx_t added = filler.Add();
      duck::Store(filler.elements(), added, name);
    }
  }

  void WriteHidden(RowBatch& batch, size_t position, EventField hidden, idx_t row) {
    Vector& vector = batch.vector(position);
    switch (hidden) {
      case EventField::kOp:
        return duck::Store(vector, row, event_.op);
      case EventField::kTable:
        return duck::Store(
            vector, row,
            source_info_.table.empty() ? table::Literal() : std::string(source_info_.table));
      case EventField::kBefore:
        return WriteBefore(batch.columns()[position].field, vector, row);
      case EventField::kSequence:
        return WriteSequence(batch, vector, row);
      case EventField::kColumns:
        return WriteCarried(vector, row);
      case EventField::kUnchanged:
        return WriteUnchanged(vector, row);
      case EventField::kTimestamp: {
        const std::optional<int64_t> millis = ParseInteger(source_info_.millis);
        const auto timestamp =
            millis
                ? table::TimestampToLiteral(
                      {.nanos = Int128{*millis} * 1'000'000, .has_time = true, .has_offset = true},
                      TypeId::kTimestampTz)
                : std::nullopt;
        return duck::Store(vector, row, timestamp.value_or(table::Literal()));
      }
    }
  }

  std::span<const ScanColumn> data_columns_;
  NameIndex data_names_;
  NameIndex batch_names_;
  // The selected hidden columns, each with its index in the batch.
  std::vector<std::pair<size_t, EventField>> hidden_;
  std::vector<table::Literal> defaults_;  // The source's default for each column of the batch.
  table::Field row_field_;
  std::optional<JsonAdapter> adapter_;
  table::Field before_field_;
  std::optional<JsonAdapter> before_;
  bool is_checked_ = false;
  int64_t last_line_ = 0;
  bool shares_line_ = false;  // The open event is on the same line as the previous event.

  std::optional<std::string> slots_table_;
  std::vector<Slot> slots_;
  std::vector<char> is_carried_;  // For each member of the open image.
  std::vector<char> is_written_;  // For each column of the batch.
  std::vector<std::string> unchanged_;
  // For each vector of lists in the batch, the last `is_carried_` that was listed, and its list.
  std::map<const Vector*, std::pair<std::vector<char>, dd::list_entry_t>> listed_;
};

class Debezium final : public FileFormat {
 public:
  explicit Debezium(const Request& request)
      : request_(request), log_(std::make_shared<DebeziumLog>(request)) {}

  std::unique_ptr<Reader> Open(const File& file, const ErrorReporter& reporter) const override {
    const auto make = [this, &file](text::Block block, text::JsonLayout layout) {
      return std::make_unique<RowsPart>(std::move(block), layout, *log_, data_columns_, file);
    };
    if (file.records) return OpenJsonRecords(*file.records, /*are_from_connect=*/true, make);
    if (file.split) return file.split->Open(*log_, make);
    return std::make_unique<JsonReader>(request_, file, reporter, make);
  }

  void FinalizeColumns(std::vector<table::Field>& columns, size_t provided) override {
    log_->FinalizeColumns(columns, provided);
  }

  std::vector<table::Field> HiddenColumns(std::span<const ScanColumn> data_columns) override {
    data_columns_.assign(data_columns.begin(), data_columns.end());
    table::Type before{data_columns.empty() ? TypeId::kUnknown : TypeId::kStruct};
    for (const ScanColumn& column : data_columns) before.children.push_back(column.field);
    const table::Type text{TypeId::kString};
    const table::Type names{.id = TypeId::kList, .children = {{0, "element", text}}};
    return {{0, "_op", text},
            {0, "_table", text},
            {0, "_timestamp", {TypeId::kTimestampTz}},
            {0, "_before", before},
            {0, "_sequence", log_->PositionType()},
            {0, "_columns", names},
            {0, kLogOp, text},
            {0, kLogSequence, log_->PositionType()},
            {0, kLogColumns, names},
            {0, kLogUnchanged, names}};
  }

  std::shared_ptr<ChangeLog> change_log() const override { return log_; }

 private:
  Request request_;
  std::shared_ptr<DebeziumLog> log_;
  std::vector<ScanColumn> data_columns_;  // Set once the columns are final.
};

}  // namespace

FormatPtr MakeDebezium(const Request& request) { return std::make_unique<Debezium>(request); }

}  // namespace tarn::files
