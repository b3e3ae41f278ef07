#include "pipeline/replica/transaction_reader.h"

#include <simdjson.h>

#include "engine/files/records/connect.h"

namespace tarn::pipeline {
namespace {

using connector::Record;
using simdjson::dom::element;

// PostgreSQL's connector follows a transaction's number with a position that differs from record to
// record.
std::string TransactionIdOf(element holder, const char* name) {
  std::string_view id;
  if (holder[name].get(id) != simdjson::SUCCESS) return "";
  const size_t digits = id.find_first_not_of("0123456789");
  return std::string(digits != id.npos && id[digits] == ':' && id.rfind(':') == digits
                         ? id.substr(0, digits)
                         : id);
}

int64_t CountOf(element holder, const char* name) {
  int64_t count = 0;
  return holder[name].get(count) == simdjson::SUCCESS ? count : 0;
}

// Parses the values of Kafka Connect's records.
class ValueParser {
 public:
  explicit ValueParser(const TopicCatalog& catalog)
      : schemas_(catalog.broker(), catalog.patience()) {}

  // Returns nothing for a tombstone or a bad record. The value lasts until the next call.
  std::optional<element> Parse(const Record& record) {
    if (!record.value) return std::nullopt;
    schemas_.Add(record.value);
    try {
      const std::string_view payload = reader_.Read(*record.value).payload;
      element value;
      if (parser_.parse(payload.data(), payload.size()).get(value) == simdjson::SUCCESS)
        return value;
    } catch (const Error&) {
      return std::nullopt;
    }
    return std::nullopt;
  }

 private:
  files::RecordSchemas schemas_;
  files::ConnectReader reader_{schemas_};
  simdjson::dom::parser parser_;
};

void ReadMarkers(const TopicCatalog& catalog, const connector::Topic& topic, int64_t first,
                 const std::set<std::string>& left_out, CutPlanner& planner) {
  ValueParser parser(catalog);
  std::map<std::string, std::optional<std::string>, std::less<>>
      topics;  // By the name of their table.
  const auto add = [&](const Record& record) {
    if (!record.value) return true;
    const std::optional<element> value = parser.Parse(record);
    std::string_view status;
    if (!value || (*value)["status"].get(status) != simdjson::SUCCESS)
      Fail(sqlstate::kBadState,
           "The record at the offset {} of {} is not one of Debezium's transaction records",
           record.offset, topic.name);
    CutPlanner::Marker marker{.offset = record.offset,
                              .sent_ms = record.timestamp_ms,
                              .id = TransactionIdOf(*value, "id"),
                              .is_end = status == "END"};
    simdjson::dom::array collections;
    if ((*value)["data_collections"].get(collections) != simdjson::SUCCESS)
      return planner.Add(marker);
    for (const element collection : collections) {
      std::string_view name;
      if (collection["data_collection"].get(name) != simdjson::SUCCESS) continue;
      auto known = topics.find(name);
      if (known == topics.end())
        known = topics.emplace(name, catalog.FindTopicOf(topic.name, std::string(name))).first;
      const std::optional<std::string>& taken = known->second;
      if (taken && !left_out.contains(*taken))
        marker.events[*taken] = CountOf(collection, "event_count");
    }
    return planner.Add(marker);
  };
  const connector::OffsetRange unread{.first = first, .end = topic.partitions[0].end};
  if (unread.first < unread.end)
    catalog.broker().Read(topic, {&unread, 1}, add, catalog.patience());
}

void ReadEvents(const TopicCatalog& catalog, const UnreadTopic& unread, CutPlanner& planner) {
  const connector::Topic& topic = unread.topic;
  ValueParser parser(catalog);
  std::vector<connector::OffsetRange> ranges = topic.partitions;
  for (size_t i = 0; i < std::min(ranges.size(), unread.next.size()); ++i)
    ranges[i].first = std::clamp(unread.next[i], ranges[i].first, ranges[i].end);
  std::optional<int32_t> ended;
  const auto add = [&](const Record& record) {
    CutPlanner::Event event{.offset = record.offset, .sent_ms = record.timestamp_ms};
    element transaction;
    if (const std::optional<element> value = parser.Parse(record);
        value && (*value)["transaction"].get(transaction) == simdjson::SUCCESS) {
      event.id = TransactionIdOf(transaction, "id");
      event.order = CountOf(transaction, "data_collection_order");
    }
    if (!planner.Add(topic.name, record.partition, event)) ended = record.partition;
    return !ended;
  };
  while (std::ranges::any_of(ranges, [](const auto& range) { return range.first < range.end; })) {
    const std::vector<int64_t> next = catalog.broker().Read(topic, ranges, add, catalog.patience());
    if (!ended) return;
    for (size_t i = 0; i < ranges.size(); ++i) ranges[i].first = next[i];
    ranges[*ended].first = ranges[*ended].end;
    ended.reset();
  }
}

}  // namespace

void CheckTransactionTopic(const connector::Topic& topic) {
  if (topic.partitions.size() == 1) return;
  Fail(sqlstate::kUnsupported,
       "The topic {} has {}, so it does not give the order of the source's transactions. Make it "
       "again with one partition, or go without cuts, with EXCEPT (transaction).",
       topic.name, Count(topic.partitions.size(), "partition"));
}

CutPlanner::Cut ReadCut(const TopicCatalog& catalog, const connector::Topic& transactions,
                        CutPlanner::Progress progress, std::span<const UnreadTopic> topics,
                        const std::set<std::string>& left_out, int64_t described_ms) {
  CheckTransactionTopic(transactions);
  const connector::OffsetRange& held = transactions.partitions[0];
  if (progress.topic_id != transactions.id || progress.planned > held.end)
    progress = {.topic_id = transactions.id, .sent_ms = progress.sent_ms};
  CutPlanner planner(progress, described_ms);
  ReadMarkers(catalog, transactions, std::max(progress.next, held.first), left_out, planner);
  for (const UnreadTopic& topic : topics) ReadEvents(catalog, topic, planner);
  return planner.Finish();
}

}  // namespace tarn::pipeline
