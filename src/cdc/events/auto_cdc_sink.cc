#include "cdc/events/auto_cdc_sink.h"

#include "base/text.h"
#include "cdc/change_log/column_changes.h"
#include "cdc/events/ordered_bytes.h"
#include "cdc/scd2/rules_stamp.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/scan/columns.h"
#include "engine/session/tables.h"
#include "format/table/schema/evolution.h"

namespace tarn::cdc {
namespace {

using table::Field;

// The positions of the query's first columns. The source's own columns follow.
enum QueryColumn : uint8_t { kSequence, kIsDelete, kIsTruncate, kList, kFirstOfSource };

constexpr std::array kAliases = {"__tarn_sequence", "__tarn_is_delete", "__tarn_is_truncate",
                                 "__tarn_list"};

// COLUMNS(*) and unnest can expand to several columns, which would shift the later ones.
void CheckOneValueEach(const std::vector<std::string>& names) {
  if (!std::equal(kAliases.begin(), kAliases.end(), names.begin()))
    Fail(sqlstate::kBadStatement, "SEQUENCE BY and APPLY AS DELETE WHEN each take one value");
}

constexpr const char* kStartAfresh =
    "To change that, drop the table and apply all its events again. In a pipeline, --full-refresh "
    "does that.";

// Returns no columns if the table has yet to be created.
std::vector<Field> ExistingColumns(const table::TablePtr& table) {
  return table ? engine::VisibleColumns(*table) : std::vector<Field>();
}

}  // namespace

State AutoCdcSink::state() const {
  State state = state_;
  state.text_shapes = layout().text_order->shapes();
  return state;
}

std::span<const std::shared_ptr<files::ChangeLog>> AutoCdcSink::logs() const {
  return std::span(sources().logs).first(clauses_.is_snapshot ? 0 : sources().logs.size());
}

// The table's columns that events fill, which leaves out the start and the end of a version.
std::vector<Field> AutoCdcSink::DataColumns() const {
  std::vector<Field> columns = ExistingColumns(existing_);
  if (clauses_.tracked)
    std::erase_if(columns,
                  [&](const Field& field) { return ContainsName(HistoryNames(), field.name); });
  return columns;
}

std::vector<Field> AutoCdcSink::ExpectedColumns() const {
  std::vector<Field> expected = DataColumns();
  for (Field& field : expected) field.stored_name.clear();
  // The source's older events know a renamed column by its old name.
  for (const auto& [name, id] : stored_.source_names) {
    const Field* column = table::FindById(expected, id);
    if (column == nullptr || table::FindField(expected, name)) continue;
    expected.push_back({.name = column->name, .type = column->type, .stored_name = name});
  }
  for (const std::string& name : stored_.unstored_columns) expected.push_back({.name = name});
  for (const std::string& name : stored_.untyped_columns) expected.push_back({.name = name});
  return expected;
}

QueryNodePtr AutoCdcSink::Query() const {
  const auto or_null = [](const ParsedExpr& expr) {
    return expr ? expr->Copy() : duck::Constant(Value());
  };
  duck::ParsedExprs list = duck::ListOf(
      clauses_.sequence->Copy(), or_null(clauses_.delete_when), or_null(clauses_.truncate_when),
      clauses_.list_column ? duck::Column(*clauses_.list_column) : duck::Constant(Value()),
      duck::Star());
  for (size_t i = 0; i < kAliases.size(); ++i) list[i]->SetAlias(kAliases[i]);
  if (origin_) {
    list.push_back(duck::Column(origin_->first));
    list.push_back(duck::Column(origin_->second));
  }
  return duck::Select(std::move(list), source_.Rows(ExpectedColumns()));
}

void AutoCdcSink::Plan(const std::vector<std::string>& names, Types& types, Target& target,
                       EventLayout& layout) {
  CheckOneValueEach(names);
  state_ = stored_;
  layout = {.sequence = kSequence, .is_delete = kIsDelete};
  if (clauses_.truncate_when) layout.is_truncate = kIsTruncate;
  if (stored_.has_keys() && stored_.history_ids.empty() == clauses_.tracked.has_value()) {
    Fail(sqlstate::kBadState, "Table {} is kept as SCD TYPE {}. {}", existing_->name(),
         clauses_.tracked ? 1 : 2, kStartAfresh);
  }
  const std::vector<std::string> source_names = FindSourceColumns(names, layout);
  CheckNames(source_names);
  PlanSequence(types[kSequence], layout);
  BeginLogs(source_names);

  std::vector<Field> incoming;
  std::map<std::string, size_t> incoming_at;
  for (const size_t position : layout.shown) {
    const std::string& name = names[position];
    if (clauses_.Stores(name)) {
      incoming.push_back(duck::ToField(name, types[position]));
      incoming_at[Lower(name)] = position;
    } else if (!ContainsName(state_.unstored_columns, name)) {
      state_.unstored_columns.push_back(name);
    }
  }
  for (const std::string& name : clauses_.tracked ? HistoryNames() : std::array<std::string, 2>()) {
    if (name.empty()) break;
    if (incoming_at.contains(Lower(name)))
      Fail(sqlstate::kDuplicateColumn,
           "Type 2 keeps its own column {0}, so leave the source's out with COLUMNS * EXCEPT ({0})",
           name);
    incoming.push_back(duck::ToField(name, types[kSequence]));
  }
  if (layout.stored_log && existing_) CheckNoNewColumn(*existing_, incoming);
  if (layout.stored_log)
    layout.stored_log->SetKnownColumns(existing_ ? DataColumns() : table_.DeclaredColumns());
  PlanTable(incoming, target);
  target.is_snapshot = clauses_.is_snapshot;

  PlanFields(incoming_at, target, layout);
  if (clauses_.list_column) PlanLists(source_names, target, layout);
  if (clauses_.is_snapshot || sources().feeds.empty()) return;
  sources().CheckReadsChangeType(
      "Select _change_type, and give APPLY AS DELETE WHEN _change_type IN ('DELETE', "
      "'UPDATE_BEFORE').");
  if (source_.has_own_offsets()) return;
  sources().FollowFeeds(engine::TablesOf(context()).partial_feed, *target.loaded, schema_,
                        state_.feeds, duck::EnvironmentOf(context()).warnings);
}

void AutoCdcSink::PlanSequence(LogicalType& type, EventLayout& layout) {
  // If the state lacks the order of a struct's fields, a type 2 table's __START_AT shows the order.
  if (clauses_.tracked && existing_ && state_.sequence_fields.empty()) {
    const std::vector<Field>& columns = existing_->schema().fields;
    if (const auto start = table::FindField(columns, HistoryNames()[0]))
      InKnownOrder(duck::ToDuck(columns[*start].type), state_.sequence_fields);
  }
  sequence_type_ = type = InKnownOrder(type, state_.sequence_fields);
  layout.text_order =
      std::make_unique<TextOrderChecker>(*clauses_.sequence, *Query(), stored_.text_shapes);
  if (logs().empty() && !clauses_.is_snapshot && uses_log_positions())
    layout.stored_log = std::make_unique<StoredLog>();
}

bool AutoCdcSink::uses_log_positions() const {
  return sequence_type_ == duck::ToDuck(files::LogPosition::Type());
}

void AutoCdcSink::BeginLogs(const std::vector<std::string>& source_names) {
  if (logs().empty()) return;
  log_query_.emplace(clauses_, sources(), source_names, kFirstOfSource, kList)
      .Begin(context(), existing_ ? existing_->name() : "", DataColumns(), stored_);
}

void AutoCdcSink::PlanFields(const std::map<std::string, size_t>& incoming_at, Target& target,
                             EventLayout& layout) {
  std::vector<bool> ignore_null;
  for (size_t i = 0; i < target.columns.size(); ++i) {
    const std::string& name = target.columns[i].name;
    const auto source = incoming_at.find(Lower(name));
    layout.columns.push_back(source == incoming_at.end() ? std::nullopt
                                                         : std::optional(source->second));
    ignore_null.push_back(clauses_.ignore_null && clauses_.ignore_null->Has(name) &&
                          clauses_.columns.Has(name));
    if (source == incoming_at.end() || logs().empty()) continue;
    // A rewritten column has a new id, which each of the column's source names must get.
    for (auto& [source_name, id] : state_.source_names) {
      if (id == target.columns[i].id) id = schema_.fields[i].id;
    }
    state_.source_names[Lower(name)] = schema_.fields[i].id;
  }
  CheckAgainstState(target, sequence_type_);
  std::vector<size_t> identity_columns = target.keys;
  if (clauses_.tracked) PlanHistory(sequence_type_, target, layout);
  if (target.history)
    identity_columns.insert(identity_columns.end(), {target.history->start, target.history->end});
  target.fields = FieldsToReconcile(target.columns, identity_columns, ignore_null);
  target.has_defaults = !logs().empty() && clauses_.list_column;
  for (FieldToReconcile& field : target.fields) {
    field.has_default =
        !target.has_defaults && !table::IsNull(target.columns[field.path[0]].initial_default);
    field.id = target.FirstId(field.id);
    field.column_id = target.FirstId(field.column_id);
    // Events hold null in a column that is not stored, and there null means "not sent".
    if (!clauses_.columns.Has(target.columns[field.path[0]].name))
      field.is_unstored = field.ignore_null = field.may_be_unwritten = true;
  }
  if (target.history) NoteRules(target);
  if (!logs().empty() && !clauses_.ignore_null) layout.absent = &Field::initial_default;
}

std::array<std::string, 2> AutoCdcSink::HistoryNames() const {
  std::array<std::string, 2> names = {"__START_AT", "__END_AT"};
  for (size_t i = 0; i < stored_.history_ids.size(); ++i) {
    const Field* field = table::FindById(existing_->schema().fields, stored_.history_ids[i]);
    if (field == nullptr)
      Fail(sqlstate::kBadState, "Table {} has lost its column {}", existing_->name(), names[i]);
    names[i] = field->name;
  }
  return names;
}

void AutoCdcSink::PlanHistory(const LogicalType& sequence_type, Target& target,
                              EventLayout& layout) {
  const std::array<std::string, 2> names = HistoryNames();
  const auto start = table::FindField(target.columns, names[0]);
  const auto end = table::FindField(target.columns, names[1]);
  if (!start || !end)
    Fail(sqlstate::kNullValue, "The sequence is null in every event. Nothing was committed.");
  const LogicalType type = duck::ToDuck(target.columns[*start].type);
  const bool is_typed = !dd::TypeVisitor::Contains(sequence_type, LogicalTypeId::SQLNULL);
  if (type != duck::ToDuck(target.columns[*end].type) ||
      (is_typed && OrderSignature(type) != OrderSignature(sequence_type))) {
    Fail(sqlstate::kTypeMismatch, "{} and {} must both have the type of the sequence, which is {}",
         names[0], names[1], sequence_type.ToString());
  }
  Target::History& history = target.history.emplace(*start, *end);
  for (const Field& column : target.columns)
    history.is_tracked.push_back(clauses_.tracked.value().Has(column.name));
  layout.columns[*start] = kSequence;
  state_.history_ids = {target.columns[*start].id, target.columns[*end].id};
}

void AutoCdcSink::NoteRules(Target& target) {
  const RulesStamp rules(target);
  state_.rules_stamp = rules.stamp();
  state_.has_older_rules |= !stored_.files.empty() && !rules.Fits(stored_.rules_stamp);
  target.history.value().has_older_rules = state_.has_older_rules;
}

void AutoCdcSink::PlanLists(const std::vector<std::string>& source_names, Target& target,
                            EventLayout& layout) {
  target.has_lists = true;
  layout.list = kList;
  for (FieldToReconcile& field : target.fields) field.is_listed = true;
  for (const std::string& name : state_.unstored_columns) layout.listable[Lower(name)];
  for (const Field& column : target.columns) {
    std::vector<int>& ids = layout.listable[Lower(column.name)];
    if (clauses_.columns.Has(column.name)) ids = {target.FirstId(column.id)};
  }
  std::vector<std::string> others = std::exchange(state_.untyped_columns, {});
  others.insert(others.end(), source_names.begin(), source_names.end());
  for (const std::string& name : others) {
    const int id = NameId(name);
    if (!layout.listable.emplace(Lower(name), std::vector{id}).second) continue;
    state_.untyped_columns.push_back(name);
    target.fields.push_back({.id = id, .is_listed = true, .column_id = id, .name_id = id});
  }
  if (log_query_) log_query_->TranslateLists(layout);
}

std::vector<std::string> AutoCdcSink::FindSourceColumns(const std::vector<std::string>& names,
                                                        EventLayout& layout) const {
  std::vector<std::string> source_names;
  const size_t end = names.size() - (origin_ ? 2 : 0);
  if (origin_) layout.origin = {end, end + 1};
  for (size_t i = kFirstOfSource; i < end; ++i) {
    source_names.push_back(names[i]);
    layout.shown.push_back(i);
  }
  return source_names;
}

// A misspelt name would otherwise change silently what is stored.
void AutoCdcSink::CheckNames(const std::vector<std::string>& source_names) const {
  std::vector<std::string> known = table::Names(ExistingColumns(existing_));
  known.insert(known.end(), source_names.begin(), source_names.end());
  known.insert(known.end(), state_.unstored_columns.begin(), state_.unstored_columns.end());
  const auto check = [](const char* clause, std::span<const std::string> names,
                        std::span<const std::string> among) {
    for (const std::string& name : names) {
      if (ContainsName(among, name)) continue;
      Fail(sqlstate::kNoColumn, "{} names '{}', but the source has no such column.{}", clause, name,
           Suggest(among, name));
    }
  };
  check("KEYS", clauses_.keys, source_names);
  check("COLUMNS", clauses_.columns.names, known);
  if (clauses_.tracked) check("TRACK HISTORY", clauses_.tracked->names, known);
  if (clauses_.ignore_null) check("IGNORE NULL UPDATES", clauses_.ignore_null->names, known);
  for (const std::string& key : clauses_.keys) {
    if (!clauses_.columns.Has(key)) {
      Fail(sqlstate::kBadStatement, "COLUMNS leaves out the key column '{}'", key);
    }
  }
}

std::vector<size_t> AutoCdcSink::FindKeys(const std::vector<Field>& columns) const {
  std::vector<size_t> keys;
  for (const std::string& name : clauses_.keys) {
    const auto position = table::FindField(columns, name);
    if (!position) {
      Fail(sqlstate::kNullValue, "The key '{}' is null in every event. Nothing was committed.",
           name);
    }
    table::CheckKeyType(columns[*position]);
    if (std::ranges::count(keys, *position) > 0) {
      Fail(sqlstate::kDuplicateColumn, "KEYS names '{}' twice", name);
    }
    keys.push_back(*position);
  }
  return keys;
}

void AutoCdcSink::PlanTable(const std::vector<Field>& incoming, Target& target) {
  target.loaded = existing_;
  if (!existing_) {
    table::NewTable definition;
    table::MergeSchema(definition.fields, incoming);
    definition.key_positions = FindKeys(definition.fields);
    if (clauses_.tracked) {
      const auto start = table::FindField(definition.fields, HistoryNames()[0]);
      const bool identifies = start && !definition.fields[*start].type.is_nested() &&
                              !definition.fields[*start].type.is_float();
      identifies ? definition.key_positions.push_back(*start) : definition.key_positions.clear();
    }
    target.loaded = table_.Create(definition);
  }
  target.table = target.loaded;
  target.table->CheckWritable();
  engine::Columns columns = engine::SplitColumns(*target.loaded, target.table->schema());
  table::MergeSchema(columns.visible, incoming);
  if (!logs().empty()) Rescale(*target.loaded, stored_, incoming, columns.visible);
  if (table::FindField(columns.visible, engine::kVersionsColumn)) {
    Fail(sqlstate::kBadState,
         "AUTO CDC keeps its own column {0}, but the source or {1} has another of that name. "
         "Leave it out with COLUMNS * EXCEPT ({0}), or apply into a new table.",
         engine::kVersionsColumn, target.table->name());
  }
  if (stored_.has_keys() && !stored_.MatchesVersionColumn(columns.versions)) {
    Fail(sqlstate::kBadState, "Table {} has lost its {} column, so events cannot be ordered",
         target.table->name(), engine::kVersionsColumn);
  }

  schema_ = {std::move(columns.visible), target.table->schema().key_ids};
  schema_.fields.push_back(columns.versions.value_or(
      Field{0, engine::kVersionsColumn, {table::TypeId::kBinary}, false, "Kept by AUTO CDC"}));
  target.loaded->committer().AssignFieldIds(schema_.fields);
  table::CheckSchema(schema_);
  target.columns.assign(schema_.fields.begin(), schema_.fields.end() - 1);
  target.versions = schema_.fields.back();
  target.keys = FindKeys(target.columns);
  target.first_ids = stored_.first_ids;
  if (log_query_) {
    PlanColumnChanges(std::bind_front(&LogQuery::DefaultOf, &*log_query_),
                      ExistingColumns(existing_), schema_, target, state_);
  }
  RestoreDefaults(state_, target.columns);
}

void AutoCdcSink::CheckAgainstState(const Target& target, const LogicalType& sequence_type) {
  state_.versions_id = target.versions.value().id;
  state_.key_ids.clear();
  for (const Field& key : target.KeyFields()) state_.key_ids.push_back(key.id);
  if (stored_.has_keys() && !std::ranges::is_permutation(stored_.key_ids, state_.key_ids)) {
    std::vector<std::string> names;
    for (const Field& column : target.columns) {
      if (std::ranges::count(stored_.key_ids, column.id) > 0) names.push_back(column.name);
    }
    Fail(sqlstate::kBadState, "Table {} is kept by KEYS ({}). {}", target.table->name(),
         Join(names, ", "), kStartAfresh);
  }

  const std::string signature = OrderSignature(sequence_type);
  // With such a type every event has a null sequence, which is reported later, with the event.
  if (dd::TypeVisitor::Contains(sequence_type, LogicalTypeId::SQLNULL)) return;
  if (!state_.sequence_type.empty() && signature != state_.sequence_type) {
    Fail(sqlstate::kBadState,
         "Table {} is ordered by a sequence of type {}, but this one is {}. Cast it in SEQUENCE "
         "BY. {}",
         target.table->name(), state_.sequence_type, signature, kStartAfresh);
  }
  state_.sequence_type = signature;
}

}  // namespace tarn::cdc
