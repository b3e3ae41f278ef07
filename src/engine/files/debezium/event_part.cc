#include "engine/files/debezium/event_part.h"

#include "base/compression.h"
#include "base/text.h"
#include "engine/duck/types/types.h"
#include "engine/files/debezium/mongodb.h"
#include "io/storage/path.h"

namespace tarn::files::debezium {
namespace {

// The SourceColumn::kind of a JSON value in an event that has no schema.
const char* KindOf(std::string_view json) {
  switch (json.front()) {
    case 'n':
      return "";
    case '"':
      return "text";
    case '[':
      return "array";
    case '{':
      return "object";
    case 't':
    case 'f':
      return "flag";
    default:
      return "number";
  }
}

// PostgreSQL keeps a row's large values out of line once the row passes about 2,000 bytes.
bool IsLarge(std::string_view json) {
  constexpr size_t kMinBytes = 2'000;
  constexpr size_t kMinElements = 120;
  return json.size() >= kMinBytes ||
         (json.size() > 2 * kMinElements && json.starts_with('[') &&
          std::cmp_greater_equal(std::ranges::count(json, ','), kMinElements));
}

// Whether the connector sends null, and no placeholder, when such a value has not changed.
bool LacksPlaceholder(const SourceColumn& column, std::string_view json,
                      const DebeziumOptions& options) {
  if (options.binary == BinaryText::kBase64 && options.binary_columns.contains(Lower(column.name)))
    return !column.connect_type || column.connect_type->encoding != ConnectType::kBytes;
  if (column.connect_type) return column.connect_type->lacks_placeholder;
  // Without a schema, only fractions and booleans show that an array is of such a type.
  return json.starts_with('[') && json.find('"') == std::string_view::npos &&
         json.find_first_of(".e") != std::string_view::npos;
}

}  // namespace

std::string EventPart::FileFingerprint() const {
  return Format("{} {} {}", AsText(storage::FileName(file_.path)), file_.size_bytes,
                file_.modified_ms);
}

void EventPart::OpenDocuments() {
  if (event_.image().empty()) {
    Fail(sqlstate::kBadFile,
         "this MongoDB event does not have its document. Give the connector "
         "capture.mode=change_streams_update_full_with_pre_image and "
         "capture.mode.full.update.type=post_image, and the collection "
         "changeStreamPreAndPostImages. An update whose document has since been deleted can be "
         "left out with 'on_error'.");
  }
  const std::array images = {&event_.before, &event_.after};
  for (size_t i = 0; i < images.size(); ++i) {
    if (!images[i]->starts_with('"')) continue;
    documents_[i] = PlainDocument(*images[i]);
    const size_t size = documents_[i].size();
    *images[i] = std::string_view(documents_[i].append(text::kPaddingBytes, ' ')).substr(0, size);
  }
}

std::optional<EventLocation> EventPart::Locate() const {
  if (log_.options().is_by_arrival) return std::nullopt;
  return tombstone_ != nullptr ? tombstone_->location
                               : EventLocation::Of(event_, source_info_, epoch());
}

// The key has the row's key columns, as a flattened event has all of them.
bool EventPart::OpenTombstone() {
  tombstone_ = log_.tombstones().Find(records->owner, line());
  if (tombstone_ == nullptr || !log_.Wants(tombstone_->table)) return false;
  if (!keys_reader_) keys_reader_.emplace(records->owner.schemas());
  const StoredRecord& record = records->At(line());
  const ConnectReader::Message key = keys_reader_->Read(record.key.value());
  documents_[0].assign(key.payload).append(text::kPaddingBytes, ' ');
  event_ = {.schema = key.schema,
            .before = std::string_view(documents_[0]).substr(0, key.payload.size()),
            .op = "d",
            .emitted_ms = record.timestamp_ms,
            .is_flattened = true};
  source_info_ = {.table = tombstone_->short_name};
  table_ = tombstone_->table;
  if (!HasLastSchema()) ParseSchema();
  return true;
}

// Most keys need no parsing, since they have the last key's schema, or plainly have the right
// fields.
void EventPart::CheckKey(const ErrorReporter& reporter) {
  const std::optional<std::vector<std::string>>& wanted = log_.options().key_columns;
  if (!wanted || event_.op == "t") return;
  if (!keys_reader_) keys_reader_.emplace(records->owner.schemas());
  const std::string_view key = records->At(line()).key.value_or("");
  const ConnectReader::Message message = keys_reader_->Read(key);
  const auto has_field = [&](const std::string& name) {
    return message.payload.find('"' + name + "\":") != key.npos;
  };
  if (!message.schema.empty()
          ? std::exchange(key_schema_, message.schema).data() == message.schema.data()
          : std::ranges::all_of(*wanted, has_field) &&
                std::cmp_equal(text::CountOf(':', message.payload), wanted->size()))
    return;
  const std::vector<std::string> names = keys_reader_->ReadFieldNames(key);
  if (std::ranges::is_permutation(names, *wanted)) return;
  reporter.Throw(
      line(), Error(sqlstate::kBadState,
                    Format("the table's key has changed from ({}) to ({}). Have the connector take "
                           "a new snapshot into an empty topic, and run with --full-refresh.",
                           Join(*wanted, ", "), Join(names, ", "))));
}

bool EventPart::Open(std::string_view record) {
  tombstone_ = nullptr;
  if (!OpenEvent(record)) return false;
  source_info_.QualifiedName(table_);
  if (log_.options().table)
    table_ = NameAsChosen(log_.options().table, table_, source_info_.prefix);
  if (!log_.Wants(table_)) {
    found_.other_tables.insert(table_.empty() ? kNoNamedTable : table_);
    return false;
  }
  if (source_info_.is_mongodb()) OpenDocuments();
  if (event_.op != "t" && event_.image().empty())
    Fail(sqlstate::kBadFile, "this is not a Debezium event with an op and a row: {}",
         Excerpt(record));
  found_.has_deletes |= event_.op == "d";
  if (!HasLastSchema()) ParseSchema();
  return true;
}

void EventPart::ParseSchema() {
  schema_.clear();
  schema_text_ = {};
  is_schema_new_ = true;
  const Json envelope = event_.schema.empty() ? Json::object() : ParseJson(event_.schema);
  const Json* row =
      event_.is_flattened ? &envelope : FindEntry(envelope, "fields", "field", "after");
  for (const Json& field : row != nullptr ? ArrayMember(*row, "fields") : Json::array()) {
    SourceColumn column{.name = Get<std::string>(field, "field"),
                        .is_required = !GetOptional<bool>(field, "optional").value_or(true)};
    if (event_.is_flattened && IsAddedField(column.name)) continue;
    column.kind = duck::TypeName(column.connect_type.emplace(ConnectType::Of(field)).type);
    if (const Json* value = FindMember(field, "default")) column.default_json = value->dump();
    schema_.push_back(std::move(column));
  }
  schema_text_ = event_.schema;
}

// The column that `key` fills, after renames. If the event also has the new name among its `keys`,
// the old name belongs to a different column, and is not renamed.
std::string EventPart::NameOf(const std::string& key, std::span<const std::string> keys) const {
  const auto& renamed = log_.options().hints.renamed;
  const auto found = renamed.find(Lower(key));
  return found == renamed.end() || FindName(keys, found->second) ? key : found->second;
}

bool EventPart::Split(std::string_view image) {
  values_.clear();
  // If the image turns out to be malformed, the flag stays set, so the next image rebuilds the
  // layout.
  bool is_new = std::exchange(is_schema_new_, true);
  Parse(image, [&](json::value object) {
    for (json::field member : object.get_object()) {
      const std::string_view key = member.unescaped_key();
      if (event_.is_flattened && IsAddedField(key)) continue;
      if (values_.size() == keys_.size() || keys_[values_.size()] != key) {
        is_new = true;
        keys_.resize(values_.size());
        keys_.emplace_back(key);
      }
      values_.push_back(Trim(member.value().raw_json()));
    }
  });
  is_new |= keys_.size() != values_.size();
  keys_.resize(values_.size());
  if (is_new) {
    layout_.columns.clear();
    std::set<std::string> taken;
    for (const std::string& key : keys_) {
      if (key.empty()) Fail(sqlstate::kBadFile, "an empty key cannot name a column");
      const auto typed = std::ranges::find(schema_, key, &SourceColumn::name);
      SourceColumn& column =
          layout_.columns.emplace_back(typed != schema_.end() ? *typed : SourceColumn());
      column.name = NameOf(key, keys_);
      if (!taken.insert(Lower(column.name)).second) {
        Fail(sqlstate::kBadFile, "two columns are called '{}', if case is ignored", Excerpt(key));
      }
    }
  }
  is_schema_new_ = false;
  return is_new;
}

void EventPart::EndLayout() {
  if (open_layout_ && !open_layout_->columns.empty())
    found_.tables[open_layout_table_].layouts.Add(std::move(*open_layout_));
  open_layout_.reset();
}

void EventPart::ObserveImage(std::string_view image, InferredType& columns,
                             const LogPosition& position) {
  if (image.empty()) return;
  if (is_schema_new_) {
    std::vector<std::string> keys;
    for (const SourceColumn& column : schema_) keys.push_back(column.name);
    table::Type row{table::TypeId::kStruct};
    for (const SourceColumn& column : schema_) {
      const table::Type& type = column.connect_type.value().type;
      // A decimal that is too wide becomes text. The table's type must not keep its scale.
      row.children.push_back({0, NameOf(column.name, keys),
                              type.id == table::TypeId::kString ? table::Type{type.id} : type});
    }
    columns.See(row);
  }
  if (Split(image) || !open_layout_ || open_layout_table_ != table_) {
    EndLayout();
    open_layout_table_ = table_;
    open_layout_ = {.columns = layout_.columns, .first = position, .last = position};
  }
  SourceLayout& layout = open_layout_.value();
  layout.first = std::min(layout.first, position);
  layout.last = std::max(layout.last, position);
  // A MongoDB document may omit fields, and an old image may have only the key, so neither shows
  // all of the table's columns. But a delete's schema may be the first to show a new column.
  const bool has_every_column =
      image.data() == event_.after.data() || values_.size() == schema_.size();
  layout.is_complete |=
      !source_info_.is_mongodb() && has_every_column &&
      (!source_info_.connector.empty() || !schema_.empty() || event_.is_flattened);
  for (size_t i = 0; i < values_.size(); ++i) {
    SourceColumn& column = layout.columns[i];
    const std::string_view value = values_[i];
    if (IsLarge(value) && LacksPlaceholder(column, value, log_.options()))
      found_.tables[table_].large_columns.insert(Lower(column.name));
    if (column.connect_type) continue;
    InferredType& inferred = columns.Field(column.name);
    if (value == "null" || log_.options().placeholder.Is(value)) continue;
    if (value == "\"NaN\"" || value == "\"Infinity\"" || value == "\"-Infinity\"") {
      found_.columns_with_nans.insert(Lower(column.name));
      continue;
    }
    if (column.kind.empty()) column.kind = KindOf(value);
    if (!ObservePlainJson(value, inferred, line()))
      Reparse(value, [&](json::value parsed) { ObserveJson(parsed, inferred, 1, line()); });
  }
}

void EventPart::Observe(InferredType& columns, const ErrorReporter& reporter) {
  ForEachRecord(reporter, nullptr, [&](std::string_view record) {
    if (is_tombstone()) return found_.tombstones.SeeTombstone(records->owner, records->At(line()));
    const bool is_wanted = Open(record);
    const std::optional<EventLocation> location = is_wanted ? Locate() : std::nullopt;
    if (records && !event_.op.empty() && event_.op != "m")
      found_.tombstones.SeeEvent(records->owner, records->At(line()), table_, source_info_.table,
                                 location, event_.op == "d");
    if (!is_wanted) return;
    CheckKey(reporter);
    TableFacts& facts = found_.tables[table_];
    if (facts.short_name.empty()) facts.short_name = source_info_.table;
    if (facts.last_files.empty() && !file_.epoch) facts.last_files[epoch()] = FileFingerprint();
    const LogPosition position =
        location ? location->position : LogPosition{.epoch = epoch(), .row = line()};
    ObserveImage(event_.after, columns, position);
    // An update's old image has no column that the new image lacks, except for a dropped column.
    if (event_.after.empty() || schema_.empty()) ObserveImage(event_.before, columns, position);
    facts.servers.SeeConnector(source_info_, epoch());
    if (!location) return;
    facts.lowest = std::min(facts.lowest.value_or(position), position);
    facts.servers.SeeLocation(source_info_, *location, file_.path, line());
    facts.snapshots.See(*location);
    found_.databases.insert(location->database);
    if (location->database == SourceDatabase::kMySql && position.is_streamed && position.row == 0) {
      const uint32_t checksum =
          event_.op == "u" ? Crc32(event_.before) ^ Crc32(event_.after) : Crc32(event_.image());
      facts.first_rows.push_back({.position = position, .op = event_.op[0], .checksum = checksum});
    }
  });
  EndLayout();
  log_.Add(found_);
}

}  // namespace tarn::files::debezium
