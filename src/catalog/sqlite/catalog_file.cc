#include "catalog/sqlite/catalog_file.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "catalog/catalog.h"
#include "io/storage/local/store.h"
#include "io/storage/path.h"

namespace tarn::catalog {
namespace {

constexpr CatalogFile::Layout kLatest = CatalogFile::kWithHome;

void CreateTables(Sqlite& db) {
  db.Query(R"(CREATE TABLE IF NOT EXISTS iceberg_tables (
      catalog_name VARCHAR(255) NOT NULL,
      table_namespace VARCHAR(255) NOT NULL,
      table_name VARCHAR(255) NOT NULL,
      metadata_location VARCHAR(1000),
      previous_metadata_location VARCHAR(1000),
      iceberg_type VARCHAR(5),
      PRIMARY KEY (catalog_name, table_namespace, table_name)))");
  db.Query(R"(CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
      catalog_name VARCHAR(255) NOT NULL,
      namespace VARCHAR(255) NOT NULL,
      property_key VARCHAR(255),
      property_value VARCHAR(1000),
      PRIMARY KEY (catalog_name, namespace, property_key)))");
  db.Query(R"(CREATE TABLE IF NOT EXISTS tarn_tables (
      catalog_name TEXT NOT NULL,
      table_namespace TEXT NOT NULL,
      table_name TEXT NOT NULL,
      format TEXT NOT NULL,
      location TEXT NOT NULL,
      PRIMARY KEY (catalog_name, table_namespace, table_name)))");
  db.Query(R"(CREATE TABLE IF NOT EXISTS tarn_catalogs (
      name TEXT NOT NULL PRIMARY KEY,
      options TEXT NOT NULL))");
  db.Query("CREATE TABLE IF NOT EXISTS tarn_home (path TEXT NOT NULL PRIMARY KEY)");
}

}  // namespace

CatalogFile::Layout CatalogFile::layout() {
  if (layout_ == kLatest) return kLatest;
  const std::scoped_lock lock(mutex_);
  if (!db_ && ::access(path_.c_str(), F_OK) != 0 && errno == ENOENT) return kNone;
  if (!db_) db_.emplace(path_);

  const int version = std::stoi(db_->Query("PRAGMA user_version").at(0).at(0));
  if (version > kLatest) {
    Fail(sqlstate::kUnsupported, "The catalog '{}' has layout version {}. It needs a newer Tarn.",
         path_, version);
  }
  if (version >= kWithTarnTables) return layout_ = static_cast<Layout>(version);
  if (version > 0) {
    Fail(sqlstate::kUnsupported,
         "The catalog '{}' has layout version {}, which is older than any release of Tarn, and "
         "cannot be read.",
         path_, version);
  }
  const auto tables = db_->Query(R"(SELECT name FROM sqlite_schema
      WHERE name IN ('iceberg_tables', 'iceberg_namespace_properties'))");
  if (tables.size() < 2) return kNone;
  const auto kinds =
      db_->Query("SELECT 1 FROM pragma_table_info('iceberg_tables') WHERE name = 'iceberg_type'");
  return kinds.empty() ? kJdbc0 : kJdbc1;
}

std::vector<Sqlite::Row> CatalogFile::Query(const char* sql, Sqlite::Parameters parameters,
                                            Layout needs) {
  if (layout_ == kLatest && is_unmoved_ && writer_ != std::this_thread::get_id()) {
    const std::scoped_lock lock(reader_mutex_);
    if (!reader_) reader_.emplace(path_);
    return reader_->Query(sql, parameters);
  }
  const std::scoped_lock lock(mutex_);
  return layout() >= needs ? db_.value().Query(sql, parameters) : std::vector<Sqlite::Row>();
}

std::vector<std::string> CatalogFile::Column(const char* sql, Sqlite::Parameters parameters,
                                             Layout needs) {
  std::vector<std::string> values;
  for (Sqlite::Row& row : Query(sql, parameters, needs)) values.push_back(std::move(row.front()));
  return values;
}

std::vector<std::string> CatalogFile::RecordedPaths() {
  return Column("SELECT path FROM tarn_home", {}, kWithHome);
}

CatalogMove::Contents CatalogFile::Contents() {
  return {.metadata_files = Column("SELECT metadata_location FROM iceberg_tables", {}),
          .delta_folders = Column("SELECT location FROM tarn_tables WHERE format = 'delta'", {},
                                  kWithTarnTables),
          .catalog_files =
              Column("SELECT options ->> 'uri' FROM tarn_catalogs WHERE json_valid(options)", {},
                     kWithTarnTables)};
}

std::optional<CatalogMove> CatalogFile::FindMove() {
  if (layout() == kNone) return std::nullopt;
  const std::string here = LocalPath("catalog", path_);
  std::vector<std::string> homes = RecordedPaths();
  return homes.empty() ? CatalogMove::Infer(here, Contents())
                       : CatalogMove::Between(std::move(homes), here);
}

std::optional<CatalogMove> CatalogFile::move() {
  if (is_unmoved_) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  std::optional<CatalogMove> found = FindMove();
  is_unmoved_ = !found && layout() != kNone;
  return found;
}

void CatalogFile::CheckUnmoved() {
  if (const std::optional<CatalogMove> moved = move())
    throw Error(sqlstate::kReadOnly, moved->ReadOnlyReason());
}

void CatalogFile::Upgrade() {
  CreateTables(*db_);
  if (layout() == kJdbc0)
    db_->Query("ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)");
  for (const std::string& path :
       CatalogMove::EquivalentPaths(LocalPath("catalog", path_), Contents()))
    db_->Query("INSERT OR IGNORE INTO tarn_home VALUES (?)", {path});
  db_->Query(Format("PRAGMA user_version = {}", static_cast<int>(kLatest)).c_str());
}

void CatalogFile::Write(const std::function<void()>& change) {
  const std::scoped_lock lock(mutex_);
  CheckUnmoved();
  if (!has_recorded_path_ &&
      std::ranges::count(RecordedPaths(), LocalPath("catalog", path_)) == 0) {
    storage::MakeFolders(std::string(storage::Parent(path_)));
    if (!db_) db_.emplace(path_);
    InTransaction([&] { Upgrade(); });
  }
  has_recorded_path_ = true;
  InTransaction(change);
}

void CatalogFile::InTransaction(const std::function<void()>& change) {
  Sqlite::Transaction transaction(db_.value());
  writer_ = std::this_thread::get_id();
  try {
    change();
  } catch (...) {
    writer_ = std::thread::id();
    throw;
  }
  writer_ = std::thread::id();
  const std::scoped_lock lock(reader_mutex_);
  transaction.Commit();
}

bool CatalogFile::Relocate(const std::function<void(const CatalogMove&)>& change) {
  const std::scoped_lock lock(mutex_);
  if (!move()) return false;
  Sqlite::Transaction transaction(db_.value());
  // Another process may have relocated the file before this transaction took the lock.
  const std::optional<CatalogMove> moved = FindMove();
  if (!moved) return false;
  Upgrade();
  try {
    change(*moved);
    db_->Query("DELETE FROM tarn_home");
    Upgrade();  // Refills tarn_home from the relocated paths.
    transaction.Commit();
  } catch (...) {
    layout_ = kNone;  // The upgrade is rolled back too.
    throw;
  }
  return true;
}

}  // namespace tarn::catalog
