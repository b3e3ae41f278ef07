#include "cdc/mirror.h"

#include "base/text.h"
#include "cdc/apply.h"
#include "cdc/events/ordered_bytes.h"
#include "engine/dml/insert.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/session/tables.h"

namespace tarn::cdc {
namespace {

constexpr const char* kSequenceColumns[] = {"_change_ordinal", "_commit_snapshot_sequence_number",
                                            "_commit_version"};

constexpr const char* kChangeType = "_change_type";

size_t FindColumn(const std::vector<std::string>& names, const std::string& name,
                  const char* option) {
  if (const auto position = FindName(names, name)) return *position;
  Fail(sqlstate::kNoColumn, "The '{}' is '{}', but the query does not select it.{}", option, name,
       Suggest(names, name));
}

// Collects a mirror's events, and works out the target's schema and keys from the query's columns.
class MirrorSink final : public EventSink {
 public:
  MirrorSink(ClientContext& context, const Mirror& mirror, MirrorTarget& target,
             const dd::QueryNode& query)
      : EventSink(context),
        mirror_(mirror),
        destination_(target),
        table_(target.table()),
        query_(query) {}

  const table::Schema& schema() const { return schema_; }

 private:
  void Plan(const std::vector<std::string>& names, Types& types, Target& target,
            EventLayout& layout) override {
    layout = {.absent = &table::Field::write_default};
    const std::set<size_t> control = FindControlColumns(names, layout);
    if (layout.sequence) {
      OrderSignature(types[*layout.sequence]);
      layout.text_order = std::make_unique<TextOrderChecker>(*duck::Column(names[*layout.sequence]),
                                                             query_, std::set<std::string>());
    }
    BeginLogs(names);
    std::vector<std::string> incoming_names;
    Types incoming_types;
    for (size_t i = 0; i < names.size(); ++i) {
      if (control.contains(i)) continue;
      incoming_names.push_back(names[i]);
      incoming_types.push_back(types[i]);
    }
    schema_ = destination_.Evolve(incoming_names, incoming_types);
    table_ = destination_.table();
    target = {.table = table_, .loaded = table_, .columns = schema_.fields, .keys = FindKeys()};
    target.fields =
        FieldsToReconcile(target.columns, target.keys, std::vector<bool>(target.columns.size()));

    std::vector<size_t> positions;
    std::vector<std::string> data_names;
    for (size_t i = 0; i < names.size(); ++i) {
      if (!names[i].starts_with("__tarn_")) layout.shown.push_back(i);
      // A column such as updated_at can both order the events and be stored.
      if (control.contains(i) && !table::FindField(target.columns, names[i])) continue;
      positions.push_back(i);
      data_names.push_back(names[i]);
    }
    layout.columns.resize(target.columns.size());
    const std::vector<size_t> placed = destination_.Place(data_names);
    for (size_t i = 0; i < placed.size(); ++i) {
      if (placed[i] != engine::kNowhere) layout.columns[placed[i]] = positions[i];
    }
  }

  // Describes the target to the change logs. A mirror writes whole rows, and keeps no state for a
  // log.
  void BeginLogs(const std::vector<std::string>& names) const {
    files::ChangeLog::Replica replica{
        .name = table_ ? table_->name() : "",
        .columns = table_ ? table_->schema().fields : std::vector<table::Field>(),
        .stores = [names](const std::string& name) { return FindName(names, name).has_value(); },
        .keeps_unsent = [](const std::string&) { return false; },
        .names = [](const std::string&) { return true; }};
    for (const std::string& name : names) replica.outputs.push_back({name, {Lower(name)}});
    sources().BeginLogs(context(), std::move(replica));
  }

  // Without 'change_type_column', a feed's own change type is used, unless the table stores that as
  // a column.
  std::optional<size_t> FindChangeType(const std::vector<std::string>& names) const {
    if (mirror_.change_type_column)
      return FindColumn(names, *mirror_.change_type_column, "change_type_column");
    const std::optional<size_t> selected = FindName(names, kChangeType);
    if (sources().feeds.empty() || (selected && StoresChangeType())) return std::nullopt;
    if (mirror_.has_feed_columns) return names.size() - kMirrorColumns.size();
    if (!selected) sources().CheckReadsChangeType("Select _change_type and _change_ordinal too.");
    return selected;
  }

  bool StoresChangeType() const {
    return table_ && table::FindField(table_->schema().fields, kChangeType);
  }

  std::vector<size_t> FindKeys() const {
    const table::Schema& schema = schema_;
    std::vector<size_t> keys;
    if (mirror_.equality_columns) {
      for (const std::string& name : *mirror_.equality_columns) {
        keys.push_back(table::GetField(schema.fields, name, table_->name()));
      }
    } else {
      for (const int id : schema.key_ids) {
        const auto field = std::ranges::find(schema.fields, id, &table::Field::id);
        if (field == schema.fields.end()) {
          Fail(sqlstate::kUnsupported, "The primary key of {} is inside a struct", table_->name());
        }
        keys.push_back(field - schema.fields.begin());
      }
    }
    if (keys.empty()) {
      Fail(sqlstate::kBadParameter,
           "Table {} has no primary key. Name the columns that identify a row in "
           "'equality_columns'.",
           table_->name());
    }
    for (const size_t key : keys) table::CheckKeyType(schema.fields[key]);
    return keys;
  }

  std::set<size_t> FindControlColumns(const std::vector<std::string>& names,
                                      EventLayout& layout) const {
    std::set<size_t> control;
    if (mirror_.sequence_column) {
      layout.sequence = FindColumn(names, *mirror_.sequence_column, "sequence_number_column");
      control.insert(*layout.sequence);
    }
    for (const char* name : kSequenceColumns) {
      const auto position = FindName(names, name);
      if (position) control.insert(*position);
      if (!layout.sequence) layout.sequence = position;
    }
    if (mirror_.has_feed_columns) {
      control.insert({names.size() - 2, names.size() - 1});
      if (!layout.sequence) layout.sequence = names.size() - 1;
    }
    layout.change_type = FindChangeType(names);
    if (!layout.change_type) return control;
    control.insert(*layout.change_type);
    if (const auto selected = FindName(names, kChangeType); selected && !sources().feeds.empty())
      control.insert(*selected);
    if (!layout.sequence) {
      Fail(sqlstate::kBadParameter,
           "Changes need an order. Select _change_ordinal, or name a 'sequence_number_column'.");
    }
    return control;
  }

  const Mirror& mirror_;
  MirrorTarget& destination_;
  table::TablePtr table_;
  const dd::QueryNode& query_;
  table::Schema schema_;
};

}  // namespace

UncommittedWrite RunMirror(ClientContext& context, const Mirror& mirror, MirrorTarget& target,
                           QueryNodePtr feed, table::PendingFiles& pending,
                           const duck::Drainer& drain) {
  // This stays null if the mirror creates the table.
  const table::TablePtr table = target.table();
  storage::ObjectStore& store = duck::StoreOf(context);
  if (table) table->CheckWritable();
  if (table && LoadState(store, *table).value_or(State()).has_keys()) {
    Fail(sqlstate::kUnsupported,
         "AUTO CDC keeps table {}, and a mirror would lose its rows' versions. Apply the feed with "
         "AUTO CDC instead.",
         table->name());
  }
  MirrorSink sink(context, mirror, target, *feed);
  drain(context, feed->Copy(), sink);
  if (table) CheckFeedIsWhole(engine::TablesOf(context).partial_feed, *table);
  for (const auto& log : sink.sources().logs) log->Finish();

  Applied applied = Apply(context, sink.target(), sink.TakeEvents(), {}, pending);
  applied.counts.skipped = duck::EnvironmentOf(context).warning_counter.skipped();
  applied.change.operation = "MIRROR";
  if (sink.schema() != sink.target().table->schema())
    applied.change.metadata.schema = sink.schema();
  const bool has_effect = !applied.change.files.empty();
  return {.table = target.table(),
          .change = std::move(applied.change),
          .counts = applied.counts,
          .has_effect = has_effect};
}

}  // namespace tarn::cdc
