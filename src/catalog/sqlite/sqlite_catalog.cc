#include "catalog/sqlite/sqlite_catalog.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "catalog/path_tables.h"
#include "catalog/sqlite/relocation.h"
#include "format/delta/delta.h"
#include "format/iceberg/iceberg.h"
#include "io/storage/path.h"

namespace tarn::catalog {
namespace {

// The property whose row makes an empty namespace exist. Other engines use the same key.
constexpr const char* kExistsKey = "exists";

// The Target::type of a table of plain files, whose Target::path holds the table's definition.
constexpr const char* kFiles = "files";

// What a name refers to: a row of iceberg_tables or of tarn_tables.
struct Target {
  // In iceberg_tables, `type` is TABLE or VIEW, and `path` is a metadata file. In tarn_tables,
  // `type` is a format, and `path` is where the table's current version is looked up at each load.
  std::string type;
  std::string path;

  bool is_in_tarn_tables() const { return type != "TABLE" && type != "VIEW"; }
};

// Conditions on a row's name, for SqliteCatalog::Targets.
constexpr const char* kAllNames = "?3 = ''";
constexpr const char* kExactName = "table_name = ?3";
constexpr const char* kNameInAnyCase = "table_name = ?3 COLLATE NOCASE";

Entry EntryOf(TableName name, const Target& target) {
  return {.name = std::move(name),
          .kind = target.type == "VIEW" ? EntryKind::kView : EntryKind::kTable,
          .is_followed = target.type == "iceberg" || target.type == kFollowedDelta,
          .is_files = target.type == kFiles};
}

// The paths that a sandboxed session needs in order to use the target.
storage::PathGrant GrantOf(const Target& target) {
  if (target.type == kFiles) {
    const std::string path = table::FileTable::Parse(target.path).location;
    const std::string fixed = FixedPart(path);
    return {path,
            {fixed, storage::JoinPath(storage::Parent(fixed), table::ProvidedSchema::kFileName)}};
  }
  std::string_view folder = target.path;
  if (folder.ends_with(".json") || !target.is_in_tarn_tables()) {
    folder = storage::Parent(folder);
    if (storage::FileName(folder) == "metadata") folder = storage::Parent(folder);
  }
  return {target.path, {std::string(folder)}};
}

class SqliteCatalog final : public Catalog, public std::enable_shared_from_this<SqliteCatalog> {
 public:
  SqliteCatalog(std::shared_ptr<CatalogFile> file, SqliteOptions options, table::Io io)
      : file_(std::move(file)),
        name_(std::move(options.name)),
        stored_name_(std::move(options.stored_name)),
        warehouse_((storage::IsS3(options.warehouse) ? "" : "file://") + options.warehouse),
        io_(std::move(io)) {}

  const std::string& name() const override { return name_; }

  std::vector<std::string> ListNamespaces() override {
    std::vector<std::string> named = file_->Column(
        R"(SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = ?1
           UNION SELECT table_namespace FROM iceberg_tables WHERE catalog_name = ?1)",
        {stored_name_});
    std::ranges::move(
        file_->Column("SELECT DISTINCT table_namespace FROM tarn_tables WHERE catalog_name = ?",
                      {stored_name_}, CatalogFile::kWithTarnTables),
        std::back_inserter(named));
    std::set<std::string> namespaces = {kDefaultNamespace};
    for (std::string& ns : named) {
      // A namespace exists if any namespace inside it does.
      for (size_t end = ns.size(); end != std::string::npos; end = ns.rfind('.')) {
        ns.resize(end);
        namespaces.insert(ns);
      }
    }
    namespaces.erase("");
    return {namespaces.begin(), namespaces.end()};
  }

  table::Properties NamespaceProperties(const std::string& ns) override {
    table::Properties properties;
    constexpr const char* kSelect = R"(SELECT property_key, property_value
        FROM iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ?)";
    for (const Sqlite::Row& row : file_->Query(kSelect, {stored_name_, ns})) {
      if (row[0] != kExistsKey) properties[row[0]] = row[1];
    }
    if (const auto move = file_->move(); move && properties.contains(kLocationKey))
      properties[kLocationKey] = move->NewPathOf(properties[kLocationKey]);
    return properties;
  }

  std::string NamespaceLocation(const std::string& ns) override {
    if (ns.empty()) return warehouse_;
    return NamespaceProperties(ns)
        .emplace(kLocationKey, storage::JoinPath(warehouse_, FolderName(ns)))
        .first->second;
  }

  bool CreateNamespace(const std::string& ns, const table::Properties& properties) override {
    bool is_free = false;
    Write([&] {
      is_free = !FindNamespace(ns);
      if (is_free) SetProperties(ns, {properties.begin(), properties.end()});
    });
    return is_free;
  }

  void AlterNamespace(const std::string& ns, const table::PropertyChanges& changes) override {
    Write([&] {
      if (FindNamespace(ns) != ns) FailChanged(name_ + "." + ns);
      SetProperties(ns, changes);
    });
  }

  void DropNamespace(const std::string& ns, bool cascade) override {
    Write([&] {
      for (const std::string& inner : ListNamespaces()) {
        if (inner != ns && !inner.starts_with(ns + ".")) continue;
        const std::vector<Entry> entries = List(inner);
        if (!cascade && (inner != ns || !entries.empty())) {
          FailNotEmpty(name_ + "." + ns, inner != ns ? inner : entries.front().name.name);
        }
        for (const Entry& entry : entries) Remove(entry.name);
        file_->Query(
            "DELETE FROM iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ?",
            {stored_name_, inner});
      }
      if (const size_t dot = ns.rfind('.'); dot != std::string::npos)
        SetProperties(ns.substr(0, dot), {});
    });
  }

  void ListReachablePaths(storage::PathAllowList::Catalogs& places) override {
    places.files.push_back(file_->path());
    for (const std::string& ns : ListNamespaces()) {
      const std::string location = NamespaceLocation(ns);
      places.grants.push_back({location, {location}});
      for (const auto& [name, target] : Targets(ns, kAllNames, ""))
        places.grants.push_back(GrantOf(target));
    }
    places.grants.push_back({warehouse_, {warehouse_}});
  }

  std::vector<Entry> List(const std::string& ns) override {
    std::vector<Entry> entries;
    for (const auto& [name, target] : Targets(ns, kAllNames, ""))
      entries.push_back(EntryOf({ns, name}, target));
    return entries;
  }

  std::optional<std::string> FindNamespace(const std::string& ns) override {
    constexpr const char* kHasRow = R"(SELECT 1 FROM iceberg_namespace_properties
        WHERE catalog_name = ? AND namespace = ? LIMIT 1)";
    if (ns == kDefaultNamespace ||
        (!ns.empty() && !file_->Query(kHasRow, {stored_name_, ns}).empty()))
      return ns;
    return Catalog::FindNamespace(ns);
  }

  std::optional<Entry> Find(const TableName& name) override {
    if (name.ns.empty()) return std::nullopt;
    if (const std::optional<Target> target = TargetOf(name)) return EntryOf(name, *target);
    const std::optional<std::string> ns = FindNamespace(name.ns);
    if (!ns) return std::nullopt;
    std::vector<Entry> entries;
    for (const auto& [found, target] : Targets(*ns, kNameInAnyCase, name.name))
      entries.push_back(EntryOf({*ns, found}, target));
    const std::optional<size_t> position = FindName(NamesOf(entries), name.name);
    return position ? std::optional(entries[*position]) : std::nullopt;
  }

  void Rename(const Entry& entry, const TableName& name) override {
    CheckName("table", name.name);
    Write([&] {
      const Target target = Expect(entry);
      Remove(entry.name);
      if (!Insert(name, target)) FailChanged(FullName(name));
    });
  }

  void Drop(const Entry& entry) override {
    Write([&] {
      Expect(entry);
      Remove(entry.name);
    });
  }

  table::TablePtr LoadTable(const TableName& name, const LoadContext& context) override {
    const std::optional<Target> target = TargetOf(name);
    if (!target || target->type == "VIEW") return nullptr;
    if (target->type == kFiles) {
      Fail(sqlstate::kWrongKind,
           "{} is a table of plain files. It has no versions, and cannot be written or altered; "
           "ALTER SCHEMA FOR TABLE changes its columns.",
           FullName(name));
    }
    const std::optional<CatalogMove> move = file_->move();
    if (!target->is_in_tarn_tables())
      return LoadIceberg(name, target->path, move, context.previous);
    const bool is_followed = target->type == kFollowedDelta;
    table::TablePtr table = OpenPathTable(
        io_, {is_followed ? "delta" : target->type, target->path}, FullName(name), context,
        move          ? move->ReadOnlyReason()
        : is_followed ? Format("{} belongs to the warehouse that this one was copied from, and is "
                               "read-only here",
                               FullName(name))
                      : "");
    if (table) return table;
    Fail(sqlstate::kNoFile, "Table {} should be in '{}', but there is no {} table", FullName(name),
         target->path, target->type);
  }

  table::TablePtr StageTable(const TableName& name, const table::NewTable& definition) override {
    CheckName("table", name.name);
    file_->CheckUnmoved();
    if (definition.location) CheckEmpty(*io_.store, *definition.location);
    const std::string location = definition.location
                                     ? *definition.location
                                     : FreshFolder(*io_.store, NamespaceLocation(name.ns), name);
    if (definition.format != "delta") return iceberg::Stage(Register(name), location, definition);
    return delta::Stage({.io = io_, .name = FullName(name), .location = location}, definition,
                        std::make_shared<Pointer>(shared_from_this(), name, "delta"));
  }

  void RegisterTable(const TableName& name, const table::Table& table, const std::string& location,
                     bool adopt) override {
    CheckName("table", name.name);
    Target target{table.description().format, location};
    if (adopt && target.type == "iceberg")
      target = {"TABLE", iceberg::MetadataPathToRegister(table)};
    Write([&] {
      if (!target.is_in_tarn_tables()) CheckUnowned(table, target.path);
      if (!Insert(name, target)) FailChanged(FullName(name));
    });
  }

  std::optional<table::FileTable> LoadFileTable(const TableName& name) override {
    const std::optional<Target> target = TargetOf(name);
    if (!target || target->type != kFiles) return std::nullopt;
    return InFile(FullName(name), [&] { return table::FileTable::Parse(target->path); });
  }

  void SaveFileTable(const TableName& name, const table::FileTable& table) override {
    CheckName("table", name.name);
    Write([&] {
      const std::optional<Target> old = TargetOf(name);
      if ((old ? old->path : "") != table.revision) FailChanged(FullName(name));
      if (old) Remove(name);
      if (!Insert(name, {kFiles, table.ToText()})) FailChanged(FullName(name));
    });
  }

  std::optional<table::View> LoadView(const TableName& name) override {
    const std::optional<Target> target = TargetOf(name);
    if (!target || target->type != "VIEW") return std::nullopt;
    return iceberg::LoadView(iceberg::ReadMetadataFile(*io_.store, target->path), stored_name_);
  }

  void SaveView(const TableName& name, const table::View& view) override {
    CheckName("view", name.name);
    file_->CheckUnmoved();
    const bool is_new = view.revision.empty();
    table::PendingFiles files(*io_.store);
    const std::string path = iceberg::WriteView(
        *io_.store, view, is_new ? FreshFolder(*io_.store, NamespaceLocation(name.ns), name) : "",
        files);
    const table::CommitOutcome outcome =
        Pointer(shared_from_this(), name, "VIEW")
            .Swap(is_new ? std::nullopt : std::optional(view.revision), path);
    if (outcome == table::CommitOutcome::kConflict) FailChanged(FullName(name));
    files.Keep();
    if (outcome == table::CommitOutcome::kDone) return;
    Fail(sqlstate::kCommitUnknown, "It is not known whether view {} was saved", FullName(name));
  }

 private:
  // An entry's pointer to its current metadata file, or to a Delta table's folder, which never
  // changes.
  class Pointer final : public table::MetadataPointer {
   public:
    Pointer(std::shared_ptr<SqliteCatalog> catalog, TableName name, std::string type)
        : catalog_(std::move(catalog)), name_(std::move(name)), type_(std::move(type)) {}

    std::optional<std::string> Current() override {
      const std::optional<Target> target = catalog_->TargetOf(name_);
      return target && target->type == type_ ? std::optional(target->path) : std::nullopt;
    }

    table::CommitOutcome Swap(const std::optional<std::string>& expected,
                              const std::string& next) override {
      try {
        bool done = false;
        catalog_->Write([&] {
          done = expected ? catalog_->Update(name_, *expected, next)
                          : catalog_->Insert(name_, {type_, next});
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
    std::string type_;
  };

  iceberg::IcebergRegistration Register(const TableName& name) {
    auto pointer = std::make_shared<Pointer>(shared_from_this(), name, "TABLE");
    return {io_, iceberg::MakePointerPublisher(io_.store, std::move(pointer)), FullName(name)};
  }

  table::TablePtr LoadIceberg(const TableName& name, const std::string& path,
                              const std::optional<CatalogMove>& move,
                              const table::TablePtr& previous) {
    iceberg::IcebergRegistration registration = Register(name);
    if (move) {
      registration.read_only_reason = move->ReadOnlyReason();
      const bool stayed_behind =
          move->IsInOldFolder(path) && !storage::Beneath(path, move->new_folder());
      if (!stayed_behind) registration.relocations = move->Relocations();
    }
    return iceberg::Load(registration, path, previous);
  }

  // Refuses to take over a table that this file already lists. Two entries that commit to one
  // folder would each treat the other's files as orphan files.
  void CheckUnowned(const table::Table& table, const std::string& metadata_path) {
    const std::string& location = table.location();
    // The folder of a 'write.metadata.path' may hold the files of several tables.
    const auto is_same_table = [&](const std::string& path) {
      return storage::Beneath(storage::Parent(path), storage::Parent(metadata_path)) == "" &&
             GetOptional<std::string>(iceberg::ReadMetadataFile(*io_.store, path).document,
                                      "table-uuid") == table.uuid();
    };
    for (const Sqlite::Row& row : file_->Query(
             "SELECT metadata_location, table_namespace, table_name FROM iceberg_tables", {})) {
      if (!storage::Beneath(row[0], storage::JoinPath(location, "metadata")) &&
          !is_same_table(row[0]))
        continue;
      Fail(sqlstate::kTableExists, "The table in '{}' cannot be adopted: it is already {}",
           location, FullName({row[1], row[2]}));
    }
  }

  // The targets in a namespace that meet `condition` for `name`, by their names.
  std::map<std::string, Target> Targets(const std::string& ns, const char* condition,
                                        const std::string& name) {
    std::map<std::string, Target> targets;
    const auto add = [&](const char* columns, CatalogFile::Layout needs) {
      const std::string sql =
          Format("SELECT table_name, {} WHERE catalog_name = ?1 AND table_namespace = ?2 AND {}",
                 columns, condition);
      for (const Sqlite::Row& row : file_->Query(sql.c_str(), {stored_name_, ns, name}, needs)) {
        targets[row[0]] = {row[1], row[2]};
      }
    };
    add(file_->layout() >= CatalogFile::kJdbc1
            ? "coalesce(iceberg_type, 'TABLE'), metadata_location FROM iceberg_tables"
            : "'TABLE', metadata_location FROM iceberg_tables",
        CatalogFile::kJdbc0);
    add("format, location FROM tarn_tables", CatalogFile::kWithTarnTables);
    if (const std::optional<CatalogMove> move = file_->move()) {
      for (auto& [table, target] : targets) {
        target.path = target.type == kFiles ? FileTableAfterMove(*move, target.path)
                                            : move->NewPathOf(target.path);
      }
    }
    return targets;
  }

  std::optional<Target> TargetOf(const TableName& name) {
    const auto targets = Targets(name.ns, kExactName, name.name);
    return targets.empty() ? std::nullopt : std::optional(targets.begin()->second);
  }

  // The entry's target. Fails with a conflict if the entry is gone, or is of another kind.
  Target Expect(const Entry& entry) {
    const std::optional<Target> target = TargetOf(entry.name);
    if (!target || (target->type == "VIEW") != (entry.kind == EntryKind::kView))
      FailChanged(FullName(entry.name));
    return *target;
  }

  // Update, Insert, Remove and SetProperties must be called within Write.

  bool Update(const TableName& name, const std::string& expected, const std::string& next) {
    constexpr const char* kUpdate = R"(UPDATE iceberg_tables
        SET metadata_location = ?5, previous_metadata_location = ?4
        WHERE catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3
          AND metadata_location = ?4
        RETURNING 1)";
    const auto updated = file_->Query(kUpdate, {stored_name_, name.ns, name.name, expected, next});
    return !updated.empty();
  }

  bool Insert(const TableName& name, const Target& target) {
    if (FindNamespace(name.ns) != name.ns || Find(name)) return false;
    constexpr const char* kInsertTarn = "INSERT INTO tarn_tables VALUES (?, ?, ?, ?, ?)";
    constexpr const char* kInsertIceberg = R"(INSERT INTO iceberg_tables
        (catalog_name, table_namespace, table_name, iceberg_type, metadata_location)
        VALUES (?, ?, ?, ?, ?))";
    file_->Query(target.is_in_tarn_tables() ? kInsertTarn : kInsertIceberg,
                 {stored_name_, name.ns, name.name, target.type, target.path});
    return true;
  }

  void Remove(const TableName& name) {
    const std::string sql =
        Format("DELETE FROM {} WHERE catalog_name = ? AND table_namespace = ? AND table_name = ?",
               TargetOf(name).value().is_in_tarn_tables() ? "tarn_tables" : "iceberg_tables");
    file_->Query(sql.c_str(), {stored_name_, name.ns, name.name});
    SetProperties(name.ns, {});
  }

  // Also writes the row that keeps the namespace in existence when it is empty.
  void SetProperties(const std::string& ns, table::PropertyChanges changes) {
    constexpr const char* kSet = R"(INSERT OR REPLACE INTO iceberg_namespace_properties
        (catalog_name, namespace, property_key, property_value) VALUES (?, ?, ?, ?))";
    constexpr const char* kUnset = R"(DELETE FROM iceberg_namespace_properties
        WHERE catalog_name = ? AND namespace = ? AND property_key = ? AND ? IS NULL)";
    changes[kExistsKey] = "true";
    for (const auto& [key, value] : changes) {
      file_->Query(value ? kSet : kUnset, {stored_name_, ns, key, value});
    }
  }

  void Write(const std::function<void()>& change) {
    file_->Write([&] {
      // Other engines see only the namespaces that have a row.
      constexpr const char* kInsert = R"(INSERT OR IGNORE INTO iceberg_namespace_properties
          (catalog_name, namespace, property_key, property_value) VALUES (?, ?, ?, 'true'))";
      file_->Query(kInsert, {stored_name_, kDefaultNamespace, kExistsKey});
      change();
    });
  }

  const std::shared_ptr<CatalogFile> file_;
  const std::string name_;
  const std::string stored_name_;
  const std::string warehouse_;
  const table::Io io_;
};

}  // namespace

std::shared_ptr<Catalog> OpenSqliteCatalog(std::shared_ptr<CatalogFile> file, SqliteOptions options,
                                           table::Io io) {
  return std::make_shared<SqliteCatalog>(std::move(file), std::move(options), std::move(io));
}

}  // namespace tarn::catalog
