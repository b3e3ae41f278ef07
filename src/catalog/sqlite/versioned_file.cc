#include "catalog/sqlite/versioned_file.h"

#include <unistd.h>

#include "base/error.h"
#include "io/storage/local/store.h"
#include "io/storage/path.h"

namespace tarn::catalog {

Sqlite* VersionedFile::Open(bool creates) {
  if (has_schema_) return &db_.value();
  if (!creates && ::access(path_.c_str(), F_OK) != 0) return nullptr;
  if (creates) storage::MakeFolders(std::string(storage::Parent(path_)));
  Sqlite& db = db_.emplace(path_);
  const int version = std::stoi(db.Query("PRAGMA user_version").at(0).at(0));
  if (version > version_)
    Fail(sqlstate::kUnsupported, "'{}' has format version {}. It needs a newer Tarn.", path_,
         version);
  if (version == 0) {
    if (!creates) return nullptr;
    Sqlite::Transaction transaction(db);
    for (const char* statement : schema_) db.Query(statement);
    db.Query(Format("PRAGMA user_version = {}", version_).c_str());
    transaction.Commit();
  }
  has_schema_ = true;
  return &db;
}

}  // namespace tarn::catalog
