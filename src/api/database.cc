#include <filesystem>
#include <thread>

#include "api/sandbox/allowed_functions.h"
#include "api/sandbox/sandbox.h"
#include "api/spill.h"
#include "api/state.h"
#include "api/values/arrow.h"
#include "engine/changes/feed.h"
#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "engine/duck/io/file_system.h"
#include "engine/duck/query/plans.h"
#include "engine/duck/query/sink.h"
#include "engine/duck/types/transforms.h"
#include "engine/duck/workarounds/range_joins.h"
#include "engine/duck/workarounds/timestamp_casts.h"
#include "engine/duck/workarounds/whole_samples.h"
#include "engine/files/source.h"
#include "engine/functions/functions.h"
#include "engine/scan/scan.h"
#include "engine/session/catalog_adapter.h"
#include "engine/session/format_engine.h"
#include "engine/session/tables.h"
#include "io/storage/keyring.h"
#include "io/storage/routed_store.h"
#include "pipeline/status/run_log.h"
#include "pipeline/views/statements.h"
#include "sql/grammar.h"
#include "sql/postgres/session.h"
#include "sql/resolver/scope.h"

namespace tarn {
namespace {

dd::DuckDB StartDuckDb(const DatabaseOptions& options) {
  // A thread that sorts and writes needs about this much memory.
  constexpr uint64_t kBytesPerThread = uint64_t{128} << 20;
  dd::DBConfig config;
  config.SetOptionByName("autoinstall_known_extensions", false);
  config.SetOptionByName("autoload_known_extensions", false);
  config.SetOptionByName("enable_external_file_cache", false);
  // DuckDB stores no data that an internal error could corrupt, and other sessions must go on.
  config.SetOptionByName("disable_database_invalidation", true);
  // In DuckDB 2.0.0 these optimizers can give wrong rows; see tests/sql/rewrites.test.
  config.SetOptionByName("disabled_optimizers", "join_elimination,top_n_window_elimination");
  config.options.temporary_directory = api::NewSpillFolder();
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

Database::State::State(const DatabaseOptions& options)
    : is_read_only_(options.is_read_only),
      is_sandboxed_(options.allowed_folders),
      duckdb_(StartDuckDb(options)) {
  api::RegisterSpillFileSystem(*duckdb_.instance);
  if (is_sandboxed_) api::DisableUnlistedFunctions(*duckdb_.instance);
  std::vector<std::string> folders = options.allowed_folders.value_or(std::vector<std::string>());
  folders.push_back(options.warehouse);
  const auto allow_list =
      is_sandboxed_ ? std::make_shared<storage::PathAllowList>(folders) : nullptr;
  io_.keyring = std::make_shared<storage::Keyring>();
  io_.store = storage::Restrict(options.store ? options.store : storage::MakeStore(io_.keyring),
                                allow_list, is_read_only_);
  cache_ = std::make_shared<storage::LocalCache>(
      std::filesystem::absolute(options.warehouse) / storage::kCacheFolder,
      is_read_only_ ? 0 : options.cache_limit_bytes);
  io_.engine = engine::MakeEngine(*duckdb_.instance, io_.store);
  catalogs_ = std::make_shared<catalog::Catalogs>(
      options.warehouse, io_, duckdb_.instance->GetBufferManager().GetMaxMemory() / 8);
  duck::RegisterFileSystem(*duckdb_.instance, io_.store);
  dd::ExtensionLoader loader(*duckdb_.instance, "tarn");
  duck::RegisterRangeJoinRepair(*duckdb_.instance);
  duck::RegisterSink(loader);
  duck::RegisterPlannedQuery(loader);
  duck::RegisterTimestampCasts(loader);
  duck::RegisterWholeSamples(loader);
  duck::RegisterTransforms(loader);
  files::RegisterFiles(loader);
  engine::RegisterScan(loader);
  pipeline::RegisterFlowRuns(loader);
  engine::RegisterFeed(loader);
  // This follows RegisterFeed, so that VARIANT pushdown sees the scans of change feeds.
  functions::Register(loader);
  spark::Register(loader, spark::ParseDialect(options.dialect));
  sql::RegisterFunctions(loader);
  postgres::RegisterFunctions(loader);
  api::RegisterImportedRows(loader);
  engine::RegisterCatalogAdapter(*duckdb_.instance);
  if (!allow_list) return;
  // A raw pointer avoids a cycle: the catalogs own the store, and the store owns the allow list.
  allow_list->TrackCatalogs(
      [catalogs = catalogs_.get()] { return catalogs->ListReachablePaths(); });
  api::EnableSandbox(*duckdb_.instance, folders, allow_list);
}

dd::Connection Database::State::Connect(const SessionOptions& options) {
  dd::Connection connection(duckdb_);
  ClientContext& context = *connection.context;
  auto& environment = duck::Install<duck::Environment>(context, io_, cache_);
  environment.is_read_only = is_read_only_;
  environment.is_sandboxed = is_sandboxed_;
  context.config.enable_progress_bar = options.tracks_progress;
  context.config.print_progress_bar = !options.tracks_progress;
  duck::Install<engine::Tables>(context, catalogs_, context, environment);
  duck::Install<sql::Scope>(context);
  pipeline::InstallViewStatements(context);
  functions::ClaimTypeName(context);
  sql::UseGrammar(context);
  sql::Use(context, catalog::kDefaultCatalog, catalog::kDefaultNamespace);
  if (options.postgres) postgres::Begin(context, *options.postgres);
  return connection;
}

Database::Database(const DatabaseOptions& options) {
  try {
    state_ = std::make_shared<State>(options);
  } catch (const std::exception& exception) {
    throw duck::Translate(exception);
  }
}

Rows Database::Import(ArrowArrayStream& stream) const {
  // The import uses a new session, since the stream may be the result of an existing session.
  const Session::State session(state_);
  auto rows = std::make_shared<Rows::State>(state_);
  session.Guard([&] { rows->query = api::ImportRows(session.context(), stream); });
  return Rows(std::move(rows));
}

DatabaseActivity Database::activity() const {
  const dd::BufferManager& buffers = state_->duckdb().GetBufferManager();
  DatabaseActivity activity{.memory_bytes = buffers.GetUsedMemory(),
                            .memory_limit_bytes = buffers.GetMaxMemory()};
  for (const auto& [table, totals] : engine::CommitCounts::Of(state_->duckdb()).ByTable())
    activity.tables[table] = {
        .commits = totals.commits, .rows = totals.rows, .conflicts = totals.conflicts};
  return activity;
}

Session Database::Connect() const { return Connect({}); }

Session Database::Connect(const SessionOptions& options) const {
  try {
    return Session(std::make_shared<Session::State>(state_, options));
  } catch (const std::exception& exception) {
    throw duck::Translate(exception);
  }
}

}  // namespace tarn
