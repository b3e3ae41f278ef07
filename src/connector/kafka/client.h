#pragma once

#include "connector/broker.h"
#include "connector/kafka/librdkafka.h"

namespace tarn::connector::kafka {

const Librdkafka& TheLibrdkafka();

// Owns one of librdkafka's objects.
template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// Returns librdkafka's settings for the options. With `reads_secrets`, they include the secrets.
OptionMap SettingsFor(const std::string& servers, const OptionMap& options, bool reads_secrets);

// One of librdkafka's consumers. It belongs to no group, and commits no offsets. Not thread-safe.
class Client {
 public:
  explicit Client(const OptionMap& settings);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  rd_kafka_t* handle() const { return handle_.get(); }

  // Calls `attempt` with a time limit in milliseconds, until it succeeds or patience runs out.
  void Retry(const Patience& patience, const std::function<rd_kafka_resp_err_t(int)>& attempt);
  // Fails if a wait that began at `start_ms` should end. `code` is the latest sign of what is
  // wrong.
  void CheckWait(const Patience& patience, int64_t start_ms, rd_kafka_resp_err_t code);

  // Sends a request of the admin API, and waits for its result.
  using AdminCall = std::function<void(const rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;
  Owned<rd_kafka_event_t> Ask(const Patience& patience, const AdminCall& call);

 private:
  const Librdkafka& kafka_ = TheLibrdkafka();
  const std::string servers_;
  // librdkafka connects in the background, and reports its troubles through these.
  std::string last_error_;
  bool is_refused_ = false;
  Owned<rd_kafka_t> handle_;
};

}  // namespace tarn::connector::kafka
