#include "lake/vacuum.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "storage/path.h"
#include "storage/routed_store.h"
#include "table/history.h"

namespace tarn::lake {
namespace {

void CheckMayRemove(const table::Table& table) {
  if (table.settings().may_remove_files) return;
  Fail(sqlstate::kBadState,
       "The properties of {} forbid removing its files, which another table may share",
       table.name());
}

bool IsInside(const table::Table& table, const std::string& path) {
  const auto inside = storage::Beneath(path, table.location());
  return inside && inside->find("/../") == std::string_view::npos;
}

std::set<std::string> PathsWithState(const table::Table& table,
                                     std::span<const table::Version> versions,
                                     const VacuumOptions& options) {
  std::set<std::string> states = {table.state().value_or("")};
  for (const table::Version& version : versions) {
    states.insert(&version == &versions.front() ? table::StateAt(table, version)
                                                : table.RecordOf(version).state.value_or(""));
  }
  states.erase("");
  std::set<std::string> paths = table.Paths(versions);
  for (const std::string& state : states) {
    for (std::string& path : options.files_of_state(state)) paths.insert(std::move(path));
  }
  return paths;
}

// Hadoop keeps the checksum of x in .x.crc, which should last as long as x.
std::string_view OwnName(std::string_view path) {
  const std::string_view name = storage::FileName(path);
  const bool is_checksum = name.size() > 5 && name.starts_with('.') && name.ends_with(".crc");
  return is_checksum ? name.substr(1, name.size() - 5) : name;
}

// A partition's folder may start with an underscore, but then it has an equals sign too.
bool IsHidden(std::string_view path, const std::string& folder) {
  std::vector<std::string> names =
      Split(storage::Beneath(storage::Parent(path), folder).value_or(""), '/');
  names.emplace_back(OwnName(path));
  return std::ranges::any_of(names, [](const std::string& name) {
    return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos);
  });
}

}  // namespace

Vacuumed Vacuum(storage::ObjectStore& store, const table::Table& table,
                const VacuumOptions& options) {
  table.CheckWritable();
  CheckMayRemove(table);
  const int64_t now_ms = NowMillis();
  const table::Change expiry = table::PlanExpiry(table, now_ms, options.retention);
  std::vector<table::Version> kept;
  std::vector<table::Version> expired;
  for (const table::Version& version : table.versions()) {
    (expiry.expired.contains(version.id) ? expired : kept).push_back(version);
  }
  // One file can go by several paths, so it is its name that protects it.
  std::set<std::string, std::less<>> needed;
  for (const std::string& path : PathsWithState(table, kept, options)) {
    needed.emplace(storage::FileName(path));
  }
  std::set<std::string> doomed;
  for (const std::string& path : PathsWithState(table, expired, options)) {
    if (!needed.contains(storage::FileName(path)) && IsInside(table, path) && store.Stat(path)) {
      doomed.emplace(storage::WithoutFileScheme(path));
    }
  }
  Vacuumed vacuumed{expired.size()};
  std::vector<std::string> folders = table.settings().own_folders;
  folders.push_back(table::StateFolder(table));
  std::vector<std::string> orphans;
  for (const std::string& folder : folders) {
    for (const storage::Entry& file : store.ListFiles(folder)) {
      // Another table's log has the same names as ours, so those prove nothing.
      if (needed.contains(OwnName(file.path)) && !IsHidden(file.path, folder)) continue;
      const table::Stray stray =
          folder == folders.back() ? table::Stray::kLitter : table.Classify(file.path);
      vacuumed.shares_folder |= stray == table::Stray::kAnotherTables;
      if (stray == table::Stray::kLitter && !IsHidden(file.path, folder) &&
          file.modified_ms < now_ms - table::kOrphanAgeMs) {
        orphans.emplace_back(storage::WithoutFileScheme(file.path));
      }
    }
  }
  if (!vacuumed.shares_folder) doomed.insert(orphans.begin(), orphans.end());
  vacuumed.paths.assign(doomed.begin(), doomed.end());
  if (options.dry_run) return vacuumed;
  if (expiry.alters_table()) {
    table::PendingFiles none(store);
    table.Commit(expiry, none);
  }
  // What names a file goes before the file, so that no version is ever left without its rows.
  std::vector<std::string> in_order = vacuumed.paths;
  const std::string record = expired.empty() ? "" : table.RecordOf(expired.back()).path;
  const auto others = std::ranges::stable_partition(in_order, [&](const std::string& path) {
    return !record.empty() &&
           storage::Beneath(storage::Parent(path), storage::Parent(record)) == "";
  });
  std::for_each(in_order.begin(), others.begin(), [&](const auto& path) { store.Remove(path); });
  store.RemoveAll(others);
  return vacuumed;
}

size_t Purge(storage::ObjectStore& store, const table::Table& table,
             const std::function<void()>& drop) {
  CheckMayRemove(table);
  // The files are listed first, so that a table which cannot be read is left whole.
  std::set<std::string> paths = table.Paths(table.versions());
  std::erase_if(paths, [&](const std::string& path) { return !IsInside(table, path); });
  for (storage::Entry& file : store.ListFiles(table::StateFolder(table))) {
    paths.insert(std::move(file.path));
  }
  drop();
  store.RemoveAll(std::vector(paths.begin(), paths.end()));
  storage::RemoveEmptyFolders(store, table.location());
  return paths.size();
}

}  // namespace tarn::lake
