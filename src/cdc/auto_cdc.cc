#include "cdc/auto_cdc.h"

#include "base/text.h"
#include "bridge/environment.h"
#include "bridge/query.h"
#include "bridge/types.h"
#include "cdc/apply.h"
#include "cdc/ordered_bytes.h"
#include "cdc/state.h"
#include "cdc/tombstones.h"
#include "lake/columns.h"
#include "table/evolution.h"

namespace tarn::cdc {
namespace {

using table::Field;

// The query's first columns; the source's own follow.
enum QueryColumn : uint8_t { kSequence, kIsDelete, kFirstOfSource };

constexpr const char* kSequenceAlias = "__tarn_sequence";
constexpr const char* kIsDeleteAlias = "__tarn_is_delete";

// COLUMNS(*) and unnest stand for several columns, which would shift the others.
void CheckOneValueEach(const std::vector<std::string>& names) {
  if (names[kSequence] != kSequenceAlias || names[kIsDelete] != kIsDeleteAlias ||
      names[kFirstOfSource].starts_with(kIsDeleteAlias)) {
    Fail(sqlstate::kBadStatement, "SEQUENCE BY and APPLY AS DELETE WHEN each take one value");
  }
}

bool Lists(std::span<const std::string> names, std::string_view name) {
  return std::ranges::any_of(names, [&](const std::string& n) { return EqualsFolded(n, name); });
}

bool Selects(const Selection& selection, std::string_view name) {
  return Lists(selection.names, name) != selection.except;
}

std::vector<Field> VisibleColumns(const table::TablePtr& table) {
  return table ? lake::SplitColumns(*table, table->schema()).visible : std::vector<Field>();
}

// Works out the target's new schema from the source's columns.
class FlowSink final : public EventSink {
 public:
  FlowSink(ClientContext& context, const Flow& flow, const Endpoints& endpoints,
           const std::optional<State>& stored)
      : EventSink(context), flow_(flow), endpoints_(endpoints), stored_(stored) {}

  const table::Schema& schema() const { return schema_; }
  const State& state() const { return state_; }

 private:
  void Plan(const std::vector<std::string>& names, Types& types, Target& target,
            EventLayout& layout) override {
    CheckOneValueEach(names);
    state_ = stored_.value_or(State());
    layout = {.sequence = kSequence, .is_delete = kIsDelete};
    const std::vector<std::string> source_names = FindSourceColumns(names, layout);
    CheckNames(source_names);

    std::vector<Field> incoming;
    std::map<std::string, size_t> incoming_at;
    for (const size_t position : layout.shown) {
      const std::string& name = names[position];
      if (Selects(flow_.columns, name)) {
        incoming.push_back(bridge::ToField(name, types[position]));
        incoming_at[Lower(name)] = position;
      } else if (!Lists(state_.unstored_columns, name)) {
        state_.unstored_columns.push_back(name);
      }
    }
    PlanTable(incoming, target);

    std::vector<bool> ignore_null;
    for (const Field& column : target.columns) {
      const auto source = incoming_at.find(Lower(column.name));
      layout.columns.push_back(source == incoming_at.end() ? std::nullopt
                                                           : std::optional(source->second));
      ignore_null.push_back(flow_.ignore_null && Selects(*flow_.ignore_null, column.name));
    }
    target.fields = FieldsToReconcile(target.columns, target.keys, ignore_null);
    CheckAgainstState(target, types[kSequence]);
  }

  std::vector<std::string> FindSourceColumns(const std::vector<std::string>& names,
                                             EventLayout& layout) const {
    std::vector<std::string> source_names;
    std::optional<size_t> file;
    for (size_t i = kFirstOfSource; i < names.size(); ++i) {
      if (names[i] == endpoints_.origin.first) {
        file = i;
      } else if (file && names[i] == endpoints_.origin.second) {
        layout.origin = {*file, i};
      } else {
        source_names.push_back(names[i]);
        layout.shown.push_back(i);
      }
    }
    return source_names;
  }

  // A misspelt name would otherwise change silently what is stored.
  void CheckNames(const std::vector<std::string>& source_names) const {
    std::vector<std::string> known = table::Names(VisibleColumns(endpoints_.table));
    known.insert(known.end(), source_names.begin(), source_names.end());
    known.insert(known.end(), state_.unstored_columns.begin(), state_.unstored_columns.end());
    const auto check = [](const char* clause, std::span<const std::string> names,
                          std::span<const std::string> among) {
      for (const std::string& name : names) {
        if (Lists(among, name)) continue;
        Fail(sqlstate::kNoColumn, "{} names '{}', but the source has no such column.{}", clause,
             name, Suggest(among, name));
      }
    };
    check("KEYS", flow_.keys, source_names);
    check("COLUMNS", flow_.columns.names, known);
    if (flow_.ignore_null) check("IGNORE NULL UPDATES", flow_.ignore_null->names, known);
    for (const std::string& key : flow_.keys) {
      if (!Selects(flow_.columns, key)) {
        Fail(sqlstate::kBadStatement, "COLUMNS leaves out the key column '{}'", key);
      }
    }
  }

  std::vector<size_t> FindKeys(const std::vector<Field>& columns) const {
    std::vector<size_t> keys;
    for (const std::string& name : flow_.keys) {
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

  void PlanTable(const std::vector<Field>& incoming, Target& target) {
    target.table = endpoints_.table;
    if (!target.table) {
      table::Definition definition;
      table::Absorb(definition.fields, incoming);
      definition.key_positions = FindKeys(definition.fields);
      target.table = endpoints_.create(definition);
    }
    target.table->CheckWritable();
    lake::Columns columns = lake::SplitColumns(*target.table, target.table->schema());
    table::Absorb(columns.visible, incoming);
    if (table::FindField(columns.visible, lake::kVersionsColumn)) {
      Fail(sqlstate::kBadState,
           "AUTO CDC keeps its own column {0}, but the source or {1} has another of that name. "
           "Leave it out with COLUMNS * EXCEPT ({0}), or apply into a new table.",
           lake::kVersionsColumn, target.table->name());
    }
    if (stored_ && !columns.versions) {
      Fail(sqlstate::kBadState, "Table {} has lost its {} column, so events cannot be ordered",
           target.table->name(), lake::kVersionsColumn);
    }

    schema_ = {std::move(columns.visible), target.table->schema().key_ids};
    schema_.fields.push_back(columns.versions.value_or(
        Field{0, lake::kVersionsColumn, {table::TypeId::kBinary}, false, "Kept by AUTO CDC"}));
    target.table->Adopt(schema_.fields);
    table::CheckSchema(schema_);
    target.columns.assign(schema_.fields.begin(), schema_.fields.end() - 1);
    target.versions = schema_.fields.back();
    target.keys = FindKeys(target.columns);
  }

  void CheckAgainstState(const Target& target, const LogicalType& sequence_type) {
    constexpr const char* kAdvice =
        "To change that, drop the table and apply all its events again.";
    state_.key_ids.clear();
    for (const Field& key : target.KeyFields()) state_.key_ids.push_back(key.id);
    if (stored_ && !std::ranges::is_permutation(stored_->key_ids, state_.key_ids)) {
      std::vector<std::string> names;
      for (const Field& column : target.columns) {
        if (std::ranges::count(stored_->key_ids, column.id) > 0) names.push_back(column.name);
      }
      Fail(sqlstate::kBadState, "Table {} is kept by KEYS ({}). {}", target.table->name(),
           Join(names, ", "), kAdvice);
    }

    const std::string signature = OrderSignature(sequence_type);
    // Then every event has a null sequence, which is reported with its row.
    if (dd::TypeVisitor::Contains(sequence_type, LogicalTypeId::SQLNULL)) return;
    if (!state_.sequence_type.empty() && signature != state_.sequence_type) {
      Fail(sqlstate::kBadState,
           "Table {} is ordered by a sequence of type {}, but this one is {}. Cast it in SEQUENCE "
           "BY. {}",
           target.table->name(), state_.sequence_type, signature, kAdvice);
    }
    state_.sequence_type = signature;
  }

  const Flow& flow_;
  const Endpoints& endpoints_;
  const std::optional<State>& stored_;
  table::Schema schema_;
  State state_;
};

QueryNodePtr EventsQuery(const Flow& flow, const Endpoints& endpoints,
                         const std::optional<State>& state) {
  std::vector<Field> expected = VisibleColumns(endpoints.table);
  if (state) {
    for (const std::string& name : state->unstored_columns) expected.push_back({0, name});
  }
  ParsedExpr is_delete =
      flow.delete_when ? flow.delete_when->Copy() : bridge::Constant(Value(false));
  return bridge::Select(
      bridge::ListOf(bridge::Named(flow.sequence->Copy(), kSequenceAlias),
                     bridge::Named(std::move(is_delete), kIsDeleteAlias), bridge::Star()),
      endpoints.source(std::move(expected)));
}

}  // namespace

Report RunAutoCdc(ClientContext& context, const Flow& flow, const Endpoints& endpoints) {
  storage::ObjectStore& store = *bridge::EnvironmentOf(context).io.store;
  const std::optional<State> stored =
      endpoints.table ? LoadState(store, *endpoints.table) : std::nullopt;
  FlowSink sink(context, flow, endpoints, stored);
  bridge::Drain(context, EventsQuery(flow, endpoints, stored), sink);

  const Target& target = sink.target();
  State state = sink.state();
  table::PendingFiles pending(store);
  Applied applied =
      Apply(context, target, sink.TakeEvents(), AsLiveFiles(state.tombstones), pending);
  table::Change& change = applied.change;
  if (sink.schema() != target.table->schema()) change.schema = sink.schema();
  change.operation = "AUTO CDC";
  if (!change.touches_files() && applied.tombstones.empty() && !change.schema) {
    return {applied.counts};
  }

  state.tombstones.insert(state.tombstones.end(), applied.tombstones.begin(),
                          applied.tombstones.end());
  MergeTombstones(context, target, state.tombstones, pending);
  change.state = SaveState(state, *target.table, pending);
  return {applied.counts, target.table->Commit(change, pending)};
}

}  // namespace tarn::cdc
