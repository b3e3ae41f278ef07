#include "pipeline/sources/topics/topic_offset.h"

namespace tarn::pipeline {
namespace {

constexpr int kTopicOffsetVersion = 1;

}  // namespace

TopicOffset TopicOffset::Parse(const Offset& offset) {
  const Json json = offset.Parse(kTopicOffsetVersion);
  TopicOffset parsed{.streams = ParsePaths(json)};
  for (const Json& topic : ArrayMember(json, "topics")) {
    TopicPlace& place = parsed.topics[Get<std::string>(topic, "id")] = {
        .name = Get<std::string>(topic, "name"), .as_of_ms = Get<int64_t>(topic, "as-of-ms")};
    for (const Json& partition : ArrayMember(topic, "partitions")) {
      const Json* memory = FindMember(partition, "memory");
      place.partitions.push_back(
          {.next = Get<int64_t>(partition, "next"),
           .last = Get<int64_t>(partition, "last"),
           .last_epoch = Get<int>(partition, "epoch"),
           .thinned_end = GetOptional<int64_t>(partition, "thinned-end").value_or(0),
           .memory = memory != nullptr ? memory->dump() : ""});
    }
  }
  return parsed;
}

Offset TopicOffset::Print() const {
  if (topics.empty() && streams.empty()) return {};
  Json json = {{"version", kTopicOffsetVersion}, {"columns", PathsToJson(streams)}};
  for (const auto& [id, place] : topics) {
    Json topic = {{"id", id}, {"name", place.name}, {"as-of-ms", place.as_of_ms}};
    for (const TopicPlace::Partition& partition : place.partitions) {
      topic["partitions"].push_back(
          {{"next", partition.next}, {"last", partition.last}, {"epoch", partition.last_epoch}});
      if (partition.thinned_end > partition.next)
        topic["partitions"].back()["thinned-end"] = partition.thinned_end;
      if (!partition.memory.empty())
        topic["partitions"].back()["memory"] = ParseJson(partition.memory);
    }
    json["topics"].push_back(std::move(topic));
  }
  return {.data = json.dump()};
}

}  // namespace tarn::pipeline
