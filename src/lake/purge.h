#pragma once

#include <functional>

#include "storage/object_store.h"
#include "table/table.h"

namespace tarn::lake {

// Calls `drop`, then removes the table's own files: those inside its folder that it names, and its
// flow state. Says how many there were.
size_t Purge(storage::ObjectStore& store, const table::Table& table,
             const std::function<void()>& drop);

}  // namespace tarn::lake
