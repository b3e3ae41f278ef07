#include "replica/commands/stored_replica.h"

#include "base/time.h"
#include "engine/session/tables.h"
#include "replica/definition.h"
#include "replica/log/progress.h"
#include "replica/topic_progress.h"

namespace tarn::replica {
namespace {

std::function<bool()> IsCancelled(ClientContext& context) {
  return [&environment = duck::EnvironmentOf(context)] { return environment.is_cancelled.load(); };
}

}  // namespace

StoredReplica StoredReplica::Load(catalog::Catalog& catalog, const std::string& ns) {
  std::optional<catalog::ReplicaRecord> record = catalog::ReplicaRecord::Load(catalog, ns);
  if (!record) Fail(sqlstate::kNoObject, "There is no replica {}.{}", catalog.name(), ns);
  return {.catalog = catalog,
          .ns = catalog.FindNamespace(ns).value_or(ns),
          .record = std::move(*record)};
}

SourceFile StoredReplica::LoadSource(ClientContext& context) const {
  const auto file = SourceFile::Load(engine::TablesOf(context).registry().warehouse(), record.id);
  if (!file || file->original) {
    Fail(sqlstate::kBadState, "The replica {} has not been run from this warehouse{}", FullName(),
         file ? Format(", which is a copy of '{}'", file->original.value_or("")) : "");
  }
  return *file;
}

std::unique_ptr<connector::Database> StoredReplica::Connect(ClientContext& context) const {
  const SourceFile file = LoadSource(context);
  if (connector::IsBrokerUri(file.uri)) return nullptr;
  return replica::Connect(connector::Address::Parse(file.uri), file.options, record.id,
                          IsCancelled(context));
}

Lag Lag::Measure(ClientContext& context, const connector::Address& address,
                 const OptionMap& options, const catalog::ReplicaRecord& record) {
  Lag lag;
  if (connector::IsBrokerUri(address.uri)) {
    constexpr int64_t kPatienceMs = 5'000;
    const auto topics = connector::TopicAddress::Parse(address.uri);
    const auto broker = connector::Broker::Open(topics, options);
    lag.bytes = TopicProgress::Of(record).EstimateUnreadBytes(
        record,
        broker->Describe(topics, {.millis = kPatienceMs, .is_stopped = IsCancelled(context)}));
    if (lag.bytes == 0) return lag;
  } else {
    lag.retention = Connect(address, options, record.id, IsCancelled(context))
                        ->MeasureLog(record.position ? ProgressOf(record) : connector::Progress());
    if (record.position.value_or(UINT64_MAX) >= lag.retention->end) return lag;
    lag.bytes = lag.retention->unread_bytes;
  }
  lag.millis = std::max<int64_t>(NowMillis() - record.as_of_ms, 0);
  return lag;
}

void Drop(ClientContext& context, const StoredReplica& replica, bool force) {
  const std::string& warehouse = engine::TablesOf(context).registry().warehouse();
  const ReplicaLock lock(warehouse, replica.FullName());
  try {
    if (const auto database = replica.Connect(context)) database->DropLog();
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
