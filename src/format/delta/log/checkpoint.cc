#include "format/delta/log/checkpoint.h"

#include "base/error.h"
#include "base/numbers.h"
#include "format/delta/files/deletion_vector.h"
#include "format/delta/files/stats.h"
#include "io/storage/path.h"

namespace tarn::delta {
namespace {

using table::Field;
using table::TypeId;

std::vector<Field> CheckpointColumns() {
  const auto plain = [](TypeId type) {
    return [type](const char* name) { return Field{0, name, {type}}; };
  };
  const auto text = plain(TypeId::kString);
  const auto number = plain(TypeId::kLong);
  const auto small = plain(TypeId::kInt);
  const auto flag = plain(TypeId::kBoolean);
  const auto nested = [](TypeId type, const char* name, std::vector<Field> children) {
    return Field{0, name, {.id = type, .children = std::move(children)}};
  };
  const auto record = [&](const char* name, std::vector<Field> fields) {
    return nested(TypeId::kStruct, name, std::move(fields));
  };
  const auto list = [&](const char* name) {
    return nested(TypeId::kList, name, {text("element")});
  };
  const auto map = [&](const char* name) {
    return nested(TypeId::kMap, name, {text("key"), text("value")});
  };
  const Field vector =
      record("deletionVector", {text("storageType"), text("pathOrInlineDv"), small("offset"),
                                small("sizeInBytes"), number("cardinality")});
  std::vector<Field> columns = {
      record("txn", {text("appId"), number("version"), number("lastUpdated")}),
      record("add",
             {text("path"), map("partitionValues"), number("size"), number("modificationTime"),
              flag("dataChange"), text("stats"), map("tags"), vector, number("baseRowId"),
              number("defaultRowCommitVersion"), text("clusteringProvider")}),
      // A remove action's partition values are left out. They are optional, and may be the values
      // of rows that have to be erased.
      record("remove",
             {text("path"), number("deletionTimestamp"), flag("dataChange"), number("size"), vector,
              number("baseRowId"), number("defaultRowCommitVersion")}),
      record("metaData",
             {text("id"), text("name"), text("description"),
              record("format", {text("provider"), map("options")}), text("schemaString"),
              list("partitionColumns"), map("configuration"), number("createdTime")}),
      record("protocol", {small("minReaderVersion"), small("minWriterVersion"),
                          list("readerFeatures"), list("writerFeatures")}),
      record("domainMetadata", {text("domain"), text("configuration"), flag("removed")}),
  };
  int id = 0;
  table::EditEachField(columns, [&](Field& field) {
    field.id = ++id;
    field.stored_id = table::kNoStoredId;
  });
  return columns;
}

// Selects the remove actions to copy from the previous checkpoint: the recent ones that no later
// action supersedes. Each update of a deletion vector leaves a remove action, so these soon
// outnumber all other actions, and are copied without conversion to JSON.
table::RecordChoice RetainedRemoves(const std::string& location, const FileActions& files,
                                    int64_t since_ms) {
  const auto is_retained = [&, since_ms](table::RecordChoice::Texts texts) {
    if (!texts[0] || ParseInteger(texts[1].value_or("")) <= since_ms) return false;
    const FileKey key = {
        ResolveUri(location, std::string(*texts[0])),
        texts[2] ? VectorId(*texts[2], texts[3].value_or(""), texts[4].value_or("0")) : ""};
    const auto live = files.live.find(key.first);
    return !files.removed.contains(key) &&
           (live == files.live.end() || VectorId(*live->second) != key.second);
  };
  return {.field_paths = {{"remove", "path"},
                          {"remove", "deletionTimestamp"},
                          {"remove", "deletionVector", "storageType"},
                          {"remove", "deletionVector", "pathOrInlineDv"},
                          {"remove", "deletionVector", "offset"}},
          .new_test = [is_retained] { return is_retained; }};
}

}  // namespace

void WriteCheckpoint(const table::Io& io, const std::string& location,
                     const DeltaSnapshot& snapshot, const CheckpointOptions& options) {
  const int64_t removed_since_ms = options.removed_since_ms;
  const Json protocol = snapshot.protocol->ToJson();
  std::vector<std::pair<const char*, const Json*>> actions = {
      {"protocol", &protocol}, {"metaData", snapshot.metadata.get()}};
  for (const auto& [id, action] : snapshot.transactions) actions.emplace_back("txn", action.get());
  for (const auto& [id, action] : snapshot.domains)
    actions.emplace_back("domainMetadata", action.get());
  const FileActions& files = snapshot.files.All();
  for (const auto& [id, action] : files.live) actions.emplace_back("add", action.get());
  for (const auto& [id, action] : files.removed) {
    if (GetOptional<int64_t>(*action, "deletionTimestamp") > removed_since_ms)
      actions.emplace_back("remove", action.get());
  }
  // A reader must never see a partial checkpoint, so the file is written under another name first.
  table::PendingFiles uncommitted(*io.store);
  const table::DataFile file = io.engine->WriteRecords(
      location, CheckpointColumns(), actions.size(),
      [&](size_t i) {
        return Json{{actions[i].first, WithTextStats(*actions[i].second, options.schema.fields)}};
      },
      {snapshot.checkpoint_paths, "remove", RetainedRemoves(location, files, removed_since_ms)},
      uncommitted);
  // While the temporary file exists, no other table can be created in the folder.
  options.check_table();
  const std::string path = LogPath(location, snapshot.version, ".checkpoint.parquet");
  const std::string bytes = io.store->ReadWhole(file.path);
  storage::PublishOutcome outcome = io.store->Publish(path, bytes);
  // A writer that died may have left an empty checkpoint, and VACUUM is about to rely on this file.
  if (outcome == storage::PublishOutcome::kAlreadyExists && io.store->Open(path)->size() == 0) {
    io.store->Remove(path);
    outcome = io.store->Publish(path, bytes);
  }
  if (outcome == storage::PublishOutcome::kUnknown)
    Fail(sqlstate::kIo, "Cannot tell whether '{}' was written", path);
  // Readers manage without _last_checkpoint, but some fail if it names a checkpoint that is gone.
  const std::string hint_path = storage::JoinPath(LogFolder(location), "_last_checkpoint");
  io.store->Remove(hint_path);
  // Hadoop's checksum of the old hint would not match the new hint.
  io.store->Remove(storage::JoinPath(LogFolder(location), "._last_checkpoint.crc"));
  io.store->Publish(hint_path,
                    Json{{"version", snapshot.version}, {"size", file.row_count}}.dump());
}

std::vector<std::string> SidecarsOf(const table::Io& io, const std::string& location,
                                    const std::string& checkpoint_path) {
  std::vector<std::string> paths;
  const VisitAction visit = [&](const std::string& kind, Json& action) {
    if (kind == "sidecar") paths.push_back(SidecarPath(location, action));
  };
  if (checkpoint_path.ends_with(".parquet")) {
    ReadSelectedActions(io, checkpoint_path, {.skipped_columns = {"add", "remove"}}, visit);
  } else {
    ReadActions(io, checkpoint_path, visit);
  }
  return paths;
}

}  // namespace tarn::delta
