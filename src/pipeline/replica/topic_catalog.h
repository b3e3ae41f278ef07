#pragma once

#include "base/json.h"
#include "pipeline/sources/sources.h"
#include "pipeline/sources/topics/topic_options.h"
#include "replica/definition.h"

namespace tarn::pipeline {

// One of the topics of a replica, with the source table whose events it has.
struct TableTopic {
  connector::Topic topic;
  // The table's columns and key are known only once TopicCatalog::Describe has read an event.
  connector::SourceTable table;
  std::vector<std::string> key;
  int64_t record_bytes = 0;
};

// Finds the tables of a replica among the topics of a Debezium connector. The constructor's
// arguments must outlive it. Not thread-safe.
class TopicCatalog {
 public:
  // `default_schema` is empty if no earlier run has settled it.
  TopicCatalog(Sources& sources, const Script& script, const replica::Definition& definition,
               std::string default_schema);

  // The topics that the replica takes at one moment.
  struct Listing {
    std::vector<TableTopic> tables;
    std::optional<connector::Topic> transactions;
    int64_t described_ms = 0;
  };
  Listing List();

  // Reads the table's columns and key from its first event. Returns false if the topic has none.
  bool Describe(TableTopic& table);
  // Fails if the table has a problem, or its topic cannot give what its TABLE clause asks for.
  void CheckUsable(const TableTopic& table) const;
  // Returns the topic that has, or will have, the events of a table that a transaction's record
  // names. Returns nothing if the replica does not take that table.
  std::optional<std::string> FindTopicOf(const std::string& transaction_topic,
                                         const std::string& collection) const;

  const std::string& default_schema() const { return default_schema_; }
  connector::Broker& broker() const { return broker_; }
  const connector::Patience& patience() const { return patience_; }

 private:
  // One record of a topic, which shows what kind of records the topic has.
  struct Sample {
    Json value;
    std::vector<std::string> key;
    int64_t bytes = 0;
    std::optional<std::string> problem;  // Set if the first records cannot be read.
  };

  std::optional<Sample> ReadSample(const connector::Topic& topic, bool is_newest) const;
  const Sample* FindSample(const connector::Topic& topic);
  std::optional<connector::Topic> FindTransactionTopic();
  void ChooseDefaultSchema(std::span<const connector::Topic> topics);
  std::optional<connector::SourceTable> FindTableOf(const std::string& topic) const;

  const replica::Definition& definition_;
  const connector::TopicAddress address_;
  const TopicOptions options_;
  connector::Broker& broker_;
  const connector::Patience patience_;
  std::string default_schema_;
  std::set<std::string> listed_;           // The names of the topics at the last List.
  std::map<std::string, Sample> samples_;  // By the topic's id.
};

}  // namespace tarn::pipeline
