#pragma once

#include "engine/files/records/records.h"
#include "pipeline/sources/topics/topic_offset.h"
#include "pipeline/sources/topics/topic_options.h"

namespace tarn::pipeline {

// Reads the next records of one topic, and makes sure that they follow on from a flow's place.
// Where they do not, it fails with kLogGap, or warns if the options say to skip gaps. The
// references must outlive the reader.
struct TopicReader {
  // Returns the place at which the flow goes on. `stored` has the flow's places, and `is_first`
  // says that the stream has not begun.
  TopicPlace Resume(const std::map<std::string, TopicPlace>& stored, bool is_first) const;

  // The records of one batch.
  struct Fetched {
    std::vector<files::File> files;  // One for each partition, even if it has no records.
    TopicPlace place;                // After the records.
    uint64_t bytes = 0;
    std::optional<int64_t> oldest_ms;
    bool has_more = false;
  };
  Fetched Fetch(const TopicPlace& place, uint64_t max_bytes) const;

  // Returns the time and the size of the first unread record, and how many offsets are unread.
  struct Unread {
    int64_t timestamp_ms = 0;
    int64_t record_bytes = 0;
    int64_t offsets = 0;
  };
  std::optional<Unread> Peek(const TopicPlace& place) const;

  void ReportGap(const std::string& cause) const;

  ClientContext& context;
  connector::Broker& broker;
  const connector::Topic& topic;
  const TopicOptions& options;
  connector::Patience patience;
  bool is_change_log = false;
  // Set if the topic is a compacted change log, whose deletes go if they are not read in time.
  std::optional<int64_t> tombstone_lifetime_ms;
  int64_t described_ms = 0;  // The topic had no more records at this time.
  // If not empty, the offsets at which reading stops, in place of the ends of the partitions.
  std::span<const int64_t> stops;
};

}  // namespace tarn::pipeline
