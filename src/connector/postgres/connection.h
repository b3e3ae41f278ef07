#pragma once

#include "connector/database.h"
#include "connector/postgres/libpq.h"

namespace tarn::connector::postgres {

// A connection to a PostgreSQL server, whose settings make values print as text_values.h expects.
// An error from the server keeps its SQLSTATE. Not thread-safe.
class Connection {
 public:
  // A row as text, in which a null is empty.
  using Row = std::vector<std::string>;
  using Parameters = std::vector<std::string>;

  // A connection for replication takes that protocol's commands, and no parameters.
  Connection(const Access& access, bool is_for_replication);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // As in 170004, for 17.4.
  int version() const { return pq_.PQserverVersion(connection_.get()); }

  // `on_slow` is called once, if the query takes over a second.
  std::vector<Row> Query(const std::string& sql, const Parameters& parameters = {},
                         const std::function<void()>& on_slow = {});
  // Returns the first value of a query that gives one row.
  std::string QueryValue(const std::string& sql, const Parameters& parameters = {});
  // Like Query, but holds only one row at a time.
  void Stream(const std::string& sql, const Parameters& parameters, const RowConsumer& consume);

  // Sends a statement, and does not wait for it.
  void Send(const std::string& sql, const Parameters& parameters = {});
  // Returns false if the statement that was sent has no answer within `wait_ms`. Discards its rows.
  bool AwaitAnswer(int wait_ms);

  // After a statement that starts a copy, returns the next CopyData message, which lasts until the
  // next call, or an empty span if none comes within `wait_ms`. Returns nothing once the server has
  // ended the copy. If nothing has arrived, the wait begins with a sleep of `gather_ms`, in which
  // messages can gather.
  std::optional<std::span<char>> ReadCopy(int wait_ms, int gather_ms = 0);
  void WriteCopy(std::string_view message);
  void EndCopy();

  // The first warning that pgoutput has sent, if any. Its SQLSTATE does not tell it from the
  // warning that a standby is down.
  const std::string& plugin_warning() const { return plugin_warning_; }

 private:
  template <typename T>
  using Owned = std::unique_ptr<T, void (*)(T*)>;

  bool Await(int wait_ms);
  Owned<PGresult> NextResult(const std::function<void()>& on_slow = {});
  void Receive(const RowConsumer& consume, const std::function<void()>& on_slow = {});
  [[noreturn]] void FailLost() const;
  [[noreturn]] void FailWith(const PGresult& result) const;

  const Libpq& pq_;
  const Access access_;
  Owned<PGconn> connection_;
  Owned<void> message_;
  std::string plugin_warning_;
};

std::string QuoteName(std::string_view name);
// A string literal, for a statement that takes no parameters.
std::string QuoteText(std::string_view text);
// The text of an array of `values`, for a parameter.
std::string ArrayOf(std::span<const std::string> values);

// A position as PostgreSQL prints it, as in 16/B374D848.
std::string FormatLsn(Position position);
Position ParseLsn(std::string_view text);

// Converts a number that the server has printed.
int64_t ToInteger(std::string_view text);

}  // namespace tarn::connector::postgres
