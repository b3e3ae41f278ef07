#include "cdc/state/restore.h"

#include "base/error.h"
#include "base/ids.h"
#include "cdc/state/state.h"
#include "engine/scan/columns.h"
#include "format/table/history/versions.h"
#include "io/storage/path.h"

namespace tarn::cdc {
namespace {

// Copies the state's files to new names. A VACUUM that began before the commit does not know that
// the originals are needed again, and may remove them.
State WithCopies(storage::ObjectStore& store, const table::Table& table, State state,
                 table::PendingFiles& pending) {
  const auto copy = [&](const std::string& path) {
    constexpr uint64_t kPieceBytes = uint64_t{8} << 20;
    const char* ending = path.ends_with(".json") ? ".json" : ".parquet";
    std::string target = pending.Track(StateFilePath(table, RandomUuid() + ending));
    const auto from = store.Open(path);
    const auto to = store.Create(target);
    for (uint64_t at = 0; at < from->size(); at += kPieceBytes)
      to->Append(from->Read(at, std::min(kPieceBytes, from->size() - at)));
    to->Finish();
    return target;
  };
  for (table::DataFile& file : state.files) file.path = copy(file.path);
  for (table::DataFile& file : state.key_changes) file.path = copy(file.path);
  for (std::string& path : state.checkpoint_files) {
    // The file's name is random, so nothing else in the checkpoint's JSON matches the name.
    const std::string name(storage::FileName(path));
    path = copy(path);
    if (const size_t at = state.checkpoint.find(name); at != std::string::npos)
      state.checkpoint.replace(at, name.size(), storage::FileName(path));
  }
  return state;
}

}  // namespace

void RestoreState(storage::ObjectStore& store, const table::Table& table,
                  const table::Version& version, table::Change& change,
                  table::PendingFiles& pending) {
  const std::string name = table::StateAt(table, version);
  if (!name.empty()) {
    change.state =
        SaveState(WithCopies(store, table, ReadState(store, table, name), pending), table, pending);
  } else if (engine::SplitColumns(table, table.history().SchemaOf(version)).versions) {
    Fail(sqlstate::kBadState,
         "The AUTO CDC state at version {} of {} is not known. Restore a version that Tarn wrote "
         "to the main branch.",
         table::Label(version), table.name());
  } else if (table.state()) {
    change.state = "";
  }
}

}  // namespace tarn::cdc
