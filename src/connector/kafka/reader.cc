#include "connector/kafka/reader.h"

#include <list>
#include <queue>

#include "base/error.h"
#include "base/time.h"

namespace tarn::connector::kafka {
namespace {

Record::Bytes BytesOf(const void* bytes, size_t size) {
  return bytes != nullptr ? Record::Bytes({static_cast<const char*>(bytes), size}) : std::nullopt;
}

// Reads one range of one partition, which librdkafka fetches ahead.
class PartitionReader {
 public:
  PartitionReader(Client& client, const std::string& topic_name, rd_kafka_topic_t* topic,
                  int32_t partition, OffsetRange range)
      : client_(client),
        topic_name_(topic_name),
        topic_(topic),
        range_(range),
        record_{.partition = partition} {
    if (kafka_.rd_kafka_consume_start(topic, partition, range.first) != 0)
      Fail(sqlstate::kConnectionFailed, "Cannot read {}-{}: {}", topic_name, partition,
           kafka_.rd_kafka_err2str(kafka_.rd_kafka_last_error()));
  }
  PartitionReader(const PartitionReader&) = delete;
  PartitionReader& operator=(const PartitionReader&) = delete;
  ~PartitionReader() {
    message_.reset();
    kafka_.rd_kafka_consume_stop(topic_, record_.partition);
  }

  // Returns false at the end of the range. Only a later record, or the end of the partition, shows
  // that the range's last offsets have no records.
  bool Next(const Patience& patience) {
    constexpr int kWaitMs = 100;
    if (message_ && record_.offset + 1 >= range_.end) return false;
    for (std::optional<int64_t> start_ms;;) {
      message_.reset(kafka_.rd_kafka_consume(topic_, record_.partition, kWaitMs));
      const rd_kafka_resp_err_t code = message_ ? message_->err : RD_KAFKA_RESP_ERR__TIMED_OUT;
      const bool is_record = code == RD_KAFKA_RESP_ERR_NO_ERROR;
      if ((is_record || code == RD_KAFKA_RESP_ERR__PARTITION_EOF) && message_->offset >= range_.end)
        return false;
      if (is_record) break;
      if (code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET || code == RD_KAFKA_RESP_ERR__LOG_TRUNCATION)
        Fail(sqlstate::kLogGap, "{}-{} has lost records while they were being read", topic_name_,
             record_.partition);
      // librdkafka would go on after a batch of records that it cannot read.
      if (code == RD_KAFKA_RESP_ERR__BAD_MSG || code == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ||
          code == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED)
        Fail(sqlstate::kCorrupt, "{}-{} cannot be read at the offset {}: {}", topic_name_,
             record_.partition, message_->offset, kafka_.rd_kafka_err2str(code));
      if (!start_ms) start_ms = NowMillis();
      client_.CheckWait(patience, *start_ms, code);
    }
    Describe(*message_);
    return true;
  }

  const Record& record() const { return record_; }

 private:
  void Describe(const rd_kafka_message_t& message) {
    record_.epoch = kafka_.rd_kafka_message_leader_epoch(&message);
    record_.offset = message.offset;
    record_.timestamp_ms = kafka_.rd_kafka_message_timestamp(&message, nullptr);
    record_.key = BytesOf(message.key, message.key_len);
    record_.value = BytesOf(message.payload, message.len);
    headers_.clear();
    rd_kafka_headers_t* headers = nullptr;
    kafka_.rd_kafka_message_headers(&message, &headers);
    const char* name = nullptr;
    const void* value = nullptr;
    size_t size = 0;
    while (headers != nullptr &&
           kafka_.rd_kafka_header_get_all(headers, headers_.size(), &name, &value, &size) ==
               RD_KAFKA_RESP_ERR_NO_ERROR)
      headers_.emplace_back(name, BytesOf(value, size));
    record_.headers = headers_;
  }

  const Librdkafka& kafka_ = TheLibrdkafka();
  Client& client_;
  const std::string& topic_name_;
  rd_kafka_topic_t* const topic_;
  const OffsetRange range_;
  Owned<rd_kafka_message_t> message_{nullptr, kafka_.rd_kafka_message_destroy};
  Record record_;
  std::vector<std::pair<std::string_view, Record::Bytes>> headers_;
};

}  // namespace

std::vector<int64_t> Read(Client& client, const Topic& topic, std::span<const OffsetRange> ranges,
                          const std::function<bool(const Record&)>& consume,
                          const Patience& patience) {
  const Librdkafka& kafka = TheLibrdkafka();
  const Owned<rd_kafka_topic_t> handle(
      kafka.rd_kafka_topic_new(client.handle(), topic.name.c_str(), nullptr),
      kafka.rd_kafka_topic_destroy);
  if (!handle) Fail(sqlstate::kBadParameter, "Kafka's client refuses the topic {}", topic.name);
  std::vector<int64_t> next;
  std::list<PartitionReader> readers;
  for (int32_t partition = 0; const OffsetRange& range : ranges) {
    next.push_back(std::max(range.first, range.end));
    if (range.first < range.end)
      readers.emplace_back(client, topic.name, handle.get(), partition, range);
    ++partition;
  }
  const auto is_later = [](const PartitionReader* a, const PartitionReader* b) {
    return a->record().timestamp_ms > b->record().timestamp_ms;
  };
  std::priority_queue<PartitionReader*, std::vector<PartitionReader*>, decltype(is_later)> waiting;
  for (PartitionReader& reader : readers) {
    if (reader.Next(patience)) waiting.push(&reader);
  }
  while (!waiting.empty() && consume(waiting.top()->record())) {
    PartitionReader* reader = waiting.top();
    waiting.pop();
    if (reader->Next(patience)) waiting.push(reader);
  }
  for (; !waiting.empty(); waiting.pop())
    next[waiting.top()->record().partition] = waiting.top()->record().offset;
  return next;
}

}  // namespace tarn::connector::kafka
