#include "pipeline/sources/topics/topic_reader.h"

#include "base/time.h"
#include "engine/duck/environment.h"

namespace tarn::pipeline {
namespace {

using connector::OffsetRange;
using connector::Record;

// A change of key is a delete in one partition and an insert in another. Only their timestamps
// order them, so a batch of events ends between two milliseconds, unless that takes this much more.
constexpr uint64_t kMaxTiedBytes = uint64_t{64} << 20;

std::vector<int64_t> FindStart(const TopicReader& reader, bool is_first) {
  const connector::Topic& topic = reader.topic;
  const TopicOptions& options = reader.options;
  if (options.start == TopicOptions::kTime)
    return reader.broker.FindOffsets(topic, options.start_ms, reader.patience);
  std::vector<int64_t> offsets;
  for (const OffsetRange& partition : topic.partitions) {
    if (partition.first > 0 && options.start == TopicOptions::kUnset && reader.is_change_log) {
      Fail(sqlstate::kLogGap,
           "The topic {} has lost its first events, so a table that is made from it could lack "
           "rows. "
           "If it still has a whole snapshot, or the connector will take one, give 'start' = "
           "'earliest'.",
           topic.name);
    }
    offsets.push_back(options.start == TopicOptions::kLatest && is_first ? partition.end
                                                                         : partition.first);
  }
  return offsets;
}

// Reading starts again at the last record that was read, if the partition still has it.
std::vector<OffsetRange> RangesAfter(const TopicReader& reader, const TopicPlace& place) {
  std::vector<OffsetRange> ranges;
  for (size_t i = 0; i < reader.topic.partitions.size(); ++i) {
    const OffsetRange& held = reader.topic.partitions[i];
    const TopicPlace::Partition& read = place.partitions[i];
    const int64_t end = reader.stops.empty() ? held.end : std::min(reader.stops[i], held.end);
    ranges.push_back(
        read.next >= end
            ? OffsetRange{.first = read.next, .end = read.next}
            : OffsetRange{.first = read.last >= held.first ? read.last : read.next, .end = end});
  }
  return ranges;
}

files::File SealAsFile(std::shared_ptr<files::Records> records, const std::string& topic) {
  records->Seal();
  files::File file;
  file.name = file.path = Format("{}-{}", topic, records->partition());
  file.size_bytes = records->size_bytes();
  file.records = std::move(records);
  return file;
}

}  // namespace

void TopicReader::ReportGap(const std::string& cause) const {
  if (options.skips_gaps)
    return duck::EnvironmentOf(context).Warn(Format("Some records were skipped. {}.", cause));
  Fail(sqlstate::kLogGap, "{}. To go on without what is lost, set 'on_gap' = 'skip'.", cause);
}

TopicPlace TopicReader::Resume(const std::map<std::string, TopicPlace>& stored,
                               bool is_first) const {
  TopicPlace place{.name = topic.name, .as_of_ms = described_ms};
  const auto has_name = [&](const auto& other) { return other.second.name == topic.name; };
  if (const auto known = stored.find(topic.id); known != stored.end()) {
    place = known->second;
  } else if (std::ranges::any_of(stored, has_name)) {
    ReportGap(
        Format("The topic {} is not the one that has been read so far. It has been made again, or "
               "is in another cluster",
               topic.name));
  } else {
    for (const int64_t offset : FindStart(*this, is_first))
      place.partitions.push_back({.next = offset});
  }
  // A new partition is read from its start. A broker that is behind may not know of it yet.
  if (place.partitions.size() > topic.partitions.size())
    Fail(sqlstate::kConnectionFailed, "The cluster lists only {} of the topic {}",
         Count(topic.partitions.size(), "partition"), topic.name);
  place.partitions.resize(topic.partitions.size());
  for (size_t i = 0; i < topic.partitions.size(); ++i) {
    const OffsetRange& held = topic.partitions[i];
    TopicPlace::Partition& read = place.partitions[i];
    if (read.next < held.first) {
      ReportGap(Format("{}-{} has discarded the offsets from {} to {} before they were read",
                       topic.name, i, read.next, held.first - 1));
      read.next = held.first;
    } else if (read.next > held.end) {
      ReportGap(Format("{}-{} ends at the offset {}, though it has been read up to {}", topic.name,
                       i, held.end, read.next));
      read = {.next = held.end, .memory = read.memory};
    }
  }
  return place;
}

TopicReader::Fetched TopicReader::Fetch(const TopicPlace& place, uint64_t max_bytes) const {
  const auto schemas = std::make_shared<files::RecordSchemas>(broker, patience);
  std::vector<std::shared_ptr<files::Records>> partitions;
  for (int32_t i = 0; i < std::ssize(place.partitions); ++i) {
    partitions.push_back(std::make_shared<files::Records>(
        dd::BufferManager::GetBufferManager(context), schemas, topic.name, i, is_change_log));
    partitions.back()->memory = place.partitions[i].memory;
  }
  Fetched fetched{.place = place};
  const bool may_lack_deletes =
      tombstone_lifetime_ms && NowMillis() - place.as_of_ms > *tombstone_lifetime_ms;
  int64_t newest_ms = 0;
  const bool has_spread_log = is_change_log && partitions.size() > 1;
  const auto pass_hole = [&](size_t partition) {
    if (tombstone_lifetime_ms && place.partitions[partition].last >= 0)
      fetched.place.partitions[partition].thinned_end = topic.partitions[partition].end;
  };
  const auto consume = [&](const Record& record) {
    TopicPlace::Partition& read = fetched.place.partitions[record.partition];
    if (record.offset < read.next) {
      if (record.offset != read.last || record.epoch != read.last_epoch)
        ReportGap(
            Format("{}-{} has other records before the offset {} than those that were read, as "
                   "after an unclean election",
                   topic.name, record.partition, read.next));
      return true;
    }
    const bool is_tied = has_spread_log && record.timestamp_ms <= newest_ms;
    if (fetched.bytes >= max_bytes + (is_tied ? kMaxTiedBytes : 0))
      return !(fetched.has_more = true);
    if (may_lack_deletes && record.offset > read.next && read.last >= 0) {
      ReportGap(
          Format("{}-{} has been compacted at the offset {}, and was not read for longer than its "
                 "delete.retention.ms, so it may have lost deletes",
                 topic.name, record.partition, read.next));
    }
    if (record.offset > read.next) pass_hole(record.partition);
    fetched.bytes += partitions[record.partition]->Add(record);
    if (!fetched.oldest_ms)
      fetched.oldest_ms = record.timestamp_ms > 0 ? record.timestamp_ms : described_ms;
    newest_ms = record.timestamp_ms;
    read.last = record.offset;
    read.last_epoch = record.epoch;
    read.next = record.offset + 1;
    return true;
  };
  const std::vector<OffsetRange> ranges = RangesAfter(*this, place);
  const bool has_unread =
      std::ranges::any_of(ranges, [](const OffsetRange& range) { return range.first < range.end; });
  const std::vector<int64_t> next =
      has_unread ? broker.Read(topic, ranges, consume, patience) : std::vector<int64_t>();
  bool is_at_end = true;
  for (size_t i = 0; i < partitions.size(); ++i) {
    int64_t& offset = fetched.place.partitions[i].next;
    // A hole before a record that is left for later is looked at then.
    if (has_unread && next[i] == ranges[i].end && next[i] > offset) {
      pass_hole(i);
      offset = next[i];
    }
    if (!options.skips_gaps) partitions[i]->thinned_end = fetched.place.partitions[i].thinned_end;
    is_at_end &= offset >= topic.partitions[i].end;
    fetched.files.push_back(SealAsFile(partitions[i], topic.name));
  }
  // An idle flow's place is saved again only as often as is needed.
  const int64_t as_of_ms = is_at_end ? described_ms : std::min(newest_ms, described_ms);
  if (as_of_ms - place.as_of_ms >
      (fetched.bytes > 0 ? 0 : tombstone_lifetime_ms.value_or(INT64_MAX) / 8))
    fetched.place.as_of_ms = as_of_ms;
  return fetched;
}

std::optional<TopicReader::Unread> TopicReader::Peek(const TopicPlace& place) const {
  std::vector<OffsetRange> ranges;
  int64_t offsets = 0;
  for (size_t i = 0; i < topic.partitions.size(); ++i) {
    ranges.push_back({.first = place.partitions[i].next, .end = topic.partitions[i].end});
    offsets += ranges.back().end - ranges.back().first;
  }
  std::optional<Unread> unread;
  const auto note = [&](const Record& record) {
    unread = {
        .timestamp_ms = record.timestamp_ms > 0 ? record.timestamp_ms : described_ms,
        .record_bytes = std::ssize(record.key.value_or("")) + std::ssize(record.value.value_or("")),
        .offsets = offsets};
    return false;
  };
  if (offsets > 0) broker.Read(topic, ranges, note, patience);
  return unread;
}

}  // namespace tarn::pipeline
