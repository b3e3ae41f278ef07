#include "replica/commands/stored_replica.h"

#include "base/time.h"
#include "engine/session/tables.h"
#include "replica/definition.h"
#include "replica/local_files.h"
#include "replica/log/progress.h"

namespace tarn::replica {

StoredReplica StoredReplica::Load(catalog::Catalog& catalog, const std::string& ns) {
  std::optional<catalog::ReplicaRecord> record = catalog::ReplicaRecord::Load(catalog, ns);
  if (!record) Fail(sqlstate::kNoObject, "There is no replica {}.{}", catalog.name(), ns);
  return {.catalog = catalog,
          .ns = catalog.FindNamespace(ns).value_or(ns),
          .record = std::move(*record)};
}

std::unique_ptr<connector::Database> StoredReplica::Connect(ClientContext& context) const {
  const auto file = SourceFile::Load(engine::TablesOf(context).registry().warehouse(), record.id);
  if (!file || file->original) {
    Fail(sqlstate::kBadState, "The replica {} has not been run from this warehouse{}", FullName(),
         file ? Format(", which is a copy of '{}'", file->original.value_or("")) : "");
  }
  return replica::Connect(
      connector::Address::Parse(file->uri), file->options, record.id,
      [&environment = duck::EnvironmentOf(context)] { return environment.is_cancelled.load(); });
}

Lag Lag::Measure(connector::Database& database, const catalog::ReplicaRecord& record) {
  Lag lag{.retention =
              database.MeasureLog(record.position ? ProgressOf(record) : connector::Progress())};
  if (record.position.value_or(UINT64_MAX) >= lag.retention.end) return lag;
  lag.bytes = lag.retention.unread_bytes;
  lag.millis = std::max<int64_t>(NowMillis() - record.as_of_ms, 0);
  return lag;
}

void Drop(ClientContext& context, const StoredReplica& replica, bool force) {
  const std::string& warehouse = engine::TablesOf(context).registry().warehouse();
  const ReplicaLock lock(warehouse, replica.FullName());
  try {
    replica.Connect(context)->DropLog();
  } catch (const Error& error) {
    if (error.sqlstate() == sqlstate::kInUse || error.sqlstate() == sqlstate::kCancelled) throw;
    if (!force) {
      Fail(error.sqlstate(),
           "{}. Nothing was dropped. To drop the replica and leave its source as it is, add FORCE.",
           error.message());
    }
    duck::EnvironmentOf(context).Warn(
        Format("The source may still keep its log, under the name tarn_{}. {}", replica.record.id,
               error.message()));
  }
  catalog::ReplicaRecord::Remove(replica.catalog, replica.ns);
  SourceFile::Remove(warehouse, replica.record.id);
}

}  // namespace tarn::replica
