#include "pipeline/sources/topics/topic_input.h"

#include "base/time.h"
#include "engine/duck/environment.h"
#include "sql/parser/provided_schema.h"

namespace tarn::pipeline {

void TopicInput::Begin(const Start& start) {
  End();
  context_ = &start.context;
  committed_ = start.committed;
  passed_ = start.passed;
  reached_ = offset_ =
      TopicOffset::Parse(passed_.ahead.empty() ? committed_ : Offset{.data = passed_.ahead});
  has_more_ = lacks_columns_ = false;
}

void TopicInput::End() {
  streams_.clear();
  fetched_.clear();
}

void TopicInput::Add(const Stream& stream, const sql::ResolvedRelation& relation,
                     const Value& options) {
  const table::FileTable& table = relation.files.value();
  OptionMap texts = sql::EvaluatedOptions::Texts(options);
  TopicStream added{.stream = &stream,
                    .address = connector::TopicAddress::Parse(table.location),
                    .options = TopicOptions::Take(texts, slot_.script())};
  const std::optional<std::string> format = FindWord(texts, "format", {"json", "avro", "debezium"});
  if (!format)
    Fail(sqlstate::kBadParameter, "A stream of a topic needs a 'format': json, avro or debezium");
  if (format == "avro" && !added.options.connection.contains("schema_registry"))
    Fail(sqlstate::kBadParameter,
         "The Avro records of a topic name their schemas, so the stream needs a 'schema_registry'");
  if (texts.contains("encoding"))
    Fail(sqlstate::kBadParameter, "A topic's JSON is UTF-8, so its stream takes no 'encoding'");
  added.format = sql::SourceOf(*context_, table, std::move(texts));
  added.format.is_one_batch = true;
  files::Source checked = added.format;
  checked.on_reject = [](const files::Rejected&) {};
  files::CheckSource(*context_, checked);
  added.broker = &sources_.BrokerFor(added.address, added.options.connection);
  if (assignment_) {
    added.format.key_columns = assignment_->key_columns;
    if (assignment_->accepts_late_start && added.options.start == TopicOptions::kUnset)
      added.options.start = TopicOptions::kEarliest;
  } else {
    sources_.subscriptions().Subscribe<TopicSource>(
        flow_, Subscriptions::kWatch,
        Format("{} {}", static_cast<const void*>(added.broker), added.address.pattern),
        *added.broker, added.address, sources_.is_stopped());
  }
  streams_.push_back(std::move(added));
}

void TopicInput::ForEachTopic(
    const TopicStream& stream,
    const std::function<void(const TopicReader&, const TopicPlace&)>& visit) {
  const connector::Patience patience{.millis = stream.options.timeout_ms,
                                     .is_stopped = sources_.is_stopped()};
  const int64_t now_ms = NowMillis();
  const std::vector<connector::Topic> topics =
      assignment_ ? std::vector{assignment_->topic}
                  : stream.broker->Describe(stream.address, patience);
  const auto is_of_stream = [&](const auto& place) {
    return stream.address.Matches(place.second.name);
  };
  // A topic that comes later is read from its start, even if the stream began at the end of others.
  const bool is_first = std::ranges::none_of(offset_.topics, is_of_stream) &&
                        !offset_.streams.contains(stream.address.pattern);
  if (topics.empty())
    duck::EnvironmentOf(*context_).Warn(
        Format("kafka://{} has no topic {}", stream.address.servers, stream.address.pattern));
  for (const connector::Topic& topic : topics) {
    auto& [asked_ms, lifetime_ms] = tombstone_lifetimes_[topic.id];
    const bool is_change_log = files::IsChangeLog(stream.format);
    if (is_change_log && now_ms - asked_ms > kMillisPerMinute) {
      lifetime_ms = stream.broker->FindTombstoneLifetimeMs(topic, patience);
      asked_ms = now_ms;
    }
    const TopicReader reader{
        .context = *context_,
        .broker = *stream.broker,
        .topic = topic,
        .options = stream.options,
        .patience = patience,
        .is_change_log = is_change_log,
        .tombstone_lifetime_ms = lifetime_ms,
        .described_ms = assignment_ ? assignment_->described_ms : now_ms,
        .stops = assignment_ ? assignment_->stops : std::span<const int64_t>()};
    visit(reader, reader.Resume(offset_.topics, is_first));
  }
}

void TopicInput::Choose(const OnReject& on_reject, BatchPlan& plan) {
  uint64_t bytes = 0;
  for (TopicStream& stream : streams_) {
    ForEachTopic(stream, [&](const TopicReader& reader, const TopicPlace& place) {
      const std::string& id = reader.topic.id;
      if (!fetched_.contains(id)) {
        const uint64_t max_bytes = std::max(stream.options.max_bytes, min_bytes_);
        // Each topic gets at least one record in, so that none is starved.
        const TopicReader::Fetched& fetched = fetched_[id] =
            reader.Fetch(place, max_bytes - std::min(bytes, max_bytes - 1));
        bytes += fetched.bytes;
        has_more_ |= fetched.has_more;
        if (fetched.oldest_ms) plan.size.AddTimestamp(*fetched.oldest_ms);
        reached_.topics[id] = fetched.place;
        offset_.topics[id] = fetched.bytes > 0 ? place : fetched.place;
      }
      std::ranges::copy(fetched_.at(id).files, std::back_inserter(stream.format.files));
      if (reader.tombstone_lifetime_ms) {
        const int64_t due_ms = NowMillis() + std::clamp<int64_t>(*reader.tombstone_lifetime_ms / 4,
                                                                 1'000, kMillisPerDay);
        plan.due_ms = std::min(plan.due_ms.value_or(due_ms), due_ms);
      }
    });
    offset_.streams[stream.address.pattern];
    plan.quarantines |= files::ModeOf(stream.format) == files::ErrorPolicy::kQuarantine;
  }
  // A topic that has been made again takes the old one's place.
  for (TopicOffset* offset : {&offset_, &reached_}) {
    std::erase_if(offset->topics, [&](const auto& old) {
      return !fetched_.contains(old.first) && std::ranges::any_of(fetched_, [&](const auto& now) {
        return now.second.place.name == old.second.name;
      });
    });
  }
  plan.size.bytes += static_cast<int64_t>(bytes);
  plan.is_new |= bytes > 0;
  plan.has_more |= has_more_;
  plan.has_columns &= Bind(on_reject, /*withholds_rows=*/false);
}

// Returns false if some stream has nothing from which to take its columns.
bool TopicInput::Bind(const OnReject& on_reject, bool withholds_rows) {
  bool has_columns = true;
  for (const TopicStream& stream : streams_) {
    files::Source source = stream.format;
    const PathState& known = offset_.streams.at(stream.address.pattern);
    const bool is_empty = std::ranges::all_of(
        source.files, [](const files::File& file) { return file.size_bytes == 0; });
    source.is_sample = withholds_rows || is_empty;
    for (files::File& file : source.files) file.epoch = files::EpochOf(source);
    // A batch of tombstones has no columns of its own, and neither has one without records.
    const bool has_no_values =
        is_empty ||
        (!files::IsText(source) && std::ranges::all_of(source.files, [](const files::File& file) {
          return file.records->frames().empty();
        }));
    // A replica's schema has only the columns whose types it overrides.
    has_columns &=
        !is_empty || !known.columns.empty() || (!source.provided.empty() && !assignment_);
    for (const table::Field& field : has_no_values ? known.columns : std::vector<table::Field>()) {
      const auto is_same = [&](const files::ScanColumn& column) {
        return EqualsFolded(column.field.name, field.name);
      };
      if (std::ranges::none_of(source.provided, is_same)) source.provided.push_back({field});
    }
    const bool quarantines = files::ModeOf(source) == files::ErrorPolicy::kQuarantine;
    source.on_reject = [=](const files::Rejected& record) { on_reject(record, quarantines); };
    ConnectState(source, reached_.streams[stream.address.pattern] = known, lacks_columns_);
    const auto rows = [this, &known, source](const auto& expected,
                                             const std::string& alias) mutable {
      ExpectColumns(source, expected, &known);
      return files::SourceRef(*context_, source, alias);
    };
    StreamBindings::Of(*context_).by_stream[stream.stream] = {.rows = rows, .is_files = true};
  }
  return has_columns;
}

void TopicInput::WithholdRows() {
  Bind([](const files::Rejected&, bool) {}, /*withholds_rows=*/true);
}

bool TopicInput::WaitForColumns() {
  if (!lacks_columns_) return false;
  min_bytes_ = 1;
  for (const auto& [id, fetched] : fetched_) min_bytes_ += 2 * fetched.bytes;
  return true;
}

bool TopicInput::Enlarge() {
  constexpr uint64_t kLargestBytes = uint64_t{1} << 30;
  if (!has_more_ || min_bytes_ >= kLargestBytes) return false;
  min_bytes_ = kLargestBytes;
  return true;
}

Offset TopicInput::Reach() {
  min_bytes_ = 1;
  for (const auto& [id, fetched] : fetched_) {
    for (const files::File& file : fetched.files) {
      const files::Records& records = *file.records;
      if (records.next_memory)
        reached_.topics.at(id).partitions[records.partition()].memory = *records.next_memory;
    }
  }
  return reached_.Print();
}

Offset TopicInput::Commit(const cdc::UncommittedWrite&, table::PendingFiles&) { return Reach(); }

// What is only passed is read again if the progress log is lost, and must then still be there.
std::optional<PassedInput> TopicInput::Pass(const cdc::UncommittedWrite&) {
  constexpr int64_t kMaxAheadMs = 60 * kMillisPerMinute;
  for (const auto& [id, place] : TopicOffset::Parse(committed_).topics) {
    if (fetched_.contains(id) && fetched_.at(id).place.as_of_ms - place.as_of_ms > kMaxAheadMs)
      return std::nullopt;
  }
  return PassedInput{.ahead = Reach().data};
}

PassedInput TopicInput::PassedWithoutBatch() { return {.ahead = offset_.Print().data}; }

// The size is an estimate, since a broker counts only offsets.
void TopicInput::Measure(Backlog& backlog) {
  for (const TopicStream& stream : streams_) {
    ForEachTopic(stream, [&](const TopicReader& reader, const TopicPlace& place) {
      const std::optional<TopicReader::Unread> unread = reader.Peek(place);
      if (!unread) return;
      backlog.bytes += unread->offsets * unread->record_bytes;
      backlog.AddTimestamp(unread->timestamp_ms);
    });
  }
}

std::optional<std::string> TopicInput::FindLost(bool) {
  std::map<std::string, TopicPlace> unseen = offset_.topics;
  for (const TopicStream& stream : streams_) {
    if (stream.options.start == TopicOptions::kLatest)
      return "its stream would start at the latest records";
    const connector::Patience patience{.millis = stream.options.timeout_ms};
    for (const connector::Topic& topic : stream.broker->Describe(stream.address, patience)) {
      if (unseen.erase(topic.id) == 0) continue;
      if (std::ranges::any_of(topic.partitions,
                              [](const auto& partition) { return partition.first > 0; }) ||
          stream.broker->FindTombstoneLifetimeMs(topic, patience))
        return Format("the topic {} has discarded or compacted records", topic.name);
    }
  }
  if (!unseen.empty())
    return Format("the topic {} is gone, or is no longer read", unseen.begin()->second.name);
  return std::nullopt;
}

std::optional<std::string> TopicInput::FindUnreadIn(const Offset& other) {
  for (const auto& [id, place] : TopicOffset::Parse(other).topics) {
    const auto reads = [&](const TopicStream& stream) {
      return stream.address.Matches(place.name);
    };
    if (!offset_.topics.contains(id) && std::ranges::any_of(streams_, reads))
      return "the topic " + place.name;
  }
  return std::nullopt;
}

}  // namespace tarn::pipeline
