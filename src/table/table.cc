#include "table/table.h"

#include "storage/path.h"

namespace tarn::table {

std::string StateFolder(const Table& table) { return storage::JoinPath(table.location(), "_tarn"); }

}  // namespace tarn::table
