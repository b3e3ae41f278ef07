#include "pipeline/sources/flow_inputs.h"

#include <ranges>
#include "base/compression.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/duck/query/query.h"
#include "engine/session/tables.h"
#include "io/storage/path.h"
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

Value OptionsOf(ClientContext& context, const sql::RelationCall& call) {
  Value options;
  if (!call.options) return options;
  const auto evaluate = [&] { options = duck::Evaluate(context, call.options->Copy()); };
  // Outside a transaction, Evaluate runs a whole query, which is much of the cost of a small batch.
  call.options->HasSubquery() ? evaluate() : duck::InTransaction(context, evaluate);
  return options;
}

std::string DigestOf(std::string_view text) { return Format("{:016x}", Crc64(text)); }

std::string DigestOf(const Offset& offset) {
  std::string text = offset.data;
  for (const std::string& path : offset.files) text += storage::FileName(path);
  return DigestOf(text);
}

}  // namespace

FlowInputs::Batch::Batch(ClientContext& context, FlowInputs& inputs, const table::Table* target,
                         Checkpoint& checkpoint)
    : context_(context),
      inputs_(inputs),
      flow_(*inputs.slot_.flow),
      checkpoint_(checkpoint),
      by_kind_{{kFilesKind, &inputs.files_},
               {kTablesKind, &inputs.tables_},
               {kTopicsKind, &inputs.topics_}},
      has_committed_(checkpoint.flows.contains(Lower(flow_.name))) {
  if (has_committed_) stored_ = checkpoint.flows.at(Lower(flow_.name));
  lineage_ = LineageFor(target);
  for (const auto& [kind, offset] : stored_.offsets) {
    if (!by_kind_.contains(kind))
      Fail(sqlstate::kUnsupported,
           "The flow has read a source of the kind '{}', which needs a newer Tarn", kind);
  }
  Begin();
}

// A flow that has never had a row may be wrong, so what it has passed holds only for its text.
std::string FlowInputs::Batch::LineageFor(const table::Table* target) const {
  if (!stored_.lineage.empty()) return stored_.lineage;
  return DigestOf(inputs_.refresh_id_ + (target != nullptr ? target->uuid() : "") + flow_.text);
}

FlowInputs::Batch::~Batch() {
  StreamBindings::Of(context_).by_stream.clear();
  for (const auto& [kind, input] : by_kind_) input->End();
}

void FlowInputs::Batch::Begin() {
  std::set<std::string> sources = SourcesOf(flow_);
  for (const auto& [name, old] : checkpoint_.flows) {
    const auto has_name = [&](const Flow& declared) { return EqualsFolded(declared.name, name); };
    if (sources != WithoutLocations(stored_.sources) &&
        std::ranges::none_of(inputs_.slot_.dataset->flows, has_name))
      predecessors_.emplace(name, old);
  }
  std::vector<sql::ResolvedRelation> relations;
  for (const std::shared_ptr<const Stream>& stream : flow_.streams) {
    const auto& table =
        relations.emplace_back(Resolve(context_, sql::UnresolvedRelation{stream->call.name})).files;
    if (table && !table->revision.empty())
      sources.insert(kLocationPrefix + AsText(table->location));
  }
  const bool has_new_sources = std::exchange(stored_.sources, sources) != sources && has_committed_;
  const bool continues = std::exchange(inputs_.lineage_, lineage_) == lineage_;
  Passed passed = LoadPassed();
  for (const auto& [kind, input] : by_kind_) {
    input->Begin({.context = context_,
                  .committed = stored_.OffsetOf(kind),
                  .passed = passed[kind],
                  .has_new_sources = has_new_sources,
                  .continues = continues});
  }
  for (size_t i = 0; i < relations.size(); ++i) {
    const sql::RelationCall& call = flow_.streams[i]->call;
    duck::At(call.name.location, [&] {
      const Value options = OptionsOf(context_, call);
      const bool is_topic = relations[i].files && !call.is_feed &&
                            connector::IsBrokerUri(relations[i].files->location);
      const bool is_files = relations[i].files && !call.is_feed && !is_topic;
      if (flow_.takes_snapshots() && (!is_files || flow_.streams.size() > 1))
        Fail(sqlstate::kUnsupported,
             "FROM SNAPSHOT takes one STREAM, each of whose files is a snapshot");
      by_kind_.at(is_topic   ? kTopicsKind
                  : is_files ? kFilesKind
                             : kTablesKind)
          ->Add(*flow_.streams[i], relations[i], options);
    });
  }
}

FlowInputs::Batch::Passed FlowInputs::Batch::LoadPassed() const {
  ProgressLog& log = inputs_.sources_.progress();
  const std::string text =
      inputs_.refresh_id_.empty() ? log.Find(inputs_.slot_.key()) : inputs_.refresh_progress_;
  if (text.empty()) return {};
  return InFile(log.path(), [&] {
    Passed passed;
    const Json json = ParseJson(text);
    if (Get<std::string>(json, "lineage") != lineage_) return passed;
    for (const Json& input : ArrayMember(json, "inputs")) {
      const std::string kind = Get<std::string>(input, "kind");
      if (const Json* lasting = FindMember(input, "lasting"))
        passed[kind].lasting = lasting->dump();
      if (GetOptional<std::string>(input, "after") == DigestOf(stored_.OffsetOf(kind)))
        passed[kind].ahead = Member(input, "ahead").dump();
    }
    return passed;
  });
}

void FlowInputs::Batch::SavePassed(const Passed& passed) const {
  Json json = {{"lineage", lineage_}};
  for (const auto& [kind, input] : passed) {
    Json stored = {{"kind", kind}};
    if (!input.lasting.empty()) stored["lasting"] = ParseJson(input.lasting);
    if (!input.ahead.empty())
      stored.update(
          {{"after", DigestOf(stored_.OffsetOf(kind))}, {"ahead", ParseJson(input.ahead)}});
    if (stored.size() > 1) json["inputs"].push_back(std::move(stored));
  }
  const std::string text = json.contains("inputs") ? json.dump() : "";
  if (inputs_.refresh_id_.empty())
    return inputs_.sources_.progress().Set(inputs_.slot_.key(), text);
  inputs_.refresh_progress_ = text;
}

BatchPlan FlowInputs::Batch::Choose(const Input::OnReject& on_reject) {
  CheckNotRead();
  BatchPlan plan;
  for (const auto& [kind, input] : by_kind_) input->Choose(on_reject, plan);
  return plan;
}

void FlowInputs::Batch::WithholdRows() {
  for (const auto& [kind, input] : by_kind_) input->WithholdRows();
}

void FlowInputs::Batch::Commit(const cdc::UncommittedWrite& write, table::PendingFiles& pending,
                               bool has_rows, const std::function<void()>& commit) {
  if (has_rows && stored_.lineage.empty()) stored_.lineage = RandomUuid();
  Passed passed;
  for (const auto& [kind, input] : by_kind_) {
    // Until the flow has had a row, even a batch that creates the table passes its input if it can.
    if (std::optional<PassedInput> one =
            stored_.lineage.empty() ? input->Pass(write) : std::nullopt) {
      passed[kind] = std::move(*one);
      continue;
    }
    stored_.offsets[kind] = input->Commit(write, pending);
    passed[kind].lasting = input->PassedWithoutBatch().lasting;
  }
  std::erase_if(stored_.offsets, [](const auto& offset) { return offset.second.data.empty(); });
  checkpoint_.flows[Lower(flow_.name)] = stored_;
  lineage_ = LineageFor(write.table.get());
  commit();
  inputs_.lineage_ = lineage_;
  SavePassed(passed);
}

bool FlowInputs::Batch::Pass(const cdc::UncommittedWrite& write) {
  Passed passed;
  for (const auto& [kind, input] : by_kind_) {
    std::optional<PassedInput> one = input->Pass(write);
    if (!one) return false;
    passed[kind] = std::move(*one);
  }
  SavePassed(passed);
  return true;
}

void FlowInputs::Batch::PassWithoutBatch() {
  Passed passed;
  for (const auto& [kind, input] : by_kind_) passed[kind] = input->PassedWithoutBatch();
  SavePassed(passed);
}

Backlog FlowInputs::Batch::Measure() {
  Backlog backlog;
  for (const auto& [kind, input] : by_kind_) input->Measure(backlog);
  return backlog;
}

std::optional<std::string> FlowInputs::Batch::FindLost() {
  const bool needs_history = !FollowsItsSource(context_, flow_);
  for (const auto& [kind, input] : std::views::reverse(by_kind_)) {
    if (std::optional<std::string> lost = input->FindLost(needs_history)) return lost;
  }
  return std::nullopt;
}

void FlowInputs::Batch::CheckNotRead() {
  for (const auto& [name, old] : predecessors_) {
    for (const auto& [kind, input] : by_kind_) {
      const std::optional<std::string> unread = input->FindUnreadIn(old.OffsetOf(kind));
      if (!unread) continue;
      Fail(sqlstate::kBadState,
           "The flow {0} would read {1}, which the flow {2} has read into the same table. Call it "
           "{2}, or run with --full-refresh.",
           flow_.name, *unread, name);
    }
  }
}

void FlowInputs::Rewind() {
  files_.Rewind();
  tables_.Rewind();
}

void FlowInputs::BeginRefresh(storage::ObjectStore& store, const FlowCheckpoint& before) {
  refresh_id_ = RandomUuid();
  refresh_progress_.clear();
  files_.KeepEpochs(store, before.OffsetOf(kFilesKind));
  Rewind();
}

void FlowInputs::EndRefresh(storage::ObjectStore& store) {
  refresh_id_.clear();
  sources_.progress().Set(slot_.key(), refresh_progress_);
  files_.KeepEpochs(store, {});
}

bool HasInputs(ClientContext& context, const Flow& flow) {
  const auto exists = [&](const sql::Name& name) { return sql::Locate(context, name).is_taken(); };
  // A flow must see all of a replica's tables at one commit of the source.
  const auto is_ready = [&](const Read& read) {
    if (!read.replica) return true;
    engine::Tables& tables = engine::TablesOf(context);
    catalog::Catalog* catalog = tables.FindCatalog(read.replica->catalog);
    const auto* record =
        catalog != nullptr ? tables.cuts().RecordOf(*catalog, read.replica->ns) : nullptr;
    if (record == nullptr || record->tables.empty()) return exists(read.name);
    return std::ranges::none_of(record->tables, [&](const auto& table) {
      return table.second.is_behind() &&
             (read.key + ".").starts_with(Lower(catalog->FullName(table.first)) + ".");
    });
  };
  return std::ranges::all_of(flow.awaited, exists) && std::ranges::all_of(flow.reads, is_ready);
}

}  // namespace tarn::pipeline
