#include "pipeline/run/refresh.h"

#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/scan/columns.h"
#include "engine/session/tables.h"
#include "format/table/history/versions.h"
#include "format/table/properties.h"
#include "format/table/schema/evolution.h"
#include "pipeline/run/flow_target.h"
#include "pipeline/sources/flow_inputs.h"
#include "sql/dispatch.h"
#include "sql/resolver/resolver.h"

namespace tarn::pipeline {
namespace {

constexpr const char* kResetAllowed = "pipelines.reset.allowed";

// A property in the dataset's declaration overrides the one that the table has stored.
void CheckAllowed(const Dataset& dataset, const table::Table& table) {
  table::Properties properties =
      dataset.declaration ? dataset.declaration->spec.value().properties() : table::Properties();
  properties.insert(table.properties().begin(), table.properties().end());
  if (table::FlagProperty(properties, kResetAllowed, true)) return;
  Fail(sqlstate::kReadOnly, "{} cannot be refreshed in full, by its property '{}'", table.name(),
       kResetAllowed);
}

// Returns why a full refresh could lose rows, or nothing if it could not.
std::optional<std::string> FindLost(ClientContext& context, const Graph& graph,
                                    const Dataset& dataset) try {
  FlowTarget target(context, dataset);
  Checkpoint& checkpoint = target.checkpoint();
  if (checkpoint.had_rows) return "it had rows before a pipeline wrote to it";
  if (checkpoint.is_edited && !dataset.is_view())
    return "something other than the pipeline has changed its rows";
  for (const auto& [name, stored] : checkpoint.flows) {
    if (std::ranges::none_of(dataset.flows, [&](const Flow& flow) {
          return !flow.is_view() && EqualsFolded(flow.name, name);
        }))
      return Format("its flow {} is no longer declared", name);
  }
  Sources sources(context, nullptr);
  const std::vector<FlowSlot> slots = ListFlows(graph);
  for (FlowId id = 0; id < slots.size(); ++id) {
    const FlowSlot& slot = slots[id];
    if (slot.dataset != &dataset || slot.flow == nullptr || slot.flow->is_view() ||
        !checkpoint.flows.contains(Lower(slot.name())))
      continue;
    FlowInputs inputs(sources, id, slot);
    if (auto lost = FlowInputs::Batch(context, inputs, target.table().get(), checkpoint).FindLost())
      return lost;
  }
  return std::nullopt;
} catch (const std::exception& exception) {
  return Format("what it has read cannot be checked ({})", duck::Translate(exception).message());
}

void CheckReaders(const Graph& graph, const Dataset& dataset, const std::set<size_t>& refreshed) {
  for (size_t i = 0; i < graph.size(); ++i) {
    for (const Flow& flow : graph[i].flows) {
      const auto streams_it = [&](const Read& read) {
        return read.is_stream && (read.key == Lower(dataset.full_name) ||
                                  read.key == Lower(dataset.Quarantine().full_name));
      };
      if (refreshed.contains(i) || std::ranges::none_of(flow.reads, streams_it)) continue;
      Fail(sqlstate::kBadState,
           "{0} streams from {1} or its quarantine, and could not go on once that is replaced. "
           "Name {0} in --full-refresh too.",
           graph[i].full_name, dataset.full_name);
    }
  }
}

}  // namespace

std::set<size_t> FindDatasets(ClientContext& context, const Graph& graph,
                              const std::vector<std::string>& names) {
  std::vector<std::string> known;
  std::vector<std::string> short_names;
  for (const Dataset& dataset : graph) {
    known.push_back(dataset.full_name);
    short_names.push_back(Join(dataset.name.parts, "."));
  }
  std::set<size_t> positions;
  for (const std::string& name : names) {
    auto position = FindName(short_names, name);
    if (!position && !name.empty())
      position = FindName(known, sql::Locate(context, {Split(name, '.')}).table.FullName());
    if (!position)
      Fail(sqlstate::kNoTable, "The pipeline has no table {}.{}", name, Suggest(short_names, name));
    positions.insert(*position);
  }
  return positions;
}

std::vector<ReplicaRefresh> TakeReplicaRefreshes(ClientContext& context, const Graph& graph,
                                                 RunOptions& options) {
  std::vector<ReplicaRefresh> refreshes;
  std::erase_if(options.full_refresh, [&](const std::string& name) {
    if (name.empty() || std::ranges::none_of(graph, &Dataset::replica)) return false;
    const sql::ResolvedTable table = sql::Locate(context, {Split(name, '.')}).table;
    if (std::ranges::any_of(graph, [&](const Dataset& dataset) {
          return dataset.replica() == nullptr && EqualsFolded(dataset.full_name, table.FullName());
        }))
      return false;
    for (const Dataset& dataset : graph) {
      const replica::Definition* replica = dataset.replica();
      if (replica == nullptr) continue;
      const bool is_whole =
          EqualsFolded(name, replica->ns) || EqualsFolded(name, dataset.full_name);
      if (!is_whole && !Lower(table.FullName()).starts_with(Lower(dataset.full_name) + "."))
        continue;
      refreshes.push_back({.position = static_cast<size_t>(&dataset - graph.data()),
                           .table = is_whole ? std::nullopt : std::optional(table.name)});
      if (!options.refresh.empty()) options.refresh.push_back(Join(dataset.name.parts, "."));
      return true;
    }
    return false;
  });
  return refreshes;
}

void CheckMayRefresh(ClientContext& context, const Graph& graph, const std::set<size_t>& refreshed,
                     bool force) {
  for (const size_t position : refreshed) {
    const Dataset& dataset = graph[position];
    const sql::ResolvedTable name = sql::Locate(context, dataset.name).table;
    if (!name.exists) continue;
    CheckAllowed(dataset, *name.Load(context));
    CheckReaders(graph, dataset, refreshed);
    if (const auto lost = force ? std::nullopt : FindLost(context, graph, dataset)) {
      Fail(sqlstate::kBadState,
           "A full refresh of {} could lose rows: {}. Nothing was changed. To go ahead, add "
           "--force.",
           dataset.full_name, *lost);
    }
  }
}

Checkpoint CheckpointBeforeRefresh(ClientContext& context, const Dataset& dataset) try {
  sql::BeginStatement(context);
  Checkpoint checkpoint = FlowTarget(context, dataset).checkpoint();
  for (const auto& [name, flow] : checkpoint.flows)
    FileOffset().Load(duck::StoreOf(context), flow.OffsetOf(kFilesKind), {});
  return checkpoint;
} catch (const Error& error) {
  // A full refresh also repairs lost or damaged state. In that case the user has given --force, or
  // CheckMayRefresh would have failed.
  if (error.sqlstate() == sqlstate::kIo) throw;
  return {};
}

std::optional<int64_t> Refresh(ClientContext& context, const Dataset& dataset,
                               const std::function<void()>& run_flows) {
  engine::Tables& tables = engine::TablesOf(context);
  sql::BeginStatement(context);
  tables.BeginTransaction(false);
  try {
    Prepare(context, dataset);
    run_flows();
    const sql::ResolvedTable name = sql::Locate(context, dataset.name).table;
    if (tables.transaction()->written() == nullptr && name.exists) {
      const table::TablePtr old = name.Load(context);
      table::NewTable empty;
      table::MergeSchema(empty.fields, engine::VisibleColumns(*old));
      FlowTarget target(context, dataset);
      target.Create(empty);
      target.CommitCheckpoint("REPLACE TABLE");
    }
  } catch (...) {
    tables.EndTransaction();
    throw;
  }
  const std::unique_ptr<engine::Transaction> transaction = tables.EndTransaction();
  if (transaction->written() == nullptr) return std::nullopt;
  return table::Label(transaction->Commit(context, {}).value());
}

}  // namespace tarn::pipeline
