#include "engine/commit/rebase.h"

#include "engine/commit/row_mapping.h"
#include "format/table/conflicts.h"
#include "format/table/history/versions.h"

namespace tarn::engine {
namespace {

using table::FileRows;
using table::Positions;

// How the winner's files differ from the base's.
struct WinnersFiles {
  std::map<std::string, table::LiveFilePtr> changed;  // By path. Null for a file that is gone.
  std::vector<table::LiveFilePtr> added;
};

WinnersFiles Compare(const table::Table& base, const table::Table& winner) {
  WinnersFiles files;
  const table::Version& from = table::GetVersion(winner, base.current()->id);
  for (const auto& [before, after] :
       winner.history().Diff(&from, *winner.current(), winner.schema())) {
    if (before) {
      files.changed[before->path] = after;
    } else {
      files.added.push_back(after);
    }
  }
  return files;
}

Positions Without(Positions positions, const Positions& others) {
  positions.Remove(others);
  return positions;
}

FileRows RowsAt(const table::LiveFilePtr& file, Positions positions) {
  return {file, std::make_shared<Positions>(std::move(positions))};
}

bool RebaseDeletes(ClientContext& context, const table::Table& winner, const WinnersFiles& files,
                   table::Change& change) {
  for (const table::LiveFilePtr& file : change.files.removed) {
    if (files.changed.contains(file->path)) return false;
  }
  std::vector<FileRows> moved;
  for (table::RowDeletes& deletes : std::exchange(change.files.deleted, {})) {
    const auto now = files.changed.find(deletes.file->path);
    if (now != files.changed.end() && !now->second) {
      moved.push_back(RowsAt(deletes.file, std::move(deletes.positions)));
      continue;
    }
    // No row of the file has changed, but its deletes may be in other files now.
    if (now != files.changed.end()) deletes.file = now->second;
    change.files.deleted.push_back(std::move(deletes));
  }
  if (moved.empty()) return true;
  std::vector<FileRows> copies;
  for (const table::LiveFilePtr& file : files.added) {
    if (table::MayMatch(change.read, *file)) copies.push_back({file});
  }
  std::optional<std::vector<Positions>> found = FindCopies(context, winner, moved, copies);
  for (size_t i = 0; found && i < copies.size(); ++i) {
    if (!(*found)[i].empty())
      change.files.deleted.push_back({copies[i].file, std::move((*found)[i])});
  }
  return found.has_value();
}

// A file that is gone has lost all its rows, whether the winner deleted them or put them elsewhere.
bool RebaseCompaction(ClientContext& context, const table::Table& winner, const WinnersFiles& files,
                      table::FileEdits& edits, table::PendingFiles& pending) {
  std::vector<FileRows> lost;
  for (table::LiveFilePtr& file : edits.removed) {
    const auto now = files.changed.find(file->path);
    if (now == files.changed.end()) continue;
    const Positions before = file->ReadLive();
    const Positions after = now->second ? now->second->ReadLive() : Positions();
    if (!Without(after, before).empty()) return false;  // A rollback has brought rows back.
    if (before.size() > after.size()) lost.push_back(RowsAt(file, Without(before, after)));
    file = now->second;
  }
  std::erase(edits.removed, nullptr);
  if (lost.empty()) return true;
  if (edits.removed.empty() || !winner.settings().has_deletes) return false;

  std::vector<FileRows> copies;
  for (const table::DataFile& added : edits.added) {
    const auto file = std::make_shared<table::LiveFile>(added);
    file->is_committed = false;
    copies.push_back(RowsAt(
        file, Without(Positions::Below(added.row_count), edits.deleted_from_added[added.path])));
  }
  const std::optional<std::vector<Positions>> found = FindCopies(context, winner, lost, copies);
  if (!found) return false;
  for (size_t i = 0; i < copies.size(); ++i) {
    const table::DataFile& file = *copies[i].file;
    Positions& deleted = edits.deleted_from_added[file.path];
    deleted.Add((*found)[i]);
    const bool has_no_rows = std::cmp_equal(deleted.size(), file.row_count);
    if (has_no_rows || deleted.empty()) edits.deleted_from_added.erase(file.path);
    if (!has_no_rows) continue;
    std::erase_if(edits.added,
                  [&](const table::DataFile& added) { return added.path == file.path; });
    pending.Discard(file.path);
  }
  return true;
}

}  // namespace

bool RebaseRows(ClientContext& context, const table::Table& base, const table::Table& winner,
                table::Change& change, table::PendingFiles& pending) {
  if (!table::CanRebaseByMapping(base, winner, change)) return false;
  if (change.files.deleted.empty() && change.files.removed.empty() && !change.intent.purges)
    return true;
  const WinnersFiles files = Compare(base, winner);
  // A purge must leave no deleted row in any file, so it moves only past appends.
  const auto has_deletes = [](const table::LiveFilePtr& file) {
    return file->CountLive() < file->row_count;
  };
  if (change.intent.purges)
    return files.changed.empty() && std::ranges::none_of(files.added, has_deletes);
  return change.intent.changes_rows
             ? RebaseDeletes(context, winner, files, change)
             : RebaseCompaction(context, winner, files, change.files, pending);
}

}  // namespace tarn::engine
