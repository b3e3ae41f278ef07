#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/options.h"

// The interface behind which a message broker stands. A broker has topics, each of which is several
// logs of records, its partitions.
//
// A broker or a schema registry that cannot be reached gives kConnectionFailed, and records that
// are gone give kLogGap.
namespace tarn::connector {

// Whether a path or an address names the topics of a broker.
bool IsBrokerUri(std::string_view uri);

// A URI such as kafka://host:9092,other:9092/shop.*
struct TopicAddress {
  // No error repeats a part of `uri` that could be a secret.
  static TopicAddress Parse(std::string_view uri);

  bool Matches(const std::string& topic) const;

  std::string servers;
  std::string pattern;  // A topic's name, in which a * stands for any characters.
};

// The offsets from `first` up to `end`. Not every offset has a record.
struct OffsetRange {
  bool operator==(const OffsetRange&) const = default;

  int64_t first = 0;
  int64_t end = 0;
};

// A topic, with the committed records that it has at one moment.
struct Topic {
  bool operator==(const Topic&) const = default;

  std::string name;
  std::string id;  // A new topic of the same name has another id.
  std::vector<OffsetRange> partitions;
};

// One record of a topic. Nothing stands for null.
struct Record {
  using Bytes = std::optional<std::string_view>;

  int32_t partition = 0;
  int32_t epoch = 0;  // Rises when the partition gets another leader.
  int64_t offset = 0;
  int64_t timestamp_ms = 0;
  Bytes key;
  Bytes value;
  std::span<const std::pair<std::string_view, Bytes>> headers;
};

// A schema from a registry.
struct RegisteredSchema {
  std::string kind;  // AVRO, JSON or PROTOBUF.
  // The schemas that this one refers to, each after those that it needs, and last this one.
  std::vector<std::string> texts;
};

// How long a call waits for a server that does not answer.
struct Patience {
  int64_t millis = 0;
  std::function<bool()>
      is_stopped;  // May be null. If it returns true, the wait fails with kCancelled.
};

// A cluster of brokers, and its schema registry. It connects at the first call. Thread-safe.
class Broker {
 public:
  // The options that say how to connect. Secrets are references, as catalog/options.h has them.
  static std::vector<std::string> OptionKeys();
  // Those of the options that name a file.
  static std::vector<std::string> FileOptionKeys();
  static std::unique_ptr<Broker> Open(const TopicAddress& address, const OptionMap& options);

  virtual ~Broker() = default;

  // Returns the topics that the address matches, by name.
  virtual std::vector<Topic> Describe(const TopicAddress& address, const Patience& patience) = 0;
  // Returns how long a compacted topic keeps a tombstone, or nothing if it is not compacted.
  virtual std::optional<int64_t> FindTombstoneLifetimeMs(const Topic& topic,
                                                         const Patience& patience) = 0;
  // Returns each partition's first offset from a time on.
  virtual std::vector<int64_t> FindOffsets(const Topic& topic, int64_t millis,
                                           const Patience& patience) = 0;

  // Gives `consume` the records in one range of each partition, merged by their timestamps, until
  // it returns false. A record lasts for the call. Returns where each partition would go on, which
  // is at the record that `consume` has refused, if any.
  virtual std::vector<int64_t> Read(const Topic& topic, std::span<const OffsetRange> ranges,
                                    const std::function<bool(const Record&)>& consume,
                                    const Patience& patience) = 0;

  // Returns null if the registry says that it has no such schema, or if there is no registry.
  virtual std::shared_ptr<const RegisteredSchema> FindSchema(uint32_t id,
                                                             const Patience& patience) = 0;
};

}  // namespace tarn::connector
