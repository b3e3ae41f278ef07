#include "catalog/loaded_tables.h"

#include <algorithm>

namespace tarn::catalog {

table::TablePtr LoadedTables::Load(Catalog& catalog, const TableName& name, const std::string& zone,
                                   LoadContext context) {
  // A server sends a table's metadata, and new storage credentials, with every answer.
  if (catalog.is_remote()) return catalog.LoadTable(name, context);
  const Key key(&catalog, name, zone);
  if (const std::scoped_lock lock(mutex_); held_.contains(key)) context.previous = held_[key].table;
  table::TablePtr table = catalog.LoadTable(name, context);
  const std::scoped_lock lock(mutex_);
  if (!table) {
    held_.erase(key);
    return nullptr;
  }
  held_[key] = {table, ++loads_};
  if (table != context.previous) Trim();
  return table;
}

// A table's caches grow after it has been loaded, so every table is measured again.
void LoadedTables::Trim() {
  std::vector<std::pair<std::map<Key, Held>::iterator, size_t>> sizes;
  size_t bytes = 0;
  for (auto held = held_.begin(); held != held_.end(); ++held)
    bytes += sizes.emplace_back(held, held->second.table->memory_bytes()).second;
  if (bytes <= max_bytes_) return;
  std::ranges::sort(sizes, {}, [](const auto& size) { return size.first->second.used_at; });
  for (auto oldest = sizes.begin(); bytes > max_bytes_; ++oldest) {
    bytes -= oldest->second;
    held_.erase(oldest->first);
  }
}

}  // namespace tarn::catalog
