#include "pipeline/quality/quarantine.h"

#include "base/ids.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/dml/overwrite.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/scan/scan.h"
#include "format/table/schema/evolution.h"
#include "pipeline/status/run_log.h"
#include "sql/dispatch.h"
#include "sql/resolver/resolver.h"

namespace tarn::pipeline {
namespace {

using table::TypeId;

// The quarantine table's columns, with the field ids that they have in an outbox's files.
std::vector<table::Field> Columns() {
  return {{1, "flow", {TypeId::kString}},   {2, "file", {TypeId::kString}},
          {3, "line", {TypeId::kLong}},     {4, "raw", {TypeId::kString}},
          {5, "reason", {TypeId::kString}}, {6, "rejected_at", {TypeId::kTimestampTz}}};
}

table::NewTable DefinitionFor(const Dataset& dataset) {
  table::NewTable definition;
  table::MergeSchema(definition.fields, Columns());
  if (dataset.declaration) definition.format = dataset.declaration->spec.value().format();
  return definition;
}

// Commits the outbox's records to the quarantine table. `owner` is the table that rejected them.
void Take(ClientContext& context, const table::Table& owner, const Outbox& outbox,
          FlowTarget& quarantine) {
  const std::vector<table::Field>& columns = quarantine.table()->schema().fields;
  if (!table::FindField(columns, "raw") || !table::FindField(columns, "reason"))
    Fail(sqlstate::kWrongKind,
         "{} is needed for the quarantine of {}, but is another table. Rename it.",
         quarantine.table()->name(), owner.name());
  // The records of an earlier owner, which has been dropped, cannot be produced again. They count
  // as rows that the table already had, so that a full refresh keeps them.
  Checkpoint& checkpoint = quarantine.checkpoint();
  checkpoint.had_rows |= !checkpoint.owner.empty() && checkpoint.owner != owner.uuid();
  checkpoint.owner = owner.uuid();
  const table::Schema schema = quarantine.MergeSchema(Columns());
  const table::TablePtr& table = quarantine.table();
  std::vector<engine::ScanFile> files;
  for (const table::DataFile& file : outbox.files)
    files.push_back({{std::make_shared<table::LiveFile>(file)}});
  table::PendingFiles pending(duck::StoreOf(context));
  table::Change change;
  if (outbox.replaces && !checkpoint.had_rows)
    change = engine::ClearRows(context, table, {}, pending).change;
  const auto choose = [&](const auto&, const auto&) {
    return engine::Destination{
        table, PlaceByName(*table, schema, table::Names(Columns())), {}, schema};
  };
  QueryNodePtr rows = duck::Select(
      duck::ListOf(duck::Star()),
      engine::ScanRef(engine::ScanInternal(owner, Columns(), std::move(files)), "outbox"));
  std::ranges::move(engine::WriteQuery(context, std::move(rows), choose, pending),
                    std::back_inserter(change.files.added));
  change.operation = "INSERT";
  if (schema != table->schema()) change.metadata.schema = schema;
  checkpoint.delivered = outbox.id;
  quarantine.Commit({.table = table, .change = std::move(change)}, pending);
}

}  // namespace

OutboxWriter::OutboxWriter(ClientContext& context, FlowTarget& target, std::string flow)
    : context_(context),
      target_(target),
      flow_(std::move(flow)),
      started_ms_(NowMillis()),
      files_(duck::StoreOf(context)) {}

void OutboxWriter::Add(const QuarantineRecord& reject) {
  const std::scoped_lock lock(mutex_);
  if (!writer_) {
    stream_.emplace(writer_.emplace(
        context_, Columns(), duck::ParquetOptions{table::StateFolder(*target_.table())}, files_));
    rows_.Initialize(context_, duck::ToDuck(Columns()));
  }
  const std::array values = {
      Value(flow_),
      reject.file ? Value(AsText(*reject.file)) : Value(LogicalType::VARCHAR),
      reject.line ? Value::BIGINT(*reject.line) : Value(LogicalType::BIGINT),
      Value(AsText(reject.raw)),
      Value(AsText(reject.reason)),
      TimeValue(started_ms_)};
  for (size_t i = 0; i < values.size(); ++i) rows_.data[i].Append(values[i]);
  bytes_ += reject.raw.size();
  if (rows_.data[0].size() == STANDARD_VECTOR_SIZE || bytes_ >= duck::RowGroupBytes(context_))
    Flush();
}

void OutboxWriter::Flush() {
  rows_.CheckCardinality(rows_.data[0].size());
  if (rows_.size() > 0) stream_.value().Append(rows_);
  rows_.Reset();
  bytes_ = 0;
}

void OutboxWriter::Finish(table::PendingFiles& pending) {
  if (!writer_ || !stream_) return;
  Flush();
  stream_->Flush();
  std::optional<Outbox>& outbox = target_.checkpoint().outbox;
  if (!outbox) outbox = {RandomUuid()};
  std::ranges::move(writer_->Finish(), std::back_inserter(outbox->files));
  pending.Take(files_);
}

void CreateQuarantine(ClientContext& context, const Dataset& dataset,
                      const TargetCommitter& committer) {
  const Dataset declared = dataset.Quarantine();
  if (sql::Locate(context, declared.name).table.exists) return;
  FlowTarget quarantine(context, declared, committer);
  if (quarantine.table()) return;
  quarantine.Create(DefinitionFor(dataset));
  quarantine.CommitCheckpoint("CREATE TABLE");
}

void DeliverOutbox(ClientContext& context, const Dataset& dataset) {
  sql::BeginStatement(context);
  // The quarantine table is loaded before its owner. So if another copy of the pipeline has since
  // delivered a later outbox, this commit conflicts.
  const Dataset declared = dataset.Quarantine();
  FlowTarget quarantine(context, declared);
  FlowTarget owner(context, dataset);
  const std::optional<Outbox> outbox = std::exchange(owner.checkpoint().outbox, std::nullopt);
  if (!outbox) return;
  if (!quarantine.table()) quarantine.Create(DefinitionFor(dataset));
  if (quarantine.checkpoint().delivered != outbox->id)
    Take(context, *owner.table(), *outbox, quarantine);
  owner.CommitCheckpoint("QUARANTINE");
}

}  // namespace tarn::pipeline
