#include "connector/kafka/client.h"

#include <thread>

#include "base/error.h"
#include "base/module.h"
#include "base/text.h"
#include "base/time.h"
#include "catalog/options.h"

namespace tarn::connector::kafka {

const Librdkafka& TheLibrdkafka() {
  static const Librdkafka& library = *reinterpret_cast<decltype(&TarnLibrdkafka)>(
      LoadModule("libtarn_rdkafka.so", "TarnLibrdkafka", "Kafka library"))();
  return library;
}

OptionMap SettingsFor(const std::string& servers, const OptionMap& options, bool reads_secrets) {
  // Each partition has a queue of its own, which is small, and is soon filled again.
  OptionMap settings = {
      {"bootstrap.servers", servers},        {"client.id", "tarn"},
      {"isolation.level", "read_committed"}, {"auto.offset.reset", "error"},
      {"enable.auto.commit", "false"},       {"auto.commit.enable", "false"},
      {"enable.auto.offset.store", "false"}, {"enable.partition.eof", "true"},
      {"enable.metrics.push", "false"},      {"check.crcs", "true"},
      {"fetch.wait.max.ms", "10"},           {"fetch.queue.backoff.ms", "2"},
      {"fetch.error.backoff.ms", "20"},      {"queued.max.messages.kbytes", "4096"},
      {"reconnect.backoff.max.ms", "1000"},  {"socket.keepalive.enable", "true"},
      {"socket.nagle.disable", "true"},      {"ssl.ca.location", "probe"}};
  constexpr std::pair<const char*, const char*> kPassedOn[] = {
      {"ssl_ca", "ssl.ca.location"},
      {"ssl_cert", "ssl.certificate.location"},
      {"ssl_key", "ssl.key.location"},
      {"user", "sasl.username"}};
  for (const auto& [option, setting] : kPassedOn) {
    if (options.contains(option)) settings[setting] = options.at(option);
  }
  const bool logs_in = options.contains("user");
  const bool has_files = options.contains("ssl_ca") || options.contains("ssl_cert");
  const std::string protocol = settings["security.protocol"] =
      FindWord(options, "security_protocol", {"plaintext", "ssl", "sasl_plaintext", "sasl_ssl"})
          .value_or(logs_in     ? "sasl_ssl"
                    : has_files ? "ssl"
                                : "plaintext");
  if (logs_in != protocol.starts_with("sasl") || logs_in != options.contains("password"))
    Fail(sqlstate::kBadParameter,
         "The options 'user' and 'password' go together, and with a 'security_protocol' that has "
         "SASL");
  const std::optional<std::string> mechanism = FindChoice<std::string>(
      options, "sasl_mechanism",
      {{"plain", "PLAIN"}, {"scram-sha-256", "SCRAM-SHA-256"}, {"scram-sha-512", "SCRAM-SHA-512"}});
  if (logs_in) settings["sasl.mechanism"] = mechanism.value_or("PLAIN");
  if (reads_secrets && logs_in)
    settings["sasl.password"] = catalog::ReadSecret(options, "password");
  if (reads_secrets && options.contains("ssl_key_password"))
    settings["ssl.key.password"] = catalog::ReadSecret(options, "ssl_key_password");
  return settings;
}

Client::Client(const OptionMap& settings)
    : servers_(settings.at("bootstrap.servers")), handle_(nullptr, kafka_.rd_kafka_destroy) {
  Owned<rd_kafka_conf_t> conf(kafka_.rd_kafka_conf_new(), kafka_.rd_kafka_conf_destroy);
  std::array<char, 512> problem{};
  for (const auto& [name, value] : settings) {
    if (kafka_.rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), problem.data(),
                                 problem.size()) != RD_KAFKA_CONF_OK)
      Fail(sqlstate::kBadParameter, "Kafka's client refuses its setting {}", name);
  }
  kafka_.rd_kafka_conf_set_opaque(conf.get(), this);
  kafka_.rd_kafka_conf_set_log_cb(conf.get(),
                                  [](const rd_kafka_t*, int, const char*, const char*) {});
  kafka_.rd_kafka_conf_set_error_cb(conf.get(), [](rd_kafka_t*, int code, const char* reason,
                                                   void* opaque) {
    Client& self = *static_cast<Client*>(opaque);
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || self.is_refused_) return;
    self.last_error_ = AsText(reason);
    self.is_refused_ = code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL;
  });
  handle_.reset(kafka_.rd_kafka_new(RD_KAFKA_CONSUMER, conf.get(), problem.data(), problem.size()));
  if (!handle_)
    Fail(sqlstate::kBadParameter, "Kafka's client cannot start: {}", AsText(problem.data()));
  static_cast<void>(
      conf.release());  // NOLINT(bugprone-unused-return-value): the handle now owns it
}

void Client::CheckWait(const Patience& patience, int64_t start_ms, rd_kafka_resp_err_t code) {
  kafka_.rd_kafka_poll(handle(), 0);
  if (patience.is_stopped && patience.is_stopped())
    Fail(sqlstate::kCancelled, "The wait for kafka://{} was stopped", servers_);
  if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
    Fail(sqlstate::kPermission,
         "kafka://{} does not let the user read the topic. Allow Describe and Read on it.",
         servers_);
  if (!is_refused_ && NowMillis() - start_ms < patience.millis) return;
  Fail(sqlstate::kConnectionFailed, "Cannot read from kafka://{}: {}", servers_,
       last_error_.empty() ? kafka_.rd_kafka_err2str(code) : last_error_);
}

void Client::Retry(const Patience& patience,
                   const std::function<rd_kafka_resp_err_t(int)>& attempt) {
  constexpr int kLongestAttemptMs = 4'000;
  const int64_t start_ms = NowMillis();
  for (int limit_ms = 500;; limit_ms = std::min(2 * limit_ms, kLongestAttemptMs)) {
    const rd_kafka_resp_err_t code = attempt(limit_ms);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) break;
    CheckWait(patience, start_ms, code);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  kafka_.rd_kafka_poll(handle(), 0);
  last_error_.clear();
  is_refused_ = false;
}

Owned<rd_kafka_event_t> Client::Ask(const Patience& patience, const AdminCall& call) {
  const Owned<rd_kafka_queue_t> queue(kafka_.rd_kafka_queue_new(handle()),
                                      kafka_.rd_kafka_queue_destroy);
  Owned<rd_kafka_event_t> result(nullptr, kafka_.rd_kafka_event_destroy);
  Retry(patience, [&](int limit_ms) {
    const Owned<rd_kafka_AdminOptions_t> options(
        kafka_.rd_kafka_AdminOptions_new(handle(), RD_KAFKA_ADMIN_OP_ANY),
        kafka_.rd_kafka_AdminOptions_destroy);
    kafka_.rd_kafka_AdminOptions_set_request_timeout(options.get(), limit_ms, nullptr, 0);
    call(options.get(), queue.get());
    result.reset(kafka_.rd_kafka_queue_poll(queue.get(), /*timeout_ms=*/-1));
    return result ? kafka_.rd_kafka_event_error(result.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
  });
  return result;
}

}  // namespace tarn::connector::kafka
