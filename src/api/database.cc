#include <filesystem>
#include <thread>

#include "api/state.h"
#include "base/ids.h"
#include "bridge/environment.h"
#include "bridge/errors.h"
#include "bridge/file_system.h"
#include "bridge/sink.h"
#include "bridge/transforms.h"
#include "catalog/sqlite_catalog.h"
#include "files/source.h"
#include "lake/catalog_adapter.h"
#include "lake/engine.h"
#include "lake/feed.h"
#include "lake/scan.h"
#include "lake/tables.h"
#include "sql/grammar.h"
#include "sql/names.h"
#include "storage/local_store.h"
#include "storage/path.h"

namespace tarn {
namespace {

constexpr const char* kDefaultCatalog = "lake";

std::string WarehousePath(const std::string& path) {
  if (const std::string_view scheme = storage::RemoteScheme(path); !scheme.empty()) {
    Fail(sqlstate::kUnsupported, "A warehouse on '{}' storage is not supported", scheme);
  }
  if (path.empty()) Fail(sqlstate::kBadParameter, "The warehouse's path is empty");
  // Tables record it in JSON, which holds only text.
  if (!Value::StringIsValid(path)) Fail(sqlstate::kBadName, "The warehouse's path is not UTF-8");
  return std::filesystem::weakly_canonical(
      std::filesystem::absolute(storage::WithoutFileScheme(path)));
}

dd::DuckDB StartDuckDb(const DatabaseOptions& options) {
  // A thread that sorts and writes needs about this much.
  constexpr uint64_t kBytesPerThread = uint64_t{128} << 20;
  dd::DBConfig config;
  config.SetOptionByName("autoinstall_known_extensions", false);
  config.SetOptionByName("autoload_known_extensions", false);
  config.SetOptionByName("enable_external_file_cache", false);
  const char* temporary = std::getenv("TMPDIR");
  config.options.temporary_directory =
      storage::JoinPath(temporary != nullptr ? temporary : "/tmp", "tarn-" + RandomUuid());
  if (options.memory_limit_bytes > 0) config.options.maximum_memory = options.memory_limit_bytes;
  if (options.threads > 0) {
    config.options.maximum_threads = options.threads;
  } else if (options.memory_limit_bytes > 0) {
    config.options.maximum_threads =
        std::clamp<uint64_t>(options.memory_limit_bytes / kBytesPerThread, 1,
                             std::max(std::thread::hardware_concurrency(), 1U));
  }
  return dd::DuckDB(nullptr, &config);
}

}  // namespace

Database::State::State(const DatabaseOptions& options) : duckdb_(StartDuckDb(options)) {
  io_.store = options.store ? options.store : storage::MakeLocalStore();
  io_.engine = lake::MakeEngine(*duckdb_.instance, io_.store);
  catalog_ = catalog::OpenSqliteCatalog(kDefaultCatalog, WarehousePath(options.warehouse), io_);
  bridge::RegisterFileSystem(*duckdb_.instance, io_.store);
  dd::ExtensionLoader loader(*duckdb_.instance, "tarn");
  bridge::RegisterSink(loader);
  bridge::RegisterTransforms(loader);
  files::RegisterFiles(loader);
  lake::RegisterScan(loader);
  lake::RegisterFeed(loader);
  sql::RegisterFunctions(loader);
  lake::AttachCatalog(*dd::Connection(duckdb_).context, *catalog_);
}

dd::Connection Database::State::Connect() {
  dd::Connection connection(duckdb_);
  ClientContext& context = *connection.context;
  bridge::Install<bridge::Environment>(context, io_);
  bridge::Install<lake::Tables>(context, catalog_);
  sql::UseGrammar(context);
  sql::SetCurrentNamespace(context, catalog::kDefaultNamespace);

  return connection;
}

Database::Database(const DatabaseOptions& options) {
  try {
    state_ = std::make_shared<State>(options);
  } catch (const std::exception& exception) {
    throw bridge::Translate(exception);
  }
}

Session Database::Connect() const { return Session(std::make_shared<Session::State>(state_)); }

}  // namespace tarn
