#include "engine/maintenance/vacuum.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "format/table/conflicts.h"
#include "format/table/history/versions.h"
#include "io/storage/path.h"
#include "io/storage/routed_store.h"

namespace tarn::engine {
namespace {

using Names = std::set<std::string, std::less<>>;

// The `paths` that are inside the folders in which the table writes.
std::set<std::string> OwnPaths(const table::Table& table, std::set<std::string> paths) {
  std::vector<std::string> folders = table.settings().shared_folders;
  folders.push_back(table.location());
  std::erase_if(paths, [&](const std::string& path) {
    return std::ranges::none_of(
        folders, [&](const std::string& folder) { return storage::IsInside(path, folder); });
  });
  return paths;
}

// The files that `versions` need, including the files of their flow states.
std::set<std::string> PathsWithState(const table::Table& table,
                                     std::span<const table::Version> versions,
                                     const VacuumOptions& options) {
  std::set<std::string> states = {table.state().value_or("")};
  for (const table::Version& version : versions) {
    states.insert(&version == &versions.front()
                      ? table::StateAt(table, version)
                      : table.history().RecordOf(version).state.value_or(""));
  }
  states.erase("");
  std::set<std::string> paths = table.history().Paths(versions);
  for (const std::string& state : states) {
    for (std::string& path : options.files_of_state(state)) paths.insert(std::move(path));
  }
  return paths;
}

// The file name that decides whether `path` is needed. Hadoop keeps the checksum of x in .x.crc,
// which should last as long as x.
std::string_view OwnName(std::string_view path) {
  const std::string_view name = storage::FileName(path);
  const bool is_checksum = name.size() > 5 && name.starts_with('.') && name.ends_with(".crc");
  return is_checksum ? name.substr(1, name.size() - 5) : name;
}

// Whether a name between `folder` and the file starts with a dot or an underscore. A partition's
// folder is not hidden: it may start with an underscore, but it also has an equals sign.
bool IsHidden(std::string_view path, const std::string& folder) {
  std::vector<std::string> names =
      Split(storage::Beneath(storage::Parent(path), folder).value_or(""), '/');
  names.emplace_back(OwnName(path));
  return std::ranges::any_of(names, [](const std::string& name) {
    return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos);
  });
}

// The old files that no version names. Returns nothing if the table's folder also holds another
// table.
std::optional<std::vector<std::string>> FindOrphans(storage::ObjectStore& store,
                                                    const table::Table& table, const Names& needed,
                                                    int64_t now_ms) {
  std::vector<std::string> folders = table.settings().own_folders;
  folders.push_back(table::StateFolder(table));
  std::vector<std::string> orphans;
  for (const std::string& folder : folders) {
    for (const storage::FileStatus& file : store.ListFiles(folder)) {
      // A hidden file is classified even if its name is needed, because another table's log has the
      // same file names as this table's log.
      if (needed.contains(OwnName(file.path)) && !IsHidden(file.path, folder)) continue;
      const table::UnlistedFile unlisted = folder == folders.back()
                                               ? table::UnlistedFile::kOrphan
                                               : table.history().Classify(file.path);
      if (unlisted == table::UnlistedFile::kAnotherTables) return std::nullopt;
      if (unlisted == table::UnlistedFile::kOrphan && !IsHidden(file.path, folder) &&
          file.modified_ms < now_ms - table::kOrphanAgeMs) {
        orphans.emplace_back(storage::WithoutFileScheme(file.path));
      }
    }
  }
  return orphans;
}

bool HasSameRefs(const table::Table& table, const table::TablePtr& now) {
  const auto head = [](const auto& ref) { return std::pair(ref.first, ref.second.version_id); };
  return now && now->uuid() == table.uuid() &&
         std::ranges::equal(table.history().refs(), now->history().refs(), {}, head, head);
}

// Commits `expiry`. If the disk is too full for the commit, `data_files` are removed first to make
// room. The version records that name those files stay, so a later VACUUM can finish the work.
void CommitExpiry(storage::ObjectStore& store, const table::Table& table,
                  const table::Change& expiry, std::span<const std::string> data_files,
                  table::PendingFiles& pending) {
  try {
    table.committer().Commit(expiry, pending);
    return;
  } catch (const Error& error) {
    if (error.sqlstate() != sqlstate::kDiskFull || data_files.empty()) throw;
  }
  if (!HasSameRefs(table, table.Reload())) table::FailConflict(table);
  store.RemoveAll(data_files);
  try {
    table.committer().Commit(expiry, pending);
  } catch (const Error& error) {
    if (error.sqlstate() != sqlstate::kDiskFull) throw;
    Fail(sqlstate::kDiskFull,
         "VACUUM removed {} of old versions of {}, but there is still no room to record that. Run "
         "it again once there is. {}",
         Count(data_files.size(), "file"), table.name(), error.message());
  }
}

// Removes partition folders that have become empty. Other engines put a partition's values into its
// folder's name, so the name must not outlast the rows.
void RemovePartitionFolders(storage::ObjectStore& store, const table::Table& table,
                            const std::vector<std::string>& removed) {
  std::set<std::string, std::greater<>> folders;  // inner folders come first
  for (const std::string& path : removed) {
    for (std::string_view folder = storage::Parent(path);
         !storage::IsS3(path) && storage::Beneath(folder, table.location()) > "" &&
         storage::FileName(folder).find('=') != std::string_view::npos;
         folder = storage::Parent(folder)) {
      folders.emplace(folder);
    }
  }
  for (const std::string& folder : folders) {
    try {
      if (store.List(folder).empty()) store.Remove(folder);
    } catch (const Error&) {
      continue;  // a writer has just put a file there
    }
  }
}

}  // namespace

void CheckMayRemoveFiles(const table::Table& table) {
  if (table.settings().may_remove_files) return;
  Fail(sqlstate::kBadState,
       "The properties of {} forbid removing its files, which another table may share",
       table.name());
}

VacuumResult Vacuum(storage::ObjectStore& store, const table::Table& table,
                    const VacuumOptions& options) {
  table.CheckWritable();
  CheckMayRemoveFiles(table);
  if (!store.MayRemove(table.location())) {
    Fail(sqlstate::kPermission,
         "The catalog of {} forbids removing its files. The option 's3.delete-enabled' = 'true' of "
         "CREATE CATALOG overrules that.",
         table.name());
  }
  const int64_t now_ms = NowMillis();
  const table::Change expiry = table::PlanExpiry(table, now_ms, options.retention);
  std::vector<table::Version> kept;
  std::vector<table::Version> expired;
  for (const table::Version& version : table.history().versions()) {
    (expiry.metadata.expired.contains(version.id) ? expired : kept).push_back(version);
  }
  // A file can be reached by several paths, so needed files are recognised by file name.
  Names needed;
  for (const std::string& path : PathsWithState(table, kept, options)) {
    needed.emplace(storage::FileName(path));
  }
  std::set<std::string> removable;
  std::set<std::string> records = table.history().Paths({});
  std::erase_if(records,
                [&](const auto& path) { return needed.contains(storage::FileName(path)); });
  const bool cuts_records = !records.empty();
  if (!expired.empty()) records.merge(PathsWithState(table, expired, options));
  for (const std::string& path : OwnPaths(table, std::move(records))) {
    if (!needed.contains(storage::FileName(path)) && store.Stat(path))
      removable.emplace(storage::WithoutFileScheme(path));
  }
  const auto orphans = FindOrphans(store, table, needed, now_ms);
  if (orphans) removable.insert(orphans->begin(), orphans->end());
  const std::string record = !expired.empty() ? table.history().RecordOf(expired.back()).path
                             : cuts_records   ? table.history().RecordOf(kept.back()).path
                                              : "";
  VacuumResult result{.versions = expired.size(),
                      .paths = {removable.begin(), removable.end()},
                      .shares_folder = !orphans,
                      .keeps_purged_records = !expired.empty() &&
                                              needed.contains(storage::FileName(record)) &&
                                              table.history().RecordOf(*table.current()).purges};
  result.keeps_purged_versions = options.retention.max_age_ms == 0 && kept.size() > 1 &&
                                 table.settings().can_pin_versions && table.current() != nullptr &&
                                 table.history().RecordOf(*table.current()).purges;
  if (options.dry_run) return result;
  // Version records are removed before data files, so that no version is left without its rows.
  std::vector<std::string> in_order = result.paths;
  const auto others = std::ranges::stable_partition(in_order, [&](const std::string& path) {
    return !record.empty() && storage::Beneath(path, storage::Parent(record));
  });
  table::PendingFiles pending(store);
  if (!expiry.metadata.empty() || cuts_records) {
    // Without the path of a version record, data files cannot be told from metadata.
    CommitExpiry(store, table, expiry,
                 record.empty() ? std::span<std::string>() : std::span(others), pending);
  }
  std::for_each(in_order.begin(), others.begin(), [&](const auto& path) { store.Remove(path); });
  store.RemoveAll(others);
  RemovePartitionFolders(store, table, result.paths);
  return result;
}

size_t Purge(storage::ObjectStore& store, const table::Table& table,
             const std::function<void()>& drop) {
  // The files are listed first, so that a table which cannot be read is left whole.
  std::set<std::string> paths = OwnPaths(table, table.history().Paths(table.history().versions()));
  paths.merge(OwnPaths(table, table.history().Paths({})));
  for (storage::FileStatus& file : store.ListFiles(table::StateFolder(table))) {
    paths.insert(std::move(file.path));
  }
  bool is_dropped = false;
  try {
    drop();
    is_dropped = true;
  } catch (const Error& error) {
    if (error.sqlstate() != sqlstate::kDiskFull) throw;
  }
  store.RemoveAll(std::vector(paths.begin(), paths.end()));
  storage::RemoveEmptyFolders(store, table.location());
  try {
    if (!is_dropped) drop();
  } catch (const Error& error) {
    Fail(
        error.sqlstate(),
        "The files of {0} were removed, but its catalog still names it. DROP TABLE {0} removes the "
        "name. {1}",
        table.name(), error.message());
  }
  return paths.size();
}

}  // namespace tarn::engine
