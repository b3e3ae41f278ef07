// Debezium's change events, as flat rows.

#include "base/text.h"
#include "bridge/convert.h"
#include "bridge/list_filler.h"
#include "bridge/types.h"
#include "files/debezium/event.h"
#include "files/debezium/logical.h"
#include "files/formats.h"
#include "table/literal_text.h"

namespace tarn::files {
namespace {

using debezium::Event;
using debezium::Logical;
using debezium::Origin;
using table::TypeId;

// What all the files of one query share.
class Settings {
 public:
  explicit Settings(const Request& request)
      : has_types(request.has_types),
        epoch(request.options.Count("epoch").value_or(0)),
        is_by_arrival(request.options.Choice("sequence", {"position", "arrival"}) == 1),
        wanted_(request.options.Text("table")),
        note_(request.note) {
    if (note_ != nullptr && !note_->empty() && Fits(*note_)) first_ = *note_;
  }

  // Whether the table's events are wanted. `is_other` says that another's were wanted before.
  bool Wants(const std::string& table, bool& is_other) {
    if (!Fits(table)) return false;
    const std::scoped_lock lock(mutex_);
    if (!first_) first_ = table;
    if (note_ != nullptr) *note_ = *first_;
    is_other = table != first_;
    if (is_other && wanted_)
      Fail(sqlstate::kAmbiguousName, "the 'table' '{}' may be {} or {}. Give more of its name.",
           *wanted_, std::min(*first_, table), std::max(*first_, table));
    return true;
  }

  const bool has_types;
  const int64_t epoch;
  const bool is_by_arrival;
  std::vector<Column> own;  // the columns of the rows, once they are settled
  NameIndex names;

 private:
  bool Fits(const std::string& table) const {
    return !wanted_ || EqualsFolded(table, *wanted_) ||
           Lower(table).ends_with("." + Lower(*wanted_));
  }

  const std::optional<std::string> wanted_;
  std::string* note_;  // the first table, from batch to batch
  std::mutex mutex_;
  std::optional<std::string> first_;
};

// The columns that an event's own schema gives.
class Envelope {
 public:
  // False if it is the last one again.
  bool Take(std::string_view schema) {
    if (schema == text_) return false;
    *this = {};
    const Json parsed = schema.empty() ? Json::object() : ParseJson(schema);
    for (const Json& part : ArrayMember(parsed, "fields")) {
      if (GetOptional<std::string>(part, "field") != "after") continue;
      for (const Json& field : ArrayMember(part, "fields")) {
        const auto name = Get<std::string>(field, "field");
        names_.Add(name);
        table::Type type = logicals_.emplace_back(Logical::Of(field)).type;
        if (type.id == TypeId::kString) type = {TypeId::kString};
        row.children.push_back({0, name, std::move(type)});
      }
    }
    text_ = schema;
    return true;
  }

  const Logical* Find(std::string_view name) {
    const auto position = names_.Find(name);
    return position ? &logicals_[*position] : nullptr;
  }

  table::Type row{TypeId::kStruct};

 private:
  std::string_view text_;
  NameIndex names_;
  std::vector<Logical> logicals_;
};

class EventsPart final : public JsonPart {
 public:
  EventsPart(text::Block block, text::JsonLayout layout, Settings& settings, const File& file)
      : JsonPart(std::move(block), layout), settings_(settings), file_(file) {}

  void Observe(Shape& columns, const Faults& faults) override {
    ForEachRecord(faults, nullptr, [&](std::string_view record) {
      if (!Open(record, faults)) return;
      if (envelope_.Take(event_.schema)) columns.See(envelope_.row);
      for (const std::string_view image : {event_.after, event_.before}) {
        ForEachMember(image, [&](std::string_view key, json::value value, std::string_view raw) {
          if (envelope_.Find(key) != nullptr) return;
          if (key.empty()) Fail(sqlstate::kBadFile, "an empty key cannot name a column");
          Shape& shape = columns.Field(key);
          if (!debezium::IsUnchangedMarker(raw)) ObserveJson(value, shape, 1);
        });
      }
    });
  }

  bool Read(Batch& batch) override {
    const table::Field row_field = RowField(batch);
    JsonAdapter adapter(row_field);
    tells_columns_ = Asks(batch, "_columns");
    ForEachRecord(batch, &batch, [&](std::string_view record) {
      if (!Open(record, batch)) return;
      envelope_.Take(event_.schema);
      const idx_t row = batch.Add(line(), record);
      if (is_other_table_ && !Asks(batch, "_table"))
        batch.Note("Events of more tables than one, among which 'table' would choose", line(),
                   table_);
      if (event_.schema.empty() && !settings_.has_types)
        batch.Note(
            "Events without a schema, whose dates, times and decimals stay as they are written",
            line(), "give a 'schema' to decode them");
      if (event_.op == "d" || event_.op == "t") batch.Exempt(row);
      WriteImage(batch, row, adapter);
      for (size_t i = 0; i < batch.columns().size(); ++i) {
        if (batch.columns()[i].is_readers)
          Converting(batch, i, row, [&] { WriteHidden(batch, i, row); });
      }
    });
    return batch.is_full();
  }

 private:
  static bool Asks(const Batch& batch, std::string_view name) {
    return std::ranges::any_of(batch.columns(), [&](const Column& column) {
      return column.is_readers && column.field.name == name;
    });
  }

  std::string_view image() const { return event_.op == "d" ? event_.before : event_.after; }

  // False if the record is no change of a wanted table.
  bool Open(std::string_view record, const Faults& faults) {
    event_ = {};
    origin_ = {};
    if (record != "null")
      Parse(record, [&](json::value object) { event_.Take(object.get_object()); });
    if (!event_.payload.empty())
      Parse(event_.payload, [&](json::value object) { event_.Take(object.get_object()); });
    const bool is_notice =
        event_.op.empty() && (event_.is_notice || (!event_.has_other_data && event_.after.empty() &&
                                                   event_.before.empty()));
    if (is_notice || event_.op == "m") {
      faults.Note("Tombstones, heartbeats and other records that change no row", line(),
                  Excerpt(record));
      return false;
    }
    if (event_.op.size() != 1 ||
        std::string_view("crudt").find(event_.op) == std::string_view::npos ||
        (event_.op != "t" && image().empty()))
      Fail(sqlstate::kBadFile, "this is no Debezium event with an op and its row: {}",
           Excerpt(event_.payload.empty() ? record : event_.payload));
    if (!event_.source.empty())
      Parse(event_.source, [&](json::value object) { origin_.Take(object.get_object()); });
    if (std::string table = origin_.QualifiedName(); table != table_ || !is_wanted_) {
      is_wanted_ = settings_.Wants(table, is_other_table_);
      table_ = std::move(table);
    }
    if (is_wanted_ == false) faults.Note("Events of other tables", line(), table_);
    return is_wanted_ == true;
  }

  // A value is given twice: to be parsed, and as its text.
  template <typename Visit>
  void ForEachMember(std::string_view image, const Visit& visit) {
    if (image.empty()) return;
    Parse(image, [&](json::value object) {
      for (json::field member : object.get_object()) {
        const std::string_view key = member.unescaped_key();
        Reparse(Trim(member.value().raw_json()),
                [&](json::value value, std::string_view raw) { visit(key, value, raw); });
      }
    });
  }

  template <typename Use>
  void Reparse(std::string_view raw, const Use& use) {
    wrapped_.assign("[").append(raw).append("]").append(text::kPaddingBytes, ' ');
    json::document document =
        value_parser_.iterate(wrapped_.data(), raw.size() + 2, wrapped_.size());
    for (json::value value : document.get_array())
      use(value, std::string_view(wrapped_).substr(1, raw.size()));
  }

  // What a value is to be converted from, if not itself.
  std::optional<std::string> Decoded(const Column& column, std::string_view key,
                                     std::string_view raw) {
    if (raw == "null") return std::nullopt;
    try {
      const Logical* logical = envelope_.Find(key);
      if (logical == nullptr) return Logical::Guess(column, raw).Decode(raw);
      // A table that was made from raw values goes on taking them.
      const TypeId wanted = column.field.type.id;
      const bool stays_raw =
          logical->spelling == Logical::kCount
              ? wanted <= TypeId::kLong || column.pattern
              : logical->spelling == Logical::kBytes && wanted == TypeId::kString;
      if (wanted != TypeId::kVariant) return stays_raw ? std::nullopt : logical->Decode(raw);
      if (logical->spelling == Logical::kBytes) return std::nullopt;
      const std::optional<std::string> text = logical->Decode(raw);
      return text && logical->spelling == Logical::kCount ? Json(*text).dump() : text;
    } catch (const Error& error) {
      if (error.message().starts_with("column")) throw;
      throw BadValue(column.field, raw, Format(" It cannot be decoded: {}", error.message()));
    }
  }

  void WriteValue(const Column& column, std::string_view key, std::string_view raw,
                  JsonAdapter& adapter, Vector& vector, idx_t row) {
    const std::optional<std::string> text = Decoded(column, key, raw);
    const bool is_quoted = raw.starts_with('"');
    // What was decoded from a count is the same instant in every zone.
    const bridge::TimeZone& zone = text ? bridge::TimeZone::Utc() : *column.zone;
    if (column.field.type.is_nested() || (!text && (!column.pattern || raw == "null"))) {
      return Reparse(text ? *text : raw, [&](json::value value, std::string_view) {
        adapter.Write(value, vector, row, zone);
      });
    }
    const std::string_view plain = text ? *text : is_quoted ? raw.substr(1, raw.size() - 2) : raw;
    if (!(column.pattern ? StoreFormatted(vector, row, plain, column)
                         : bridge::StoreText(vector, row, plain, column.field.type, zone)))
      throw BadValue(column.field, plain);
  }

  void WriteImage(Batch& batch, idx_t row, JsonAdapter& adapter) {
    const auto present = [&](size_t i, std::string_view key, json::value value) {
      const std::string_view raw = Trim(value.raw_json());
      if (debezium::IsUnchangedMarker(raw)) {
        if (!tells_columns_)
          batch.Note(
              "Unchanged large values read as NULL, which COLUMNS TO UPDATE _columns would keep",
              line(), key);
        batch.Exempt(row);
        return batch.SetNull(i, row);
      }
      Converting(batch, i, row, [&] {
        WriteValue(batch.columns()[i], key, raw, adapter.child(i), batch.vector(i), row);
      });
    };
    const auto absent = [&](size_t i) {
      if (!batch.columns()[i].is_readers) batch.Lack(i, row);
    };
    if (!image().empty())
      return Parse(image(), [&](json::value object) {
        adapter.ForEachField(object.get_object(), present, absent);
      });
    for (size_t i = 0; i < batch.columns().size(); ++i) absent(i);
  }

  void WriteBefore(const table::Field& field, Vector& vector, idx_t row) {
    if (event_.before.empty() || field.type.children.empty())
      return FlatVector::SetNull(vector, row, true);
    if (!before_) before_.emplace(before_field_ = field);
    auto& entries = dd::StructVector::GetEntries(vector);
    const auto absent = [&](size_t i) { FlatVector::SetNull(entries[i], row, true); };
    const auto present = [&](size_t i, std::string_view key, json::value value) {
      const std::string_view raw = Trim(value.raw_json());
      debezium::IsUnchangedMarker(raw)
          ? absent(i)
          : WriteValue(settings_.own[i], key, raw, before_->child(i), entries[i], row);
    };
    Parse(event_.before,
          [&](json::value object) { before_->ForEachField(object.get_object(), present, absent); });
  }

  void WriteSequence(const Faults& faults, Vector& vector, idx_t row) const {
    std::vector<table::Literal> parts = {Int128{settings_.epoch}};
    if (settings_.is_by_arrival) {
      parts.insert(parts.end(), {file_.name, Int128{line()}});
    } else if (const auto position = origin_.PositionOf(event_)) {
      parts.insert(parts.end(), {Int128{position->log}, Int128{position->offset},
                                 Int128{position->is_streamed ? 1 : 0}, Int128{position->row}});
    } else {
      faults.Throw(
          line(),
          Error(
              sqlstate::kNullValue,
              "the event has no position in a log, so it has no _sequence. To order events by file "
              "name and line, give 'sequence' = 'arrival'."));
    }
    for (size_t i = 0; i < parts.size(); ++i)
      bridge::Store(dd::StructVector::GetEntries(vector)[i], row, parts[i]);
  }

  void WriteCarried(Vector& list, idx_t row) {
    bridge::ListFiller filler(list, row);
    const auto add = [&](json::value object) {
      for (json::field member : object.get_object()) {
        const auto position = names_.Find(member.unescaped_key().value());
        if (!position || debezium::IsUnchangedMarker(Trim(member.value().raw_json()))) continue;
        const idx_t added = filler.Add();
        bridge::Store(filler.elements(), added, settings_.own[*position].field.name);
      }
    };
    if (!image().empty()) Parse(image(), add);
  }

  void WriteHidden(Batch& batch, size_t column, idx_t row) {
    const table::Field& field = batch.columns()[column].field;
    Vector& vector = batch.vector(column);
    if (field.name == "_before") return WriteBefore(field, vector, row);
    if (field.name == "_sequence") return WriteSequence(batch, vector, row);
    if (field.name == "_columns") return WriteCarried(vector, row);
    if (field.name == "_op") return bridge::Store(vector, row, event_.op);
    if (field.name == "_table")
      return bridge::Store(vector, row, origin_.table.empty() ? table::Literal() : origin_.table);
    const auto moment = origin_.millis
                            ? table::MomentAs({Int128{*origin_.millis} * 1'000'000, true, true},
                                              TypeId::kTimestampTz)
                            : std::nullopt;
    bridge::Store(vector, row, moment.value_or(table::Literal()));
  }

  Settings& settings_;
  const File& file_;
  NameIndex names_ = settings_.names;
  Event event_;
  Origin origin_;
  Envelope envelope_;
  std::string table_;
  std::optional<bool> is_wanted_;
  bool is_other_table_ = false;
  bool tells_columns_ = false;
  table::Field before_field_;
  std::optional<JsonAdapter> before_;
  json::parser value_parser_;
  std::string wrapped_;
};

class Debezium final : public FileFormat {
 public:
  explicit Debezium(const Request& request) : request_(request), settings_(request) {}

  std::unique_ptr<Reader> Open(const File& file, const Faults& faults) const override {
    return std::make_unique<JsonReader>(
        request_, file, faults, [this, &file](text::Block block, text::JsonLayout layout) {
          return std::make_unique<EventsPart>(std::move(block), layout, settings_, file);
        });
  }

  std::vector<table::Field> Hidden(std::span<const Column> own) override {
    table::Type before{own.empty() ? TypeId::kUnknown : TypeId::kStruct};
    for (const Column& column : own) {
      settings_.own.push_back(column);
      settings_.names.Add(column.field.name);
      before.children.push_back(column.field);
    }
    const table::Type number{TypeId::kLong};
    const table::Type text{TypeId::kString};
    const std::vector<table::Field> order =
        settings_.is_by_arrival ? std::vector<table::Field>{{0, "epoch", number},
                                                            {0, "file", text},
                                                            {0, "line", number}}
                                : std::vector<table::Field>{{0, "epoch", number},
                                                            {0, "log", number},
                                                            {0, "position", number},
                                                            {0, "streamed", {TypeId::kBoolean}},
                                                            {0, "row", number}};
    return {{0, "_op", text},
            {0, "_table", text},
            {0, "_timestamp", {TypeId::kTimestampTz}},
            {0, "_before", before},
            {0, "_sequence", {.id = TypeId::kStruct, .children = order}},
            {0, "_columns", {.id = TypeId::kList, .children = {{0, "element", text}}}}};
  }

 private:
  Request request_;
  mutable Settings settings_;
};

}  // namespace

FormatPtr MakeDebezium(const Request& request) { return std::make_unique<Debezium>(request); }

}  // namespace tarn::files
