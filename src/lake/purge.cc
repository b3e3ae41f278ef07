#include "lake/purge.h"

#include <vector>

#include "storage/path.h"

namespace tarn::lake {
namespace {

void RemoveEmptyFolders(storage::ObjectStore& store, const std::string& folder) {
  for (const storage::Entry& entry : store.List(folder)) {
    if (entry.is_folder) RemoveEmptyFolders(store, entry.path);
  }
  if (store.List(folder).empty()) store.Remove(folder);
}

}  // namespace

size_t Purge(storage::ObjectStore& store, const table::Table& table,
             const std::function<void()>& drop) {
  // The files are listed first, so that a table which cannot be read is left whole.
  std::vector<std::string> paths = table.AllPaths();
  std::erase_if(paths, [&](const std::string& path) {
    const auto inside = storage::Beneath(path, table.location());
    return !inside || inside->find("/../") != std::string_view::npos;
  });
  for (storage::Entry& file : store.ListFiles(table::StateFolder(table))) {
    paths.push_back(std::move(file.path));
  }
  drop();
  for (const std::string& path : paths) store.Remove(path);
  RemoveEmptyFolders(store, table.location());
  return paths.size();
}

}  // namespace tarn::lake
