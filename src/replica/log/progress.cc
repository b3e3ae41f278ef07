#include "replica/log/progress.h"

#include "base/json.h"

namespace tarn::replica {

using catalog::ReplicaRecord;
using connector::Position;

void SetProgress(const connector::Progress& progress, ReplicaRecord& record) {
  const connector::Transaction& last = progress.last;
  record.position = progress.position;
  record.origin =
      Json{{"log", ParseJson(progress.origin)},
           {"last", {{"position", last.position}, {"id", last.id}, {"time", last.commit_micros}}}}
          .dump();
}

connector::Progress ProgressOf(const ReplicaRecord& record) {
  const Json origin = ParseJson(record.origin);
  const Json& last = Member(origin, "last");
  return {.position = record.position.value(),
          .last = {.position = static_cast<Position>(Get<int64_t>(last, "position")),
                   .id = static_cast<uint64_t>(Get<int64_t>(last, "id")),
                   .commit_micros = Get<int64_t>(last, "time")},
          .origin = Member(origin, "log").dump()};
}

}  // namespace tarn::replica
