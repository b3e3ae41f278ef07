#include "pipeline/run/flow_target.h"

#include "base/ids.h"
#include "base/text.h"
#include "catalog/replica_record.h"
#include "engine/duck/environment.h"
#include "engine/duck/types/types.h"
#include "engine/scan/columns.h"
#include "engine/session/tables.h"
#include "format/table/history/versions.h"
#include "format/table/properties.h"
#include "format/table/schema/evolution.h"
#include "pipeline/status/run_log.h"
#include "sql/commands/creating.h"

namespace tarn::pipeline {
namespace {

[[noreturn]] void FailDiffers(const table::Table& table, std::string_view what) {
  Fail(sqlstate::kBadState,
       "{} exists, and its {} is not as the pipeline declares it. ALTER the table, or run with "
       "--full-refresh.",
       table.name(), what);
}

// Whether another writer has changed rows since the pipeline's commit of version `number`.
bool HasChangedSince(const table::Table& table, int64_t number) {
  return std::ranges::any_of(
      table::Ancestry(table, table.current()), [&](const table::Version* version) {
        if (version->number <= number) return false;
        const table::VersionRecord record = table.history().RecordOf(*version);
        return record.changes_rows && record.planned_number != number;
      });
}

// Whether a commit that came after version `number` has expired, and so could have been an edit.
bool HasUnknownCommits(const table::Table& table, int64_t number) {
  const std::vector<const table::Version*> ancestry = table::Ancestry(table, table.current());
  return !ancestry.empty() && ancestry.front()->number > number + 1;
}

// Returns the KEYS of the dataset's first type 1 AUTO CDC flow, if it has such a flow.
std::vector<std::string> KeysOf(const Dataset& dataset) {
  for (const Flow& flow : dataset.flows) {
    const auto& cdc = flow.declaration->cdc;
    if (cdc && !cdc->clauses.tracked) return cdc->clauses.keys;
  }
  return {};
}

table::NewTable WithKeys(std::vector<table::Field> fields, const std::vector<std::string>& keys,
                         const std::string& owner) {
  table::NewTable definition{std::move(fields)};
  for (const std::string& key : keys)
    definition.key_positions.push_back(table::GetField(definition.fields, key, owner));
  return definition;
}

}  // namespace

FlowTarget::FlowTarget(ClientContext& context, const Dataset& dataset,
                       const TargetCommitter& committer)
    : context_(context),
      dataset_(dataset),
      committer_(committer),
      name_(Resolve(context, sql::UnresolvedTable{.name = dataset.name, .or_new = true})) {
  const engine::Transaction* transaction = engine::TablesOf(context).transaction();
  replaces_ = transaction != nullptr && transaction->written() == nullptr;
  if (!name_.exists || replaces_) return;
  table_ = name_.Load(context);
  state_ = cdc::LoadState(duck::StoreOf(context), *table_).value_or(cdc::State());
  if (state_.checkpoint.empty()) {
    checkpoint_.had_rows = table::HasRows(*table_);
  } else {
    checkpoint_ = Checkpoint::From(state_, *table_);
    const table::TablePtr committed = table::UncommittedTable::Committed(table_);
    checkpoint_.is_edited |=
        HasChangedSince(*committed, checkpoint_.written) ||
        (dataset.is_view() && HasUnknownCommits(*committed, checkpoint_.written));
  }
}

table::NewTable FlowTarget::Declared(const std::vector<table::Field>& fields) const {
  if (!dataset_.declaration) return {fields};
  const sql::TableSpec& spec = dataset_.declaration->spec.value();
  table::NewTable definition = spec.Define(context_, fields, dataset_.full_name);
  if (const auto& location = spec.location())
    definition.location = catalog::ToLocation(dataset_.script->ResolvePath(*location));
  return definition;
}

table::TablePtr FlowTarget::Create(const table::NewTable& given) {
  table::NewTable definition = Declared(given.fields);
  if (definition.key_positions.empty()) definition.key_positions = given.key_positions;
  if (definition.format.empty()) definition.format = given.format;
  definition.owner = sql::CurrentUser();
  is_staged_ = true;
  return table_ = name_.Stage(context_, std::move(definition));
}

std::vector<table::Field> FlowTarget::DeclaredColumns() const {
  if (!dataset_.declaration) return {};
  return dataset_.declaration->spec.value().BindColumns(context_);
}

table::Schema FlowTarget::MergeSchema(const std::vector<table::Field>& incoming,
                                      const std::vector<std::string>& keys) {
  if (table::FindField(incoming, engine::kVersionsColumn))
    Fail(sqlstate::kBadName,
         "The column name {0} is kept for AUTO CDC. Leave it out, or rename it.",
         engine::kVersionsColumn);
  if (!table_) {
    std::vector<table::Field> typed;
    table::MergeSchema(typed, incoming);
    Create(WithKeys(std::move(typed), keys, dataset_.full_name));
  }
  table_->CheckWritable();
  table::Schema schema = table_->schema();
  table::MergeSchema(schema.fields, incoming);
  table_->committer().AssignFieldIds(schema.fields);
  table::CheckSchema(schema);
  return schema;
}

void FlowTarget::ApplyDeclaration() {
  if (table_ && !checkpoint_.view.empty())
    Fail(sqlstate::kWrongKind,
         "{} has been a materialized view. To make it a streaming table, run with --full-refresh.",
         table_->name());
  if (!dataset_.declaration) return;
  const std::vector<table::Field> columns = DeclaredColumns();
  if (table_) {
    std::vector<table::Field> all = table_->schema().fields;
    table::MergeSchema(all, columns);
    table::NewTable declared = Declared(all);
    declared.fields = columns;
    return AlterToMatch(std::move(declared));
  }
  if (columns.empty()) return;
  Create(WithKeys(columns, KeysOf(dataset_), dataset_.full_name));
  CommitCheckpoint("CREATE TABLE");
}

void FlowTarget::AlterToMatch(table::NewTable declared) {
  const table::Description actual = table_->description();
  table::Change change{.operation = "ALTER TABLE"};
  change.metadata.properties =
      table::MissingProperties(*table_, std::exchange(declared.properties, {}));
  if (const auto comment = std::exchange(declared.comment, {});
      comment && comment != actual.comment)
    change.metadata.properties[table::kCommentKey] = comment;
  const std::vector<table::Field> columns = std::exchange(declared.fields, {});
  std::vector<int> key_ids;
  for (const size_t key : std::exchange(declared.key_positions, {}))
    key_ids.push_back(key < table_->schema().fields.size() ? table_->schema().fields[key].id : 0);
  if (!key_ids.empty() && key_ids != table_->schema().key_ids) FailDiffers(*table_, "PRIMARY KEY");
  if (const char* clause = sql::FindMismatchedClause(declared, *table_))
    FailDiffers(*table_, clause);

  const table::Schema schema = MergeSchema(columns);
  for (const table::Field& column : columns) {
    const table::Type& type =
        schema.fields[table::GetField(schema.fields, column.name, table_->name())].type;
    std::array stored = {table::Field{0, column.name, column.type}};
    table_->committer().AssignFieldIds(stored);
    const table::Type& wanted = stored[0].type;
    if (wanted.is_nested() ? wanted.id != type.id : wanted != type && !table::Widens(wanted, type))
      FailDiffers(*table_, Format("column '{}'", column.name));
  }
  if (schema != table_->schema()) change.metadata.schema = schema;
  if (change.metadata.empty()) return;
  table::PendingFiles none(duck::StoreOf(context_));
  cdc::UncommittedWrite write{.table = table_, .change = std::move(change)};
  committer_.Commit(context_, *this, write, none);
}

std::optional<table::Version> FlowTarget::Commit(cdc::UncommittedWrite write,
                                                 table::PendingFiles& pending) {
  // Queries pass over such a commit until the replica has recorded its cut.
  if (dataset_.declaration &&
      dataset_.declaration->spec.value().properties().contains(catalog::kReplicaKey))
    write.change.operation = catalog::kReplicaOperation;
  if (is_staged_) write.change.operation = name_.exists ? "REPLACE TABLE" : "CREATE TABLE";
  if (replaces_ && sql::Locate(context_, dataset_.Quarantine().name).table.exists)
    ReplaceQuarantine();
  write.change.intent.is_frequent = true;
  // Readers of the table pass over a commit that changes only the state.
  if (!is_staged_ && write.change.files.empty() && write.change.metadata.empty())
    write.change.intent.changes_rows = false;
  write.has_effect = true;
  checkpoint_.written = table_->committer().next_version_number();
  if (!write.state) write.state = state_;
  checkpoint_.SaveTo(*write.state);
  return committer_.Commit(context_, *this, write, pending);
}

bool FlowTarget::MergeCheckpoint(const table::Table& winner, cdc::State& state) {
  if (state_.checkpoint.empty() || state.checkpoint.empty()) return false;
  const Checkpoint theirs = Checkpoint::From(state, winner);
  if (!checkpoint_.Rebase(Checkpoint::From(state_, winner), theirs)) return false;
  state_.checkpoint = state.checkpoint;
  checkpoint_.is_edited |= theirs.is_edited || HasChangedSince(winner, theirs.written);
  const int64_t planned =
      std::exchange(checkpoint_.written, winner.committer().next_version_number());
  if (!checkpoint_.last_batch.empty()) {
    LoggedRun run = LoggedRun::Parse(checkpoint_.last_batch);
    if (run.report.version == planned) run.report.version = checkpoint_.written;
    checkpoint_.last_batch = run.ToText();
  }
  checkpoint_.SaveTo(state);
  return true;
}

void FlowTarget::ReplaceQuarantine() {
  if (!checkpoint_.outbox) checkpoint_.outbox = {RandomUuid()};
  checkpoint_.outbox->replaces = true;
}

void FlowTarget::CommitCheckpoint(const char* operation) {
  table::PendingFiles pending(duck::StoreOf(context_));
  Commit({.table = table_, .change = {.operation = operation, .read = table::Predicate::False()}},
         pending);
}

std::vector<size_t> PlaceByName(const table::Table& table, const table::Schema& schema,
                                const std::vector<std::string>& names) {
  const std::vector<table::Field> columns = engine::SplitColumns(table, schema).visible;
  std::vector<size_t> positions;
  for (const std::string& name : names) {
    const size_t position = table::FindField(columns, name).value_or(engine::kNowhere);
    if (position != engine::kNowhere && std::ranges::count(positions, position) > 0)
      Fail(sqlstate::kDuplicateColumn, "Column '{}' is given twice", name);
    positions.push_back(position);
  }
  return positions;
}

}  // namespace tarn::pipeline
