#include "connector/kafka/topics.h"

#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"
#include "base/time.h"

namespace tarn::connector::kafka {
namespace {

std::vector<std::string> ListNames(Client& client, const TopicAddress& address,
                                   const Patience& patience) {
  if (address.pattern.find('*') == std::string::npos) return {address.pattern};
  const Librdkafka& kafka = TheLibrdkafka();
  const rd_kafka_metadata_t* found = nullptr;
  client.Retry(patience, [&](int limit_ms) {
    return kafka.rd_kafka_metadata(client.handle(), /*all_topics=*/1, nullptr, &found, limit_ms);
  });
  const Owned<const rd_kafka_metadata_t> metadata(found, kafka.rd_kafka_metadata_destroy);
  std::vector<std::string> names;
  for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    if (address.Matches(topic.topic)) names.emplace_back(topic.topic);
  }
  return names;
}

// Returns an offset for each partition of each topic. `millis` may also stand for either end of a
// partition, and the later end is the last stable offset.
std::vector<int64_t> LookUp(Client& client, std::span<const Topic> topics, int64_t millis,
                            const Patience& patience) {
  const Librdkafka& kafka = TheLibrdkafka();
  std::vector<int64_t> offsets;
  if (topics.empty()) return offsets;
  client.Retry(patience, [&](int limit_ms) {
    const Owned<rd_kafka_topic_partition_list_t> list(kafka.rd_kafka_topic_partition_list_new(0),
                                                      kafka.rd_kafka_topic_partition_list_destroy);
    for (const Topic& topic : topics) {
      for (int32_t i = 0; i < std::ssize(topic.partitions); ++i)
        kafka.rd_kafka_topic_partition_list_add(list.get(), topic.name.c_str(), i)->offset = millis;
    }
    rd_kafka_resp_err_t code =
        kafka.rd_kafka_offsets_for_times(client.handle(), list.get(), limit_ms);
    offsets.clear();
    for (const rd_kafka_topic_partition_t& partition : std::span(list->elems, list->cnt)) {
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR) code = partition.err;
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR && millis < 0 && partition.offset < 0)
        code = RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE;
      offsets.push_back(partition.offset);
    }
    return code;
  });
  return offsets;
}

}  // namespace

std::vector<Topic> Identify(Client& client, std::span<const std::string> names,
                            const Patience& patience) {
  const Librdkafka& kafka = TheLibrdkafka();
  std::vector<const char*> pointers;
  for (const std::string& name : names) pointers.push_back(name.c_str());
  const Owned<rd_kafka_TopicCollection_t> wanted(
      kafka.rd_kafka_TopicCollection_of_topic_names(pointers.data(), pointers.size()),
      kafka.rd_kafka_TopicCollection_destroy);
  std::vector<Topic> topics;
  client.Retry(patience, [&](int) {
    const Owned<rd_kafka_event_t> event =
        client.Ask(patience, [&](const auto* options, auto* queue) {
          kafka.rd_kafka_DescribeTopics(client.handle(), wanted.get(), options, queue);
        });
    size_t count = 0;
    const rd_kafka_TopicDescription_t** first = kafka.rd_kafka_DescribeTopics_result_topics(
        kafka.rd_kafka_event_DescribeTopics_result(event.get()), &count);
    topics.clear();
    for (const rd_kafka_TopicDescription_t* topic : std::span(first, count)) {
      const rd_kafka_resp_err_t code =
          kafka.rd_kafka_error_code(kafka.rd_kafka_TopicDescription_error(topic));
      if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) continue;
      if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code;
      size_t partitions = 0;
      kafka.rd_kafka_TopicDescription_partitions(topic, &partitions);
      topics.push_back(
          {.name = kafka.rd_kafka_TopicDescription_name(topic),
           .id = kafka.rd_kafka_Uuid_base64str(kafka.rd_kafka_TopicDescription_topic_id(topic)),
           .partitions = std::vector<OffsetRange>(partitions)});
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  });
  std::ranges::sort(topics, {}, &Topic::name);
  return topics;
}

std::vector<Topic> Describe(Client& client, const TopicAddress& address, const Patience& patience) {
  const std::vector<std::string> names = ListNames(client, address, patience);
  if (names.empty()) return {};
  std::vector<Topic> topics = Identify(client, names, patience);
  const std::vector<int64_t> firsts = LookUp(client, topics, RD_KAFKA_OFFSET_BEGINNING, patience);
  const std::vector<int64_t> ends = LookUp(client, topics, RD_KAFKA_OFFSET_END, patience);
  for (size_t i = 0; Topic& topic : topics) {
    // Without an id, a topic that has been made again could pass for the old one.
    if (topic.id.find_first_not_of('A') == std::string::npos)
      Fail(sqlstate::kUnsupported, "The topic {} has no id. Tarn needs Kafka 2.8 or later.",
           topic.name);
    for (OffsetRange& partition : topic.partitions) {
      partition = {.first = firsts.at(i), .end = ends.at(i)};
      ++i;
    }
  }
  return topics;
}

std::vector<int64_t> FindOffsets(Client& client, const Topic& topic, int64_t millis,
                                 const Patience& patience) {
  std::vector<int64_t> offsets =
      LookUp(client, {&topic, 1}, std::max<int64_t>(millis, 0), patience);
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (offsets[i] < 0) offsets[i] = topic.partitions[i].end;
  }
  return offsets;
}

// A user who may not see the settings must assume the worst of them, with Kafka's default time.
std::optional<int64_t> FindTombstoneLifetimeMs(Client& client, const Topic& topic,
                                               const Patience& patience) {
  const Librdkafka& kafka = TheLibrdkafka();
  const Owned<rd_kafka_ConfigResource_t> resource(
      kafka.rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.name.c_str()),
      kafka.rd_kafka_ConfigResource_destroy);
  const Owned<rd_kafka_event_t> event = client.Ask(patience, [&](const auto* options, auto* queue) {
    rd_kafka_ConfigResource_t* wanted = resource.get();
    kafka.rd_kafka_DescribeConfigs(client.handle(), &wanted, 1, options, queue);
  });
  size_t count = 0;
  const rd_kafka_ConfigResource_t** resources = kafka.rd_kafka_DescribeConfigs_result_resources(
      kafka.rd_kafka_event_DescribeConfigs_result(event.get()), &count);
  const rd_kafka_ConfigEntry_t** first =
      count > 0 ? kafka.rd_kafka_ConfigResource_configs(resources[0], &count) : nullptr;
  OptionMap settings = {{"cleanup.policy", "compact"}};
  for (const rd_kafka_ConfigEntry_t* entry : std::span(first, count)) {
    if (const char* value = kafka.rd_kafka_ConfigEntry_value(entry))
      settings[kafka.rd_kafka_ConfigEntry_name(entry)] = value;
  }
  if (settings["cleanup.policy"].find("compact") == std::string::npos) return std::nullopt;
  return ParseInteger(settings["delete.retention.ms"]).value_or(kMillisPerDay);
}

}  // namespace tarn::connector::kafka
