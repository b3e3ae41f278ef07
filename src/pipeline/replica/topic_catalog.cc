#include "pipeline/replica/topic_catalog.h"

#include "base/hash.h"
#include "base/time.h"
#include "engine/files/records/connect.h"

namespace tarn::pipeline {
namespace {

using connector::Topic;

constexpr std::string_view kTransactionSuffix = ".transaction";

TopicOptions TakeTopicOptions(OptionMap options, const Script& script) {
  return TopicOptions::Take(options, script);
}

std::string TextOf(const Json& object, const char* name) {
  const Json* member = object.is_object() ? FindMember(object, name) : nullptr;
  return member != nullptr && member->is_string() ? member->get<std::string>() : "";
}

}  // namespace

TopicCatalog::TopicCatalog(Sources& sources, const Script& script,
                           const replica::Definition& definition, std::string default_schema)
    : definition_(definition),
      address_(connector::TopicAddress::Parse(definition.address.uri)),
      options_(TakeTopicOptions(definition.options, script)),
      broker_(sources.BrokerFor(address_, options_.connection)),
      patience_{.millis = options_.timeout_ms, .is_stopped = sources.is_stopped()},
      default_schema_(std::move(default_schema)) {}

// A record that cannot be read is left for the table's flow, which reports it or quarantines it.
const TopicCatalog::Sample* TopicCatalog::FindSample(const Topic& topic) {
  if (samples_.contains(topic.id) && !samples_.at(topic.id).problem) return &samples_.at(topic.id);
  if (std::ranges::all_of(topic.partitions,
                          [](const auto& held) { return held.first == held.end; }))
    return nullptr;
  files::RecordSchemas schemas(broker_, patience_);
  files::ConnectReader reader(schemas);
  constexpr int kMaxTried = 1'000;
  int tried = 0;
  std::optional<Sample> sample;
  const auto take = [&](const connector::Record& record) {
    if (!record.value) return true;
    schemas.Add(record.key);
    schemas.Add(record.value);
    sample = {.bytes = std::ssize(*record.value) + std::ssize(record.key.value_or(""))};
    try {
      if (record.key) sample->key = reader.ReadFieldNames(*record.key);
      sample->value = ParseJson(reader.Read(*record.value).payload);
    } catch (const Error& error) {
      sample->problem = Format("The record at the offset {} of {}-{} cannot be read: {}",
                               record.offset, topic.name, record.partition, error.message());
    }
    return !sample->value.is_object() && ++tried < kMaxTried;
  };
  broker_.Read(topic, topic.partitions, take, patience_);
  return sample ? &(samples_[topic.id] = std::move(*sample)) : nullptr;
}

// The connector's prefix may have dots in it, and the source may have a table called "transaction".
std::optional<Topic> TopicCatalog::FindTransactionTopic() {
  const std::string literal = address_.pattern.substr(0, address_.pattern.find('*'));
  const connector::TopicAddress candidates{
      .servers = address_.servers,
      .pattern = literal.substr(0, literal.find('.')) + "*" + std::string(kTransactionSuffix)};
  for (Topic& topic : broker_.Describe(candidates, patience_)) {
    const std::string prefix =
        topic.name.substr(0, topic.name.size() - kTransactionSuffix.size() + 1);
    if (!literal.starts_with(prefix)) continue;
    const Sample* sample = FindSample(topic);
    if (sample != nullptr && !sample->problem && TextOf(sample->value, "status").empty()) continue;
    if (sample != nullptr && (sample->value.contains("op") || sample->value.contains("__op")))
      continue;
    return std::move(topic);
  }
  return std::nullopt;
}

// The schema is the one that the address names, if it does, and otherwise the database's usual one.
void TopicCatalog::ChooseDefaultSchema(const Topic& topic) {
  const std::vector<std::string> parts = Split(topic.name, '.');
  if (parts.size() > 1 && address_.pattern.find('*') > topic.name.rfind('.') &&
      address_.pattern.starts_with(topic.name.substr(0, topic.name.rfind('.') + 1))) {
    default_schema_ = parts[parts.size() - 2];
  } else if (parts.size() == 1) {
    default_schema_ = "public";
  } else if (const Sample* sample = FindSample(topic)) {
    if (sample->problem) throw Error(sqlstate::kBadState, *sample->problem);
    const Json* source = sample->value.is_object() ? FindMember(sample->value, "source") : nullptr;
    const std::string connector = source != nullptr ? TextOf(*source, "connector") : "";
    default_schema_ = connector == "sqlserver" ? "dbo"
                      : connector == "postgresql" || connector.empty()
                          ? "public"
                          : Split(definition_.ns, '.').back();
  }
}

std::optional<connector::SourceTable> TopicCatalog::FindTableOf(const std::string& topic) const {
  if (!address_.Matches(topic) || default_schema_.empty()) return std::nullopt;
  const std::vector<std::string> parts = Split(topic, '.');
  connector::SourceTable table{
      .schema = parts.size() > 1 ? parts[parts.size() - 2] : default_schema_, .name = parts.back()};
  if (EqualsFolded(table.schema, default_schema_)) table.schema = default_schema_;
  if (!definition_.FilterFor(default_schema_, /*includes_other_schemas=*/true)(table.schema,
                                                                               table.name))
    return std::nullopt;
  return table;
}

TopicCatalog::Listing TopicCatalog::List() {
  Listing listing{.described_ms = NowMillis()};
  std::vector<Topic> topics = broker_.Describe(address_, patience_);
  // The transactions are listed last, so that few events are of a transaction that is not among
  // them.
  listing.transactions = FindTransactionTopic();
  if (listing.transactions)
    std::erase_if(topics, [&](const Topic& topic) { return topic.id == listing.transactions->id; });
  if (std::ranges::any_of(definition_.except, [](const replica::TablePattern& pattern) {
        return EqualsFolded(pattern.ToString(), "transaction");
      }))
    listing.transactions.reset();
  for (const Topic& topic : topics) {
    if (default_schema_.empty()) ChooseDefaultSchema(topic);
  }
  for (Topic& topic : topics) {
    std::optional<connector::SourceTable> table = FindTableOf(topic.name);
    if (!table) continue;
    table->id = Hash(topic.id) >> 1;
    listing.tables.push_back({.topic = std::move(topic), .table = std::move(*table)});
  }
  return listing;
}

bool TopicCatalog::Describe(TableTopic& table) {
  const Sample* sample = FindSample(table.topic);
  if (sample == nullptr) return false;
  if (sample->problem) table.table.problem = sample->problem;
  table.key = sample->key;
  table.record_bytes = sample->bytes;
  table.table.columns.clear();
  const Json* row = &sample->value;
  for (const char* side : {"before", "after"}) {
    if (sample->value.contains(side) && sample->value.at(side).is_object())
      row = &sample->value.at(side);
  }
  if (!row->is_object()) return true;
  for (const auto& [name, value] : row->items()) table.table.columns.push_back({.name = name});
  return true;
}

std::optional<std::string> TopicCatalog::FindTopicOf(const std::string& transaction_topic,
                                                     const std::string& collection) const {
  std::string topic =
      transaction_topic.substr(0, transaction_topic.size() - kTransactionSuffix.size() + 1);
  // The connector replaces each character that a topic's name cannot have.
  for (const unsigned char c : collection) {
    const bool continues_character = (c & 0xC0) == 0x80;
    if (!continues_character)
      topic +=
          c < 0x80 && (std::isalnum(c) != 0 || c == '.' || c == '-') ? static_cast<char>(c) : '_';
  }
  return FindTableOf(topic) ? std::optional(topic) : std::nullopt;
}

}  // namespace tarn::pipeline
