#include "catalog/sqlite_catalog.h"

#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/ids.h"
#include "base/text.h"
#include "catalog/sqlite.h"
#include "delta/delta.h"
#include "iceberg/iceberg.h"
#include "storage/local_store.h"
#include "storage/path.h"

namespace tarn::catalog {
namespace {

// Kept in SQLite's user_version. A catalog that only other engines have written has 0.
constexpr int kLayoutVersion = 1;

void CreateLayout(Sqlite& db) {
  db.Query(
      "CREATE TABLE IF NOT EXISTS iceberg_tables (catalog_name VARCHAR(255) NOT NULL, "
      "table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, "
      "metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), "
      "iceberg_type VARCHAR(5), PRIMARY KEY (catalog_name, table_namespace, table_name))");
  db.Query(
      "CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (catalog_name VARCHAR(255) NOT "
      "NULL, namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255), property_value "
      "VARCHAR(1000), PRIMARY KEY (catalog_name, namespace, property_key))");
  db.Query(
      "CREATE TABLE IF NOT EXISTS tarn_tables (catalog_name TEXT NOT NULL, table_namespace TEXT "
      "NOT NULL, "
      "table_name TEXT NOT NULL, format TEXT NOT NULL, location TEXT NOT NULL, "
      "PRIMARY KEY (catalog_name, table_namespace, table_name))");
}

// A folder name that is safe everywhere, and cannot lead outside the warehouse.
std::string FolderName(const std::string& name) {
  constexpr size_t kLength = 64;
  std::string folder = name.substr(0, kLength);
  std::ranges::replace_if(
      folder, [](unsigned char c) { return c > 'z' || (std::isalnum(c) == 0 && c != '-'); }, '_');
  // Other engines pass over folders that start with an underscore.
  if (folder.starts_with('_')) folder.insert(0, "t");
  return folder;
}

class SqliteCatalog final : public Catalog, public std::enable_shared_from_this<SqliteCatalog> {
 public:
  SqliteCatalog(std::string name, std::string warehouse, table::Io io)
      : name_(std::move(name)),
        warehouse_(std::move(warehouse)),
        path_(storage::JoinPath(warehouse_, "catalog.db")),
        io_(std::move(io)) {}

  const std::string& name() const override { return name_; }

  std::vector<std::string> ListNamespaces() override {
    std::set<std::string> spaces = {kDefaultNamespace};
    std::vector<std::string> named = Read(
        "SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = ?1 UNION "
        "SELECT table_namespace FROM iceberg_tables WHERE catalog_name = ?1",
        {name_});
    std::ranges::move(
        ReadOwn("SELECT DISTINCT table_namespace FROM tarn_tables WHERE catalog_name = ?", {name_}),
        std::back_inserter(named));
    for (std::string& space : named) {
      // A namespace exists if one inside it does.
      for (size_t end = space.size(); end != std::string::npos; end = space.rfind('.')) {
        space.resize(end);
        spaces.insert(space);
      }
    }
    spaces.erase("");
    return {spaces.begin(), spaces.end()};
  }

  bool CreateNamespace(const std::string& space, const table::Properties& properties) override {
    return Write([&] {
      if (FindNamespace(space)) return false;
      AddProperty(space, "exists", "true");
      for (const auto& [key, value] : properties) AddProperty(space, key, value);
      return true;
    });
  }

  void DropNamespace(const std::string& space) override {
    Write([&] {
      std::vector<std::string> inside = Read(
          "SELECT table_name FROM iceberg_tables WHERE catalog_name = ? AND "
          "table_namespace = ?",
          {name_, space});
      std::ranges::move(ListTables(space), std::back_inserter(inside));
      for (const std::string& other : ListNamespaces()) {
        if (other.starts_with(space + ".")) inside.push_back(other);
      }
      if (!inside.empty()) {
        Fail(sqlstate::kNamespaceNotEmpty,
             "Namespace {}.{} is not empty: it holds {}. CASCADE drops what it holds too.", name_,
             space, inside.front());
      }
      Read("DELETE FROM iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ?",
           {name_, space});
      if (const size_t dot = space.rfind('.'); dot != std::string::npos) {
        AddProperty(space.substr(0, dot), "exists", "true");
      }
      return true;
    });
  }

  std::vector<std::string> ListTables(const std::string& space) override {
    const std::scoped_lock lock(mutex_);
    Connect();
    std::vector<std::string> names =
        Read(has_kinds_ ? "SELECT table_name FROM iceberg_tables WHERE catalog_name = ? AND "
                          "table_namespace = ? AND iceberg_type IS NOT 'VIEW'"
                        : "SELECT table_name FROM iceberg_tables WHERE catalog_name = ? AND "
                          "table_namespace = ?",
             {name_, space});
    std::ranges::move(
        ReadOwn("SELECT table_name FROM tarn_tables WHERE catalog_name = ? AND table_namespace = ?",
                {name_, space}),
        std::back_inserter(names));
    std::ranges::sort(names);
    return names;
  }

  table::TablePtr LoadTable(const TableName& name) override {
    if (const auto location = DeltaLocation(name)) {
      if (table::TablePtr table = delta::Open({io_, FullName(name), *location})) return table;
      Fail(sqlstate::kNoFile, "Table {} should be in '{}', but there is no _delta_log",
           FullName(name), *location);
    }
    const std::optional<std::string> metadata_path = MetadataPath(name);
    return metadata_path ? iceberg::Load(Register(name), *metadata_path) : nullptr;
  }

  table::TablePtr StageTable(const TableName& name, const table::Definition& definition) override {
    CheckName("table", name.name);
    const std::string space_folder = FolderName(name.space);
    const std::string table_folder = FolderName(name.name);
    std::string location =
        "file://" + storage::JoinPath(warehouse_, space_folder + "/" + table_folder);
    // No two tables may share a folder, and a dropped table's files may still be in this one.
    if (space_folder != name.space || table_folder != name.name ||
        !io_.store->ListFiles(location).empty()) {
      location += "-" + RandomUuid().substr(0, 8);
    }
    if (definition.format != "delta") return iceberg::Stage(Register(name), location, definition);
    return delta::Stage({io_, FullName(name), location}, definition,
                        std::make_shared<Pointer>(shared_from_this(), name, true));
  }

  void DropTable(const TableName& name) override {
    Write([&] {
      const bool is_delta = DeltaLocation(name).has_value();
      Read(is_delta ? "DELETE FROM tarn_tables WHERE catalog_name = ? AND table_namespace = ? AND "
                      "table_name = ?"
                    : "DELETE FROM iceberg_tables WHERE catalog_name = ? AND table_namespace = ? "
                      "AND table_name = ?",
           {name_, name.space, name.name});
      AddProperty(name.space, "exists", "true");
      return true;
    });
  }

 private:
  // To an Iceberg table's metadata file, or to a Delta table's folder, which never changes.
  class Pointer final : public table::MetadataPointer {
   public:
    Pointer(std::shared_ptr<SqliteCatalog> catalog, TableName name, bool is_delta)
        : catalog_(std::move(catalog)), name_(std::move(name)), is_delta_(is_delta) {}

    std::optional<std::string> Current() override {
      return is_delta_ ? catalog_->DeltaLocation(name_) : catalog_->MetadataPath(name_);
    }

    table::CommitOutcome Swap(const std::optional<std::string>& expected,
                              const std::string& next) override {
      try {
        const bool done = catalog_->Write([&] {
          return expected ? catalog_->Update(name_, *expected, next)
                          : catalog_->Insert(name_, next, is_delta_);
        });
        return done ? table::CommitOutcome::kDone : table::CommitOutcome::kConflict;
      } catch (const Error& error) {
        if (error.sqlstate() != sqlstate::kCommitUnknown) throw;
        return table::CommitOutcome::kUnknown;
      }
    }

   private:
    std::shared_ptr<SqliteCatalog> catalog_;
    TableName name_;
    bool is_delta_;
  };

  iceberg::Registration Register(const TableName& name) {
    return {io_, std::make_shared<Pointer>(shared_from_this(), name, false), FullName(name)};
  }

  std::optional<std::string> DeltaLocation(const TableName& name) {
    const auto rows = ReadOwn(
        "SELECT location FROM tarn_tables WHERE catalog_name = ? AND table_namespace = ? AND "
        "table_name = ? AND format = 'delta'",
        {name_, name.space, name.name});
    return rows.empty() ? std::nullopt : std::optional(rows.front());
  }

  std::optional<std::string> MetadataPath(const TableName& name) {
    const auto rows = Read(
        "SELECT metadata_location FROM iceberg_tables WHERE catalog_name = ? AND "
        "table_namespace = ? AND table_name = ?",
        {name_, name.space, name.name});
    return rows.empty() ? std::nullopt : std::optional(rows.front());
  }

  bool Update(const TableName& name, const std::string& expected, const std::string& next) {
    return !Read(
                "UPDATE iceberg_tables SET metadata_location = ?5, previous_metadata_location = "
                "?4 WHERE catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3 AND "
                "metadata_location = ?4 RETURNING 1",
                {name_, name.space, name.name, expected, next})
                .empty();
  }

  bool Insert(const TableName& name, const std::string& path, bool is_delta) {
    if (FindNamespace(name.space) != name.space || FindTable(name)) return false;
    if (MetadataPath(name)) {
      Fail(sqlstate::kTableExists, "Another engine's view is called {}", FullName(name));
    }
    Read(is_delta ? "INSERT INTO tarn_tables VALUES (?, ?, ?, 'delta', ?)"
                  : "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, "
                    "metadata_location, iceberg_type) VALUES (?, ?, ?, ?, 'TABLE')",
         {name_, name.space, name.name, path});
    return true;
  }

  void AddProperty(const std::string& space, const std::string& key, const std::string& value) {
    Read(
        "INSERT OR IGNORE INTO iceberg_namespace_properties (catalog_name, namespace, "
        "property_key, property_value) VALUES (?, ?, ?, ?)",
        {name_, space, key, value});
  }

  // Opens the file if it exists, and learns its layout. False while it holds no catalog.
  bool Connect() {
    if (has_layout_ && has_kinds_ && has_own_tables_) return true;
    if (!db_ && ::access(path_.c_str(), F_OK) != 0 && errno == ENOENT) return false;
    if (!db_) db_.emplace(path_);
    const int version = std::stoi(db_->Query("PRAGMA user_version").at(0));
    if (version > kLayoutVersion) {
      Fail(sqlstate::kUnsupported, "The catalog '{}' has layout version {}. It needs a newer Tarn.",
           path_, version);
    }
    has_own_tables_ = version > 0;
    has_layout_ = db_->Query(
                         "SELECT name FROM sqlite_schema WHERE name IN ('iceberg_tables', "
                         "'iceberg_namespace_properties')")
                      .size() == 2;
    has_kinds_ =
        !db_->Query("SELECT 1 FROM pragma_table_info('iceberg_tables') WHERE name = 'iceberg_type'")
             .empty();
    return has_layout_;
  }

  // Runs one statement, inside the transaction if there is one.
  std::vector<std::string> Read(const char* sql, Sqlite::Parameters parameters) {
    const std::scoped_lock lock(mutex_);
    return Connect() ? db_->Query(sql, parameters) : std::vector<std::string>();
  }

  // The same for our own tables, which a catalog that only other engines have written lacks.
  std::vector<std::string> ReadOwn(const char* sql, Sqlite::Parameters parameters) {
    const std::scoped_lock lock(mutex_);
    return Connect() && has_own_tables_ ? db_->Query(sql, parameters) : std::vector<std::string>();
  }

  // Makes the file and brings its layout up to ours, in a transaction of its own.
  void Prepare() {
    if (!Connect() && !db_) {
      storage::MakeFolders(warehouse_);
      db_.emplace(path_);
    }
    if (db_->Query("PRAGMA user_version").at(0) != "0") return;
    Sqlite::Transaction transaction(*db_);
    CreateLayout(*db_);
    Connect();
    if (!has_kinds_) db_->Query("ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)");
    AddProperty(kDefaultNamespace, "exists", "true");
    db_->Query(Format("PRAGMA user_version = {}", kLayoutVersion).c_str());
    has_layout_ = false;  // until it is seen to have been committed
    transaction.Commit();
  }

  template <typename Change>
  bool Write(const Change& change) {
    const std::scoped_lock lock(mutex_);
    Prepare();
    Sqlite::Transaction transaction(*db_);
    const bool changed = change();
    transaction.Commit();
    return changed;
  }

  const std::string name_;
  const std::string warehouse_;
  const std::string path_;
  const table::Io io_;

  std::recursive_mutex mutex_;
  std::optional<Sqlite> db_;
  bool has_layout_ = false;
  bool has_own_tables_ = false;
  bool has_kinds_ = false;  // version 0 of the JDBC layout has no column that tells views apart
};

}  // namespace

std::shared_ptr<Catalog> OpenSqliteCatalog(std::string name, std::string warehouse, table::Io io) {
  return std::make_shared<SqliteCatalog>(std::move(name), std::move(warehouse), std::move(io));
}

}  // namespace tarn::catalog
