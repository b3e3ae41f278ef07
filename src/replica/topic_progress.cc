#include "replica/topic_progress.h"

#include "base/json.h"

namespace tarn::replica {
namespace {

constexpr int kTopicProgressFormat = 1;

}  // namespace

TopicProgress TopicProgress::Of(const catalog::ReplicaRecord& record) {
  if (!record.position) return {};
  const Json json = ParseJson(record.origin);
  if (!json.contains("topics"))
    Fail(sqlstate::kBadState,
         "The replica follows a database. To give it another kind of source, run DROP REPLICA "
         "first.");
  const Json& topics = Member(json, "topics");
  if (const int version = Get<int>(topics, "version"); version > kTopicProgressFormat)
    Fail(sqlstate::kUnsupported,
         "The replica's record has format version {}, which needs a newer Tarn", version);
  TopicProgress progress{.default_schema = Get<std::string>(topics, "default-schema"),
                         .record_bytes = Get<int64_t>(topics, "record-bytes")};
  if (const Json* cut = FindMember(topics, "transactions")) {
    progress.transactions = {.topic_id = Get<std::string>(*cut, "topic-id"),
                             .next = Get<int64_t>(*cut, "next"),
                             .sent_ms = Get<int64_t>(*cut, "sent-ms"),
                             .planned = Get<int64_t>(*cut, "planned")};
  }
  return progress;
}

void TopicProgress::SaveTo(catalog::ReplicaRecord& record) const {
  Json topics = {{"version", kTopicProgressFormat},
                 {"default-schema", default_schema},
                 {"record-bytes", record_bytes}};
  if (!transactions.topic_id.empty()) {
    topics["transactions"] = {{"topic-id", transactions.topic_id},
                              {"next", transactions.next},
                              {"sent-ms", transactions.sent_ms},
                              {"planned", transactions.planned}};
  }
  record.origin = Json{{"topics", topics}}.dump();
  uint64_t position = 0;
  for (const auto& [name, table] : record.tables) position += table.position;
  record.position = position;
}

int64_t TopicProgress::EstimateUnreadBytes(const catalog::ReplicaRecord& record,
                                           std::span<const connector::Topic> topics) const {
  int64_t offsets = 0;
  for (const auto& [name, table] : record.tables) {
    const auto topic = std::ranges::find(topics, table.source_name, &connector::Topic::name);
    if (topic == topics.end() || table.status == catalog::ReplicaRecord::Table::kDropped) continue;
    int64_t unread = -static_cast<int64_t>(table.position);
    for (const connector::OffsetRange& partition : topic->partitions) unread += partition.end;
    offsets += std::max<int64_t>(unread, 0);
  }
  return offsets * record_bytes;
}

}  // namespace tarn::replica
