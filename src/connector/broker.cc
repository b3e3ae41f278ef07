#include "connector/broker.h"

#include <fnmatch.h>

#include "base/error.h"
#include "base/text.h"
#include "connector/kafka/kafka.h"

namespace tarn::connector {
namespace {

constexpr std::string_view kKafkaScheme = "kafka://";

}  // namespace

bool IsBrokerUri(std::string_view uri) { return uri.starts_with(kKafkaScheme); }

TopicAddress TopicAddress::Parse(std::string_view uri) {
  uri.remove_prefix(kKafkaScheme.size());
  if (uri.find_first_of("@?") != uri.npos) {
    Fail(sqlstate::kBadParameter,
         "A Kafka address has only servers and a topic. Give the user and other settings as "
         "options.");
  }
  const size_t slash = std::min(uri.find('/'), uri.size());
  TopicAddress address{.servers = std::string(uri.substr(0, slash)),
                       .pattern = std::string(uri.substr(std::min(slash + 1, uri.size())))};
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyz0123456789._-*";
  if (address.servers.empty() || address.pattern.empty() ||
      Lower(address.pattern).find_first_not_of(kAllowed) != uri.npos) {
    Fail(sqlstate::kBadParameter,
         "A Kafka address is as in kafka://host:9092/topic, not kafka://{}", Excerpt(uri));
  }
  return address;
}

// A broker's own topics start with two underscores.
bool TopicAddress::Matches(const std::string& topic) const {
  return ::fnmatch(pattern.c_str(), topic.c_str(), 0) == 0 &&
         (!topic.starts_with("__") || pattern.starts_with("__"));
}

std::vector<std::string> Broker::OptionKeys() { return kafka::Options(); }

std::vector<std::string> Broker::FileOptionKeys() { return {"ssl_ca", "ssl_cert", "ssl_key"}; }

std::unique_ptr<Broker> Broker::Open(const TopicAddress& address, const OptionMap& options) {
  return kafka::Open(address.servers, options);
}

}  // namespace tarn::connector
