#include "pipeline/plan/graph.h"

#include <filesystem>

#include "base/text.h"
#include "catalog/options.h"
#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "engine/spark/dialect.h"
#include "io/storage/path.h"

namespace tarn::pipeline {
namespace {

// Sets each flow's `upstream` and `awaited`. A read of t.snapshots, t.branch_x or t_quarantine
// counts as a read of t, and a read of anything else in a replica's namespace as a read of the
// replica.
void Link(Graph& graph) {
  std::map<std::string, size_t> positions;
  std::map<std::string, size_t> replicas;
  for (size_t i = 0; i < graph.size(); ++i) {
    if (graph[i].replica() != nullptr) {
      replicas[Lower(graph[i].full_name) + "."] = i;
      continue;
    }
    positions[Lower(graph[i].full_name)] = i;
    positions.emplace(Lower(graph[i].full_name) + kQuarantineSuffix, i);
  }
  for (Dataset& dataset : graph) {
    for (Flow& flow : dataset.flows) {
      flow.upstream.clear();
      flow.awaited.clear();
      for (Read& read : flow.reads) {
        auto found = positions.find(read.key);
        if (found == positions.end())
          found = positions.find(read.key.substr(0, read.key.rfind('.')));
        if (found != positions.end()) {
          flow.upstream.insert(found->second);
          flow.awaited.push_back(graph[found->second].name);
          continue;
        }
        for (const auto& [prefix, position] : replicas) {
          if (!read.key.starts_with(prefix)) continue;
          flow.upstream.insert(position);
          read.replica = graph[position].flows[0].replica;
        }
      }
    }
  }
}

std::optional<size_t> FirstUnmet(const Dataset& dataset, const std::vector<bool>& is_placed) {
  for (const Flow& flow : dataset.flows) {
    for (const size_t input : flow.upstream) {
      if (!is_placed[input]) return input;
    }
  }
  return std::nullopt;
}

}  // namespace

Error Script::ErrorInScript(ClientContext& context, const std::exception& exception) const {
  Error error = spark::ExplainError(context, exception, *text);
  if (!duck::ShowsLocation(error) || path.empty()) return error;
  return {error.sqlstate(), Format("In '{}': {}", path, error.message())};
}

void Script::ResolvePathsIn(OptionMap& options) const {
  catalog::NormalizeSecrets(options, std::bind_front(&Script::ResolvePath, this));
  for (const std::string& key : connector::Broker::FileOptionKeys()) {
    if (options.contains(key)) options[key] = ResolvePath(options[key]);
  }
}

std::string Script::ResolvePath(const std::string& given) const {
  if (!storage::RemoteScheme(given).empty()) return given;
  if (storage::IsS3(folder) && !storage::WithoutFileScheme(given).starts_with('/')) {
    const std::string relative = std::filesystem::path(given).lexically_normal();
    return storage::JoinPath(folder, relative);
  }
  return (std::filesystem::path(folder) / storage::WithoutFileScheme(given)).lexically_normal();
}

std::vector<std::string> Flow::InputLabels() const {
  if (replica) return {replica->address.uri};
  std::vector<std::string> labels;
  for (const Read& read : reads) {
    if (!read.home && std::ranges::count(labels, read.label) == 0) labels.push_back(read.label);
  }
  return labels;
}

Dataset Dataset::Quarantine() const {
  Dataset quarantine{.name = name, .full_name = full_name + kQuarantineSuffix, .script = script};
  quarantine.name.parts.back() += kQuarantineSuffix;
  return quarantine;
}

Graph Order(std::vector<Dataset> datasets) {
  Link(datasets);
  Graph graph;
  std::vector<bool> is_placed(datasets.size());
  for (size_t start = 0; start < datasets.size(); ++start) {
    std::vector<size_t> path = {start};
    while (!is_placed[start]) {
      const std::optional<size_t> input = FirstUnmet(datasets[path.back()], is_placed);
      if (!input) {
        graph.push_back(std::move(datasets[path.back()]));
        is_placed[path.back()] = true;
        path.pop_back();
      } else if (const auto seen = std::ranges::find(path, *input); seen != path.end()) {
        std::string cycle;
        for (auto step = seen; step != path.end(); ++step)
          cycle += datasets[*step].full_name + " reads ";
        Fail(sqlstate::kBadView, "The pipeline has a cycle: {}{}", cycle,
             datasets[*input].full_name);
      } else {
        path.push_back(*input);
      }
    }
  }
  Link(graph);
  return graph;
}

std::vector<FlowSlot> ListFlows(const Graph& graph) {
  std::vector<FlowSlot> slots;
  for (size_t i = 0; i < graph.size(); ++i) {
    if (graph[i].flows.empty())
      slots.push_back({.position = i, .dataset = &graph[i], .flow = nullptr});
    for (const Flow& flow : graph[i].flows)
      slots.push_back({.position = i, .dataset = &graph[i], .flow = &flow});
  }
  return slots;
}

}  // namespace tarn::pipeline
