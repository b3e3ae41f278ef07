#include "connector/kafka/kafka.h"

#include "connector/kafka/reader.h"
#include "connector/kafka/registry.h"
#include "connector/kafka/topics.h"

namespace tarn::connector::kafka {
namespace {

class KafkaBroker final : public Broker {
 public:
  KafkaBroker(std::string servers, OptionMap options)
      : servers_(std::move(servers)), options_(std::move(options)) {
    SettingsFor(servers_, options_, /*reads_secrets=*/false);
    if (options_.contains("schema_registry")) registry_.emplace(options_);
  }

  std::vector<Topic> Describe(const TopicAddress& address, const Patience& patience) override {
    return WithClient({},
                      [&](Client& client) { return kafka::Describe(client, address, patience); });
  }
  std::optional<int64_t> FindTombstoneLifetimeMs(const Topic& topic,
                                                 const Patience& patience) override {
    return WithClient({}, [&](Client& client) {
      return kafka::FindTombstoneLifetimeMs(client, topic, patience);
    });
  }
  std::vector<int64_t> FindOffsets(const Topic& topic, int64_t millis,
                                   const Patience& patience) override {
    return WithClient(
        topic, [&](Client& client) { return kafka::FindOffsets(client, topic, millis, patience); });
  }

  std::vector<int64_t> Read(const Topic& topic, std::span<const OffsetRange> ranges,
                            const std::function<bool(const Record&)>& consume,
                            const Patience& patience) override {
    return WithClient(topic, [&](Client& client) {
      std::vector<int64_t> next = kafka::Read(client, topic, ranges, consume, patience);
      const std::vector<Topic> now = Identify(client, {&topic.name, 1}, patience);
      if (now.empty() || now[0].id != topic.id)
        Fail(sqlstate::kConnectionFailed, "The topic {} was deleted while it was being read",
             topic.name);
      return next;
    });
  }

  std::shared_ptr<const RegisteredSchema> FindSchema(uint32_t id,
                                                     const Patience& patience) override {
    return registry_ ? registry_->Find(id, patience) : nullptr;
  }

 private:
  // A client that is not in use.
  struct Idle {
    std::unique_ptr<Client> client;
    std::map<std::string, std::string>
        topic_ids;  // A client remembers the topics that it has read.
  };

  // A client that has failed is not used again, so that the next one reads the secrets anew.
  template <typename Work>
  std::invoke_result_t<Work, Client&> WithClient(const Topic& topic, const Work& work) {
    Idle taken;
    std::unique_lock lock(mutex_);
    if (!idle_.empty()) {
      taken = std::move(idle_.back());
      idle_.pop_back();
    }
    lock.unlock();
    if (!taken.client ||
        taken.topic_ids.try_emplace(topic.name, topic.id).first->second != topic.id) {
      taken = {.client = std::make_unique<Client>(
                   SettingsFor(servers_, options_, /*reads_secrets=*/true)),
               .topic_ids = {{topic.name, topic.id}}};
    }
    auto result = work(*taken.client);
    lock.lock();
    idle_.push_back(std::move(taken));
    return result;
  }

  const std::string servers_;
  const OptionMap options_;
  std::optional<Registry> registry_;
  std::mutex mutex_;
  std::vector<Idle> idle_;
};

}  // namespace

std::vector<std::string> Options() {
  return {"security_protocol",
          "sasl_mechanism",
          "user",
          "password",
          "ssl_ca",
          "ssl_cert",
          "ssl_key",
          "ssl_key_password",
          "schema_registry",
          "schema_registry_user",
          "schema_registry_password"};
}

std::unique_ptr<Broker> Open(const std::string& servers, const OptionMap& options) {
  return std::make_unique<KafkaBroker>(servers, options);
}

}  // namespace tarn::connector::kafka
