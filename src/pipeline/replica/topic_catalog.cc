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

// Whether the event is a message that a session wrote to PostgreSQL's log, and so of no table.
bool IsMessage(const Json& event) { return TextOf(event, "op") == "m"; }

// A flattened event is its own row.
Json RowOf(const Json& event) {
  for (const char* side : {"after", "before"}) {
    if (event.contains(side) && event.at(side).is_object()) return event.at(side);
  }
  return event;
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
std::optional<TopicCatalog::Sample> TopicCatalog::ReadSample(const Topic& topic,
                                                             bool is_newest) const {
  constexpr int64_t kMaxTried = 1'000;
  std::vector<connector::OffsetRange> ranges = topic.partitions;
  if (std::ranges::all_of(ranges, [](const auto& held) { return held.first == held.end; }))
    return std::nullopt;
  for (connector::OffsetRange& range : ranges)
    range.first = is_newest ? std::max(range.first, range.end - kMaxTried / 10) : range.first;
  files::RecordSchemas schemas(broker_, patience_);
  files::ConnectReader reader(schemas);
  int64_t tried = 0;
  std::optional<Sample> sample;
  const auto take = [&](const connector::Record& record) {
    if (!record.value) return true;
    schemas.Add(record.key);
    schemas.Add(record.value);
    Sample read{.bytes = std::ssize(*record.value) + std::ssize(record.key.value_or(""))};
    try {
      if (record.key) read.key = reader.ReadFieldNames(*record.key);
      read.value = ParseJson(reader.Read(*record.value).payload);
    } catch (const Error& error) {
      read.problem = Format("The record at the offset {} of {}-{} cannot be read: {}",
                            record.offset, topic.name, record.partition, error.message());
    }
    // A truncate has neither a key nor a row.
    const bool shows_table = read.value.is_object() && TextOf(read.value, "op") != "t";
    if (shows_table || !sample) sample = std::move(read);
    return is_newest || (!shows_table && ++tried < kMaxTried);
  };
  broker_.Read(topic, ranges, take, patience_);
  return sample;
}

const TopicCatalog::Sample* TopicCatalog::FindSample(const Topic& topic) {
  if (samples_.contains(topic.id) && !samples_.at(topic.id).problem) return &samples_.at(topic.id);
  std::optional<Sample> sample = ReadSample(topic, /*is_newest=*/false);
  if (!sample || TextOf(sample->value, "op") == "t") return nullptr;
  return &(samples_[topic.id] = std::move(*sample));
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
// The address may also match topics that are no table's.
void TopicCatalog::ChooseDefaultSchema(std::span<const Topic> topics) {
  std::optional<std::string> problem;
  std::string guess;
  for (const Topic& topic : topics) {
    const Sample* sample = FindSample(topic);
    if (sample == nullptr || IsMessage(sample->value)) continue;
    if (sample->problem) {
      problem = sample->problem;
      continue;
    }
    const Json source = sample->value.contains("source") ? sample->value.at("source") : Json();
    const std::string connector = TextOf(source, "connector");
    const std::string path = topic.name.substr(0, topic.name.rfind('.'));
    std::string schema = connector == "sqlserver" ? "dbo"
                         : connector == "postgresql" || connector.empty()
                             ? "public"
                             : Split(definition_.ns, '.').back();
    if (path.find('.') != path.npos && path != TextOf(source, "name") &&
        address_.pattern.starts_with(path + "."))
      schema = Split(path, '.').back();
    if (!connector.empty()) {
      default_schema_ = schema;
      return;
    }
    guess = schema;
  }
  if (problem && guess.empty()) throw Error(sqlstate::kBadState, *problem);
  default_schema_ = guess;
}

std::optional<connector::SourceTable> TopicCatalog::FindTableOf(const std::string& topic) const {
  if (!address_.Matches(topic) || default_schema_.empty()) return std::nullopt;
  const std::vector<std::string> parts = Split(topic, '.');
  connector::SourceTable table{
      .schema = parts.size() > 2 ? parts[parts.size() - 2] : default_schema_, .name = parts.back()};
  if (EqualsFolded(table.schema, default_schema_)) table.schema = default_schema_;
  // The user may not know which schema is the default, so a bare name is left out of every schema.
  const auto leaves_out = [&](const replica::TablePattern& pattern) {
    return pattern.Matches(table.schema, table.schema, table.name);
  };
  if (!definition_.FilterFor(default_schema_, /*includes_other_schemas=*/true)(table.schema,
                                                                               table.name) ||
      std::ranges::any_of(definition_.except, leaves_out))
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
  if (default_schema_.empty()) ChooseDefaultSchema(topics);
  listed_.clear();
  for (const Topic& topic : topics) listed_.insert(topic.name);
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
  if (sample == nullptr || IsMessage(sample->value)) return false;
  if (sample->problem) table.table.problem = sample->problem;
  table.key = sample->key;
  table.record_bytes = sample->bytes;
  table.table.columns.clear();
  const replica::TableRules* rules = definition_.RulesFor(default_schema_, table.table);
  const std::optional<Sample> newest = rules != nullptr && !rules->columns.empty()
                                           ? ReadSample(table.topic, /*is_newest=*/true)
                                           : std::nullopt;
  // A copy of the table has at least the columns that the table has had all along.
  const Json last_row = RowOf(newest ? newest->value : sample->value);
  const Json first_row = RowOf(sample->value);
  for (const auto& [name, value] : first_row.items()) {
    if (last_row.contains(name)) table.table.columns.push_back({.name = name});
  }
  return true;
}

void TopicCatalog::CheckUsable(const TableTopic& table) const {
  if (table.table.problem) throw Error(sqlstate::kBadState, *table.table.problem);
  const replica::TableRules* rules = definition_.RulesFor(default_schema_, table.table);
  if (rules != nullptr && rules->keeps_history &&
      broker_.FindTombstoneLifetimeMs(table.topic, patience_)) {
    Fail(sqlstate::kUnsupported,
         "The topic {} is compacted, so a history that is made from it would lack versions. Give "
         "the topic cleanup.policy=delete, or keep the table as type 1.",
         table.topic.name);
  }
}

std::optional<std::string> TopicCatalog::FindTopicOf(const std::string& transaction_topic,
                                                     const std::string& collection) const {
  // This is the name of a Java object, which stands for a message in PostgreSQL's log.
  if (collection.starts_with("io.debezium.")) return std::nullopt;
  const std::string prefix =
      transaction_topic.substr(0, transaction_topic.size() - kTransactionSuffix.size() + 1);
  std::string name;
  // The connector replaces each character that a topic's name cannot have.
  for (const unsigned char c : collection) {
    const bool continues_character = (c & 0xC0) == 0x80;
    if (!continues_character)
      name +=
          c < 0x80 && (std::isalnum(c) != 0 || c == '.' || c == '-') ? static_cast<char>(c) : '_';
  }
  const auto has_topics_in = [&](const std::string& part) {
    const auto next = listed_.lower_bound(prefix + part + ".");
    return next != listed_.end() && next->starts_with(prefix + part + ".");
  };
  // Oracle's connector leaves the database out of its topics' names.
  if (const std::vector<std::string> parts = Split(name, '.');
      parts.size() == 3 && !has_topics_in(parts[0]) && has_topics_in(parts[1]))
    name.erase(0, parts[0].size() + 1);
  return FindTableOf(prefix + name) ? std::optional(prefix + name) : std::nullopt;
}

}  // namespace tarn::pipeline
