#include "format/delta/log/entry_writer.h"

#include <utility>

#include "base/error.h"
#include "base/ids.h"
#include "base/numbers.h"
#include "base/time.h"
#include "format/delta/files/stats.h"
#include "format/delta/metadata/settings.h"
#include "format/table/counters.h"

namespace tarn::delta {
namespace {

constexpr const char* kRowDomain = "delta.rowTracking";
constexpr const char* kHighestRowId = "rowIdHighWaterMark";

const Json& ActionOf(const table::LiveFilePtr& file) {
  return *dynamic_cast<const DeltaFile&>(*file).action;
}

// Prepares an existing add action to be committed again. An action from a checkpoint may have
// members that a log entry must not have.
Json ForLogEntry(const Json& action, const table::Schema& schema, bool changes_rows) {
  Json add = WithTextStats(action, schema.fields);
  add.erase("stats_parsed");
  add.erase("partitionValues_parsed");
  add["dataChange"] = changes_rows;
  return add;
}

}  // namespace

EntryWriter::EntryWriter(const std::string& location, const DeltaMetadata& next,
                         const table::Schema& schema, const table::Change& change,
                         table::PendingFiles& files)
    : next_(next), change_(change), id_(RandomUuid()) {
  for (const table::LiveFilePtr& file : change.files.removed) Remove(ActionOf(file));
  VectorWriter vectors(location, files);
  AddDeletes(vectors);
  const std::vector<table::Field> stats_columns = StatsColumns(next, schema);
  for (const table::DataFile& file : change.files.added) {
    Json add = FileAction(file, location, schema);
    add.update({{"modificationTime", NowMillis()}, {"dataChange", change.intent.changes_rows}});
    WriteStats(file, stats_columns, add);
    const auto deleted = change.files.deleted_from_added.find(file.path);
    if (deleted != change.files.deleted_from_added.end())
      AddVector(vectors, deleted->second, file.row_count, add);
    file_actions_.emplace_back("add", std::move(add));
    ++metrics_["numAddedFiles"];
    metrics_["numOutputRows"] += file.row_count;
  }
  vectors.Finish();
  for (const table::DataFile& file : change.files.change_files) {
    Json& cdc = file_actions_.emplace_back("cdc", FileAction(file, location, schema)).second;
    cdc["dataChange"] = false;
    if (change.files.rows_all_differ) cdc["tags"][kRowsDifferTag] = "true";
    ++metrics_["numAddedChangeFiles"];
  }
}

void EntryWriter::Remove(const Json& add) {
  Json remove = {{"deletionTimestamp", NowMillis()},
                 {"dataChange", change_.intent.changes_rows},
                 {"extendedFileMetadata", true}};
  for (const char* key : {"path", "partitionValues", "size", "deletionVector", "baseRowId",
                          "defaultRowCommitVersion"}) {
    if (const Json* value = FindMember(add, key)) remove[key] = *value;
  }
  file_actions_.emplace_back("remove", std::move(remove));
  ++metrics_["numRemovedFiles"];
}

void EntryWriter::RemoveAll(const DeltaSnapshot& snapshot) {
  for (const auto& [path, add] : snapshot.files.All().live) Remove(*add);
}

void EntryWriter::AddVector(VectorWriter& vectors, const table::Positions& positions,
                            int64_t row_count, Json& add) {
  add["stats"] = StatsWithWideBounds(add, row_count);
  add["deletionVector"] = vectors.Add(positions);
  ++metrics_["numDeletionVectorsAdded"];
}

void EntryWriter::AddDeletes(VectorWriter& vectors) {
  for (const auto& [file, more] : change_.files.deleted) {
    table::Positions positions = file->ReadDeletes();
    positions.Add(more);
    Remove(ActionOf(file));
    if (std::cmp_equal(positions.size(), file->row_count)) continue;
    Json add = ForLogEntry(ActionOf(file), next_.schema, true);
    AddVector(vectors, positions, file->row_count, add);
    file_actions_.emplace_back("add", std::move(add));
    --metrics_["numRemovedFiles"];
  }
}

Json EntryWriter::CommitInfo(const DeltaSnapshot& base, int64_t timestamp_ms) const {
  Json info = Json::object();
  if (next_.IsOn(kCommitTimestamps)) info["inCommitTimestamp"] = timestamp_ms;
  const bool only_adds = change_.files.deleted.empty() && !metrics_.contains("numRemovedFiles");
  info.update({{"timestamp", timestamp_ms},
               {"operation", change_.operation},
               {"operationParameters", Json::object()},
               {"isolationLevel", "Serializable"},
               {"isBlindAppend", only_adds && change_.read.is_false()},
               {"operationMetrics", Json::object()},
               {"engineInfo", "tarn"},
               {"txnId", id_}});
  if (base.version >= 0) info["readVersion"] = base.version;
  for (const auto& [key, value] : metrics_) info["operationMetrics"][key] = std::to_string(value);
  if (next_.IsOn(kRowTracking))
    info["tags"]["delta.rowTracking.preserved"] = change_.intent.restores ? "false" : "true";
  return info;
}

void EntryWriter::TrackRows(const DeltaSnapshot& base, const DeltaMetadata* before,
                            Actions& actions) const {
  if (!next_.protocol.Has(kRowTracking.feature) ||
      next_.Property("delta.rowTrackingSuspended") == "true")
    return;
  if (next_.IsOn(kRowTracking) && before != nullptr && !before->IsOn(kRowTracking) &&
      file_actions_.empty()) {
    for (const auto& [path, add] : base.files.All().live) {
      if (FindMember(*add, "baseRowId") == nullptr)
        actions.emplace_back("add", ForLogEntry(*add, next_.schema, false));
    }
  }
  const auto domain = base.domains.find(kRowDomain);
  const int64_t highest =
      domain == base.domains.end()
          ? -1
          : Get<int64_t>(ParseJson(Get<std::string>(*domain->second, "configuration")),
                         kHighestRowId);
  int64_t next_id = table::Checked(highest, kHighestRowId) + 1;
  for (auto& [kind, add] : actions) {
    if (kind != "add" || FindMember(add, "baseRowId") != nullptr) continue;
    const auto rows = RowCount(StatsOf(add));
    if (!rows) {
      Fail(sqlstate::kBadState,
           "Rows cannot be tracked, because the log has no row count for '{}'. "
           "OPTIMIZE rewrites small files with row counts.",
           Get<std::string>(add, "path"));
    }
    add["baseRowId"] = std::exchange(next_id, next_id + *rows);
    add["defaultRowCommitVersion"] = base.version + 1;
  }
  if (next_id == highest + 1) return;
  actions.emplace_back("domainMetadata",
                       Json{{"domain", kRowDomain},
                            {"configuration", Json{{kHighestRowId, next_id - 1}}.dump()},
                            {"removed", false}});
}

Actions EntryWriter::BuildEntry(const DeltaSnapshot& base, const DeltaMetadata* before,
                                int64_t timestamp_ms) const {
  Actions actions = {{"commitInfo", CommitInfo(base, timestamp_ms)}};
  Json metadata = next_.action;
  if (before != nullptr && next_.IsOn(kCommitTimestamps) && !before->IsOn(kCommitTimestamps)) {
    metadata["configuration"].update(
        {{"delta.inCommitTimestampEnablementVersion", std::to_string(base.version + 1)},
         {"delta.inCommitTimestampEnablementTimestamp", std::to_string(timestamp_ms)}});
  }
  if (before == nullptr || before->protocol != next_.protocol)
    actions.emplace_back("protocol", next_.protocol.ToJson());
  if (before == nullptr || before->action != metadata)
    actions.emplace_back("metaData", std::move(metadata));
  if (change_.state) {
    actions.emplace_back(
        "txn", Json{{"appId", kStateApplication},
                    {"version", change_.state->empty() ? 0 : ParseInteger(*change_.state).value()},
                    {"lastUpdated", timestamp_ms}});
  }
  actions.insert(actions.end(), file_actions_.begin(), file_actions_.end());
  TrackRows(base, before, actions);
  return actions;
}

}  // namespace tarn::delta
