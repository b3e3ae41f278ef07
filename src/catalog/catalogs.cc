#include "catalog/catalogs.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/options.h"
#include "base/text.h"
#include "catalog/options.h"
#include "catalog/replica_record.h"
#include "catalog/rest/rest_catalog.h"
#include "catalog/sqlite/sqlite_catalog.h"
#include "io/storage/keyring.h"
#include "io/storage/local/cache.h"
#include "io/storage/path.h"

namespace tarn::catalog {
namespace {

constexpr const char* kFileName = "catalog.db";

// The path of a SQLite catalog's file, from Spark's JDBC URI, PyIceberg's URI or a plain path.
std::string FileOf(std::string uri) {
  for (const std::string_view prefix : {"jdbc:sqlite:", "sqlite:///"}) {
    if (uri.starts_with(prefix)) uri.erase(0, prefix.size());
  }
  return LocalPath("catalog", uri);
}

// Chooses the catalog_name of the catalog's rows, since one file may hold several catalogs. An
// empty file gets the name `otherwise`.
std::string StoredName(CatalogFile& file, const std::string& name, const std::string& otherwise) {
  const std::vector<std::string> held = file.Column(
      R"(SELECT catalog_name FROM iceberg_tables
         UNION SELECT catalog_name FROM iceberg_namespace_properties)",
      {});
  if (held.empty()) return otherwise;
  if (const auto position = FindName(held, name)) return held[*position];
  if (held.size() == 1) return held.front();
  Fail(sqlstate::kBadParameter, "'{}' holds the catalogs {}. The option 'name' picks one.",
       file.path(), Join(held, ", "));
}

void NormalizeSqliteOptions(const std::string& name, table::Properties& options) {
  const bool has_uri = options.contains("uri");
  if (!has_uri && !options.contains("warehouse")) {
    Fail(sqlstate::kBadParameter, "A catalog needs a 'warehouse', a 'uri' or both");
  }
  const auto to_path = has_uri ? AbsolutePath : LocalPath;
  const std::string warehouse = options.contains("warehouse")
                                    ? to_path("warehouse", options["warehouse"])
                                    : std::string(storage::Parent(FileOf(options["uri"])));
  CatalogFile file(has_uri ? FileOf(options["uri"]) : storage::JoinPath(warehouse, kFileName));
  file.layout();  // Refuses a file that is not a usable SQLite database.
  if (!options.contains("name"))
    options["name"] = StoredName(file, name, has_uri ? name : kDefaultCatalog);
  CheckName("catalog", options["name"]);
  options["uri"] = file.path();
  options["warehouse"] = warehouse;
  // Refuses a missing secret, or a bad value.
  storage::ToS3Access(StorageSettings(options));
}

// Validates the options and fills in their defaults, so that the stored catalog means the same from
// any working directory and at any later time.
table::Properties NormalizeOptions(const std::string& name, table::Properties options) {
  const std::string type = options["type"] = Lower(options["type"]);
  if (type != "sqlite" && type != "rest")
    Fail(sqlstate::kBadParameter, "A catalog needs the option 'type' = 'sqlite' or 'rest'");
  const std::vector<std::string> others =
      type == "rest"
          ? std::vector<std::string>{"name"}
          : std::vector<std::string>{"prefix", "token", "credential", "oauth2-server-uri", "scope"};
  for (const std::string& key : others) {
    if (options.contains(key))
      Fail(sqlstate::kBadParameter, "A {} catalog does not take the option '{}'", type, key);
  }
  NormalizeSecrets(options);
  for (const char* key : {"s3.endpoint", "oauth2-server-uri"}) {
    if (options.contains(key)) CheckUrl(key, options[key]);
  }
  if (type == "sqlite") {
    NormalizeSqliteOptions(name, options);
  } else {
    std::string& uri = options["uri"];
    CheckUrl("uri", uri);
    uri.erase(uri.find_last_not_of('/') + 1);
  }
  return options;
}

std::shared_ptr<Catalog> Open(const std::string& name, const Json& stored, const table::Io& io) {
  const table::Properties options = StringMap({{"options", stored}}, "options");
  const auto uri = Get<std::string>(stored, "uri");
  if (Get<std::string>(stored, "type") == "rest") return OpenRestCatalog(name, options, io);
  const auto warehouse = Get<std::string>(stored, "warehouse");
  // Secrets are read at first use, so that a missing secret does not stop statements about other
  // catalogs.
  const auto read_secrets = [&keyring = *io.keyring, name, warehouse, options] {
    keyring.Add(warehouse, {name, StorageSettings(options)});
  };
  const std::string endpoint = FindText(options, "s3.endpoint").value_or("");
  io.keyring->AddDeferred(warehouse, {name, {{"s3.endpoint", endpoint}}, read_secrets});
  return OpenSqliteCatalog(
      std::make_shared<CatalogFile>(uri),
      {.name = name, .stored_name = Get<std::string>(stored, "name"), .warehouse = warehouse}, io);
}

// An S3 path does not name its endpoint, so overlapping warehouses must have the same endpoint.
void CheckOneEndpoint(const table::Properties& options, const std::string& other_name,
                      const Json& other) {
  const std::string ours = FindText(options, "warehouse").value_or("");
  const std::string theirs = GetOptional<std::string>(other, "warehouse").value_or("");
  if (!storage::IsS3(ours) || !(storage::Beneath(ours, theirs) || storage::Beneath(theirs, ours)) ||
      FindText(options, "s3.endpoint") == GetOptional<std::string>(other, "s3.endpoint")) {
    return;
  }
  Fail(sqlstate::kBadParameter,
       "The catalog {} has '{}' at another 's3.endpoint', and their files could not be told apart. "
       "Keep them in different warehouses.",
       other_name, theirs);
}

bool IsEmpty(Catalog& catalog) {
  return catalog.ListNamespaces().size() == 1 && catalog.List(kDefaultNamespace).empty();
}

}  // namespace

Catalogs::Catalogs(const std::string& warehouse, table::Io io, size_t cache_bytes)
    : io_(std::move(io)),
      warehouse_(LocalPath("warehouse", warehouse)),
      file_(std::make_shared<CatalogFile>(storage::JoinPath(warehouse_, kFileName))),
      built_in_(OpenSqliteCatalog(
          file_, {.name = kDefaultCatalog, .stored_name = kDefaultCatalog, .warehouse = warehouse_},
          io_)),
      loaded_tables_(cache_bytes) {}

std::vector<std::shared_ptr<Catalog>> Catalogs::List() {
  const std::vector<Sqlite::Row> rows = file_->Query(
      "SELECT name, options FROM tarn_catalogs ORDER BY name", {}, CatalogFile::kWithTarnTables);
  const std::optional<CatalogMove> move = file_->move();
  std::vector<std::shared_ptr<Catalog>> catalogs = {built_in_};
  const std::scoped_lock lock(mutex_);
  std::erase_if(opened_, [&](const auto& old) {
    const bool is_gone = std::ranges::count(rows, old.first) == 0;
    if (is_gone) io_.keyring->Forget(old.first[0]);
    return is_gone;
  });
  for (const Sqlite::Row& row : rows) {
    std::shared_ptr<Catalog>& catalog = opened_[row];
    if (!catalog) {
      catalog = InFile(file_->path(), [&] {
        return Open(row[0], move ? OptionsAfterMove(*move, ParseJson(row[1])) : ParseJson(row[1]),
                    io_);
      });
    }
    (row[0] == kDefaultCatalog ? catalogs.front() : catalogs.emplace_back()) = catalog;
  }
  return catalogs;
}

size_t Catalogs::Relocate(Relocation kind, std::vector<std::string>& warnings) {
  size_t count = catalog::Relocate(*file_, io_, kind, warnings) ? 1 : 0;
  for (const std::string& path : file_->Column(
           "SELECT options ->> 'uri' FROM tarn_catalogs WHERE options ->> 'type' = 'sqlite'", {},
           CatalogFile::kWithTarnTables)) {
    CatalogFile other(path);
    if (catalog::Relocate(other, io_, kind, warnings)) ++count;
  }
  return count;
}

storage::PathAllowList::Catalogs Catalogs::ListReachablePaths() {
  // The built-in catalog's file holds the other catalogs' options, so it is listed even if another
  // catalog has replaced the built-in one.
  storage::PathAllowList::Catalogs places{
      .files = {file_->path(), kReplicaFolder, storage::kCacheFolder}};
  for (const auto& catalog : List()) {
    try {
      catalog->ListReachablePaths(places);
    } catch (const Error&) {
      continue;  // A statement that needs this catalog will report the error.
    }
  }
  return places;
}

bool Catalogs::Create(const std::string& name, const table::Properties& options, bool replace) {
  CheckName("catalog", name);
  const bool is_default = name == kDefaultCatalog;
  if (!is_default && EqualsFolded(name, kDefaultCatalog))
    return Create(kDefaultCatalog, options, replace);
  const table::Properties normalized = NormalizeOptions(name, options);
  const auto is_taken = [&] {
    return is_default || FindName(file_->Column("SELECT name FROM tarn_catalogs", {},
                                                CatalogFile::kWithTarnTables),
                                  name);
  };
  if (!replace && is_taken()) return false;
  // Contact the server, so that a wrong address or secret fails this statement.
  if (normalized.at("type") == "rest")
    OpenRestCatalog(name, normalized, io_)->NamespaceLocation("");
  bool is_free = false;
  file_->Write([&] {
    is_free = replace || !is_taken();
    if (!is_free) return;
    if (is_default && !IsEmpty(*built_in_)) {
      Fail(sqlstate::kBadState,
           "The warehouse's own catalog {} is not empty, so no other can take its place", name);
    }
    file_->Query("DELETE FROM tarn_catalogs WHERE name = ? COLLATE NOCASE", {name});
    for (const Sqlite::Row& row : file_->Query("SELECT name, options FROM tarn_catalogs", {}))
      CheckOneEndpoint(normalized, row[0], ParseJson(row[1]));
    file_->Query("INSERT INTO tarn_catalogs VALUES (?, ?)", {name, Json(normalized).dump()});
  });
  return is_free;
}

void Catalogs::Drop(const std::string& name) {
  if (name == kDefaultCatalog && List().front() == built_in_) {
    Fail(sqlstate::kUnsupported, "{} is the warehouse's own catalog, and cannot be dropped", name);
  }
  file_->Write([&] { file_->Query("DELETE FROM tarn_catalogs WHERE name = ?", {name}); });
}

}  // namespace tarn::catalog
