#include "pipeline/sources/tables/table_input.h"

#include "base/text.h"
#include "engine/scan/columns.h"

namespace tarn::pipeline {

void TableInput::Begin(const Start& start) {
  context_ = &start.context;
  passed_ = start.passed;
  committed_ = ParseTableOffsets(start.committed);
  offsets_ = passed_.ahead.empty() ? committed_ : ParseTableOffsets({.data = passed_.ahead});
  streams_.clear();
}

void TableInput::Add(const Stream& stream, const sql::ResolvedRelation& relation,
                     const Value& options) {
  if (!relation.IsWholeTable()) {
    Fail(sqlstate::kWrongKind, "{} is not a table, so it has no stream of {}",
         Join(stream.call.name.parts, "."), stream.call.is_feed ? "changes" : "new rows");
  }
  streams_.emplace_back(*context_, stream, relation.table, options, offsets_);
}

void TableInput::Choose(const OnReject&, BatchPlan& plan) {
  uint64_t max_bytes = UINT64_MAX;
  for (const TableStream& stream : streams_) {
    offsets_.erase(stream.stored_label());
    max_bytes = std::min(max_bytes, stream.max_bytes());
  }
  for (const TableStream& stream : streams_) stream.Choose(offsets_, max_bytes, plan);
}

void TableInput::WithholdRows() {
  for (const TableStream& stream : streams_) stream.WithholdRows();
}

Offset TableInput::Reached(const cdc::UncommittedWrite& write) {
  const table::Table& target = *write.table;
  const table::Schema next = write.change.metadata.schema.value_or(target.schema());
  TableOffsets reached = offsets_;
  for (const TableStream& stream : streams_) {
    const table::Table& source = stream.table();
    cdc::ColumnLinks& links = reached.at(stream.label()).columns;
    if (links.empty()) links = cdc::LinksAsOf(source, stream.last_read(), target);
    links = cdc::FollowColumns(links, source, engine::VisibleColumns(source), target, next);
  }
  return ToOffset(reached);
}

Offset TableInput::Commit(const cdc::UncommittedWrite& write, table::PendingFiles&) {
  return Reached(write);
}

std::optional<PassedInput> TableInput::Pass(const cdc::UncommittedWrite& write) {
  for (const TableStream& stream : streams_) {
    if (stream.IsFarAheadOf(committed_)) return std::nullopt;
  }
  return streams_.empty() ? passed_ : PassedInput{.ahead = Reached(write).data};
}

void TableInput::Measure(Backlog& backlog) {
  for (const TableStream& stream : streams_) stream.Measure(backlog);
}

std::optional<std::string> TableInput::FindLost(bool needs_history) {
  std::set<std::string> labels;
  for (const TableStream& stream : streams_) {
    if (stream.HasLost(needs_history))
      return Format("{} no longer gives all that the flow has read from it", stream.label());
    labels.insert(stream.stored_label());
  }
  for (const auto& [label, offset] : offsets_) {
    if (!labels.contains(label)) return Format("its flow no longer reads {}", label);
  }
  return std::nullopt;
}

std::optional<std::string> TableInput::FindUnreadIn(const Offset& other) {
  for (const auto& [label, offset] : ParseTableOffsets(other)) {
    for (const TableStream& stream : streams_) {
      if (stream.stored_label().empty() && offset.uuid == stream.table().uuid())
        return stream.table().name();
    }
  }
  return std::nullopt;
}

}  // namespace tarn::pipeline
