#include "pipeline/sources/streams.h"

#include "base/text.h"
#include "engine/duck/query/query.h"
#include "engine/scan/columns.h"
#include "sql/resolver/resolver.h"

namespace tarn::pipeline {
namespace {

std::set<std::string> SourcesOf(const Flow& flow) {
  std::set<std::string> sources;
  for (const Read& read : flow.reads) {
    if (read.is_stream) sources.insert(AsText(read.label));
  }
  return sources;
}

// A table of files keeps its name when it moves, so its location counts among the sources too.
constexpr const char* kLocationPrefix = "LOCATION ";

std::set<std::string> WithoutLocations(std::set<std::string> sources) {
  std::erase_if(sources,
                [](const std::string& source) { return source.starts_with(kLocationPrefix); });
  return sources;
}

// Whether the flow's table depends only on the current rows of its feed's source, and not on the
// source's history. A query with any filter does not qualify, since the filter might keep deletes
// out.
bool FollowsItsSource(ClientContext& context, const Flow& flow) {
  const sql::Declaration& declared = *flow.declaration;
  if (const auto& cdc = declared.cdc)
    return !cdc->clauses.tracked &&
           (!cdc->clauses.delete_when || cdc::AppliesDeletes(cdc->clauses)) &&
           sql::StreamOf(*cdc->source) != nullptr;
  const auto mirror = declared.insert
                          ? declared.insert->MirrorOf(declared.insert->Evaluate(context))
                          : std::nullopt;
  if (!mirror || flow.query()->type != dd::QueryNodeType::SELECT_NODE) return false;
  const auto& select = flow.query()->Cast<dd::SelectNode>();
  return !select.where_clause && sql::StreamOf(*select.from_table) != nullptr;
}

}  // namespace

Streams::Streams(ClientContext& context, const Dataset& dataset, const Flow& flow, FileInput& files,
                 Checkpoint& checkpoint)
    : context_(context),
      flow_(flow),
      files_(files),
      checkpoint_(checkpoint.flows[Lower(flow.name)]) {
  std::set<std::string> sources = SourcesOf(flow);
  const bool has_new_sources = sources != WithoutLocations(checkpoint_.sources);
  for (const auto& [name, old] : checkpoint.flows) {
    const auto has_name = [&](const Flow& declared) { return EqualsFolded(declared.name, name); };
    if (has_new_sources && std::ranges::none_of(dataset.flows, has_name))
      predecessors_.emplace(name, old);
  }
  std::vector<sql::ResolvedRelation> relations;
  for (const std::shared_ptr<Stream>& stream : flow.streams) {
    const auto& table =
        relations.emplace_back(Resolve(context, sql::UnresolvedRelation{stream->call.name})).files;
    if (table && !table->revision.empty())
      sources.insert(kLocationPrefix + AsText(table->location));
  }
  files.Begin(checkpoint_, std::exchange(checkpoint_.sources, sources) != sources);
  const bool is_snapshot = flow.declaration->cdc && flow.declaration->cdc->clauses.is_snapshot;
  for (size_t i = 0; i < relations.size(); ++i) {
    const std::shared_ptr<Stream>& stream = flow.streams[i];
    const sql::RelationCall& call = stream->call;
    const sql::ResolvedRelation& relation = relations[i];
    duck::At(call.name.location, [&] {
      const Value options = call.options ? duck::Evaluate(context, call.options->Copy()) : Value();
      stream->reads_files = relation.files && !call.is_feed;
      if (is_snapshot && (!stream->reads_files || flow.streams.size() > 1))
        Fail(sqlstate::kUnsupported,
             "FROM SNAPSHOT takes one STREAM, each of whose files is a snapshot");
      if (stream->reads_files)
        return files.Add(*stream, *relation.files, sql::EvaluatedOptions::Texts(options));
      if (!relation.IsWholeTable()) {
        Fail(sqlstate::kWrongKind, "{} is not a table, so it has no stream of {}",
             Join(call.name.parts, "."), call.is_feed ? "changes" : "new rows");
      }
      tables_.emplace_back(context, *stream, relation.table, options, checkpoint_);
    });
  }
}

BatchPlan Streams::Choose(const FileInput::OnReject& on_reject, const FileInput::Rank& rank) {
  CheckNotRead();
  for (const TableInput& table : tables_) checkpoint_.offsets.erase(table.stored_label());
  uint64_t max_bytes = UINT64_MAX;
  for (const TableInput& table : tables_) max_bytes = std::min(max_bytes, table.max_bytes());
  BatchPlan plan = files_.Choose(on_reject, rank);
  for (const TableInput& table : tables_) plan += table.Choose(checkpoint_, max_bytes);
  return plan;
}

void Streams::WithholdRows() {
  files_.WithholdRows();
  for (const TableInput& table : tables_) table.WithholdRows();
}

void Streams::FollowColumns(const cdc::UncommittedWrite& write) {
  const table::Table& target = *write.table;
  const table::Schema next = write.change.metadata.schema.value_or(target.schema());
  for (const TableInput& input : tables_) {
    const table::Table& source = input.table();
    cdc::ColumnLinks& links = checkpoint_.offsets.at(input.label()).columns;
    if (links.empty()) links = cdc::LinksAsOf(source, input.last_read(), target);
    links = cdc::FollowColumns(links, source, engine::VisibleColumns(source), target, next);
  }
}

Backlog Streams::Measure() {
  Backlog backlog;
  files_.Measure(backlog);
  for (const TableInput& table : tables_) table.Measure(backlog);
  return backlog;
}

std::optional<std::string> Streams::FindLost() {
  const bool needs_history = !FollowsItsSource(context_, flow_);
  std::set<std::string> labels;
  for (const TableInput& table : tables_) {
    if (table.HasLost(needs_history))
      return Format("{} no longer gives all that the flow has read from it", table.label());
    labels.insert(table.stored_label());
  }
  for (const auto& [label, offset] : checkpoint_.offsets) {
    if (!labels.contains(label)) return Format("the flow {} no longer reads {}", flow_.name, label);
  }
  return files_.FindLost();
}

void Streams::CheckNotRead() {
  for (const auto& [name, old] : predecessors_) {
    std::optional<std::string> input = files_.FindUnreadAmong(old.seen_file_log);
    for (const TableInput& table : tables_) {
      const auto is_of_table = [&](const auto& offset) {
        return offset.second.uuid == table.table().uuid();
      };
      if (table.stored_label().empty() && std::ranges::any_of(old.offsets, is_of_table))
        input = table.table().name();
    }
    if (!input) continue;
    Fail(sqlstate::kBadState,
         "The flow {0} would read {1}, which the flow {2} has read into the same table. Call it "
         "{2}, or run with --full-refresh.",
         flow_.name, *input, name);
  }
}

bool HasInputs(ClientContext& context, const Flow& flow) {
  return std::ranges::all_of(
      flow.awaited, [&](const sql::Name& name) { return sql::Locate(context, name).is_taken(); });
}

}  // namespace tarn::pipeline
