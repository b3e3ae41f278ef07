#include "connector/postgres/connection.h"

#include <poll.h>

#include <charconv>
#include <thread>

#include "base/error.h"
#include "base/module.h"
#include "base/numbers.h"
#include "base/sql_tokens.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::connector::postgres {
namespace {

constexpr int kOldestVersion = 140'000;
constexpr int kLongestWaitMs = 100;

const Libpq& TheLibpq() {
  static const Libpq& libpq = *reinterpret_cast<decltype(&TarnLibpq)>(
      LoadModule("libtarn_libpq.so", "TarnLibpq", "PostgreSQL library"))();
  return libpq;
}

// A role or a database may have other defaults for any of these. With row security off, a query
// fails rather than leave out rows. No commit of Tarn's waits for a standby. lc_monetary is left
// alone, since it gives stored money its scale.
constexpr const char* kSessionSettings = R"(
    SET search_path = pg_catalog; SET DateStyle = ISO; SET IntervalStyle = postgres;
    SET TimeZone = UTC; SET extra_float_digits = 3; SET bytea_output = hex;
    SET standard_conforming_strings = on; SET array_nulls = on; SET row_security = off;
    SET client_min_messages = warning; SET synchronous_commit = local; SET jit = off;
    SET max_parallel_workers_per_gather = 0; SET default_transaction_isolation = 'read committed';
    SET default_transaction_read_only = off; SET statement_timeout = 0; SET lock_timeout = 0;
    SET idle_session_timeout = 0; SET idle_in_transaction_session_timeout = 0)";

std::string OneLine(std::string_view message) {
  std::vector<std::string> lines;
  for (const std::string& line : Split(AsText(message), '\n')) {
    if (!Trim(line).empty()) lines.emplace_back(Trim(line));
  }
  return Join(lines, " ");
}

}  // namespace

Connection::Connection(const Access& access, bool is_for_replication)
    : pq_(TheLibpq()),
      access_(access),
      connection_(nullptr, pq_.PQfinish),
      message_(nullptr, pq_.PQfreemem) {
  // The URI overrides the settings before it, and not those after it. An empty value is ignored.
  const std::vector<std::pair<const char*, const char*>> settings = {
      {"fallback_application_name", "tarn"},
      {"target_session_attrs", "primary"},
      {"connect_timeout", "10"},
      {"keepalives_idle", "30"},
      {"keepalives_interval", "10"},
      {"tcp_user_timeout", "60000"},
      {"dbname", access.address.uri.c_str()},
      {"password", access.address.password.c_str()},
      {"client_encoding", "UTF8"},
      {"replication", is_for_replication ? "database" : "false"},
      {nullptr, nullptr}};
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : settings) {
    keys.push_back(key);
    values.push_back(value);
  }
  connection_.reset(pq_.PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1));
  if (pq_.PQstatus(connection_.get()) != CONNECTION_OK) {
    Fail(sqlstate::kConnectionFailed, "Cannot connect to {}: {}", access.address.uri,
         OneLine(pq_.PQerrorMessage(connection_.get())));
  }
  pq_.PQsetNoticeReceiver(
      connection_.get(),
      [](void* argument, const PGresult* notice) {
        Connection& self = *static_cast<Connection*>(argument);
        const char* file = self.pq_.PQresultErrorField(notice, PG_DIAG_SOURCE_FILE);
        const char* message = self.pq_.PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);
        if (file != nullptr && message != nullptr && std::string_view(file) == "pgoutput.c" &&
            self.plugin_warning_.empty())
          self.plugin_warning_ = OneLine(message);
      },
      this);
  if (version() < kOldestVersion) {
    Fail(sqlstate::kUnsupported, "{} is PostgreSQL {}, and a replica needs 14 or later",
         access.address.uri, version() / 10'000);
  }
  Query(kSessionSettings);
  if (version() >= 170'000) Query("SET transaction_timeout = 0");
  // The server would end the whole stream at a value that is not UTF-8. Tarn stops one table.
  if (const char* encoding = pq_.PQparameterStatus(connection_.get(), "server_encoding");
      encoding != nullptr && std::string_view(encoding) == "SQL_ASCII")
    Query("SET client_encoding = SQL_ASCII");
  try {
    // This ends a query whose client has died while the query waits for a lock.
    Query("SET client_connection_check_interval = '1s'");
  } catch (const Error& error) {
    // Some operating systems cannot do that.
    if (error.sqlstate() != sqlstate::kBadParameter) throw;
  }
}

void Connection::FailLost() const {
  Fail(sqlstate::kConnectionFailed, "The connection to {} was lost: {}", access_.address.uri,
       OneLine(pq_.PQerrorMessage(connection_.get())));
}

void Connection::FailWith(const PGresult& result) const {
  const char* state = pq_.PQresultErrorField(&result, PG_DIAG_SQLSTATE);
  const char* message = pq_.PQresultErrorField(&result, PG_DIAG_MESSAGE_PRIMARY);
  if (state == nullptr || message == nullptr ||
      std::string_view(state).size() != sqlstate::kBadState.size())
    FailLost();
  const char* detail = pq_.PQresultErrorField(&result, PG_DIAG_MESSAGE_DETAIL);
  // The server's "cancelled" must not be taken for a stop that Tarn's user asked for.
  const bool is_interrupted = std::string_view(state).starts_with("57");
  Fail(is_interrupted ? sqlstate::kConnectionFailed : state, "{} says: {}{}", access_.address.uri,
       OneLine(message), detail != nullptr ? ". " + OneLine(detail) : "");
}

void Connection::Send(const std::string& sql, const Parameters& parameters) {
  std::vector<const char*> values;
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  const int is_sent =
      parameters.empty()
          ? pq_.PQsendQuery(connection_.get(), sql.c_str())
          : pq_.PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()),
                                  nullptr, values.data(), nullptr, nullptr, 0);
  if (is_sent == 0) FailLost();
}

// Reads what the server has sent, and returns false if it sends nothing within `wait_ms`.
bool Connection::Await(int wait_ms) {
  if (access_.is_stopped && access_.is_stopped())
    Fail(sqlstate::kCancelled, "The wait for {} was stopped", access_.address.uri);
  pollfd socket{.fd = pq_.PQsocket(connection_.get()), .events = POLLIN};
  if (socket.fd < 0) FailLost();
  const bool is_ready = ::poll(&socket, 1, wait_ms) > 0;
  // TLS may hold decrypted bytes that the socket does not show.
  if (pq_.PQconsumeInput(connection_.get()) == 0) FailLost();
  return is_ready;
}

Connection::Owned<PGresult> Connection::NextResult(const std::function<void()>& on_slow) {
  constexpr int64_t kSlowMs = 1'000;
  std::optional<int64_t> slow_at_ms;
  if (on_slow) slow_at_ms = NowMillis() + kSlowMs;
  while (pq_.PQisBusy(connection_.get()) != 0) {
    Await(kLongestWaitMs);
    if (!slow_at_ms || NowMillis() < *slow_at_ms) continue;
    slow_at_ms.reset();
    on_slow();
  }
  return {pq_.PQgetResult(connection_.get()), pq_.PQclear};
}

// Reads every result of the query that was sent, so that the connection is usable after an error.
void Connection::Receive(const RowConsumer& consume, const std::function<void()>& on_slow) {
  Owned<PGresult> failure(nullptr, pq_.PQclear);
  std::vector<Cell> cells;
  while (Owned<PGresult> result = NextResult(on_slow)) {
    const ExecStatusType status = pq_.PQresultStatus(result.get());
    if (status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) return;
    if (status == PGRES_COPY_IN) {
      Fail(sqlstate::kConnectionFailed, "{} has ended the stream", access_.address.uri);
    }
    if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE) {
      // After an error that ends the session, there are no more results to read.
      const char* severity = pq_.PQresultErrorField(result.get(), PG_DIAG_SEVERITY_NONLOCALIZED);
      if (severity == nullptr || std::string_view(severity) != "ERROR") FailWith(*result);
      failure = std::move(result);
      continue;
    }
    cells.resize(pq_.PQnfields(result.get()));
    for (int row = 0; row < pq_.PQntuples(result.get()); ++row) {
      for (int i = 0; Cell& cell : cells) {
        cell = {.kind = pq_.PQgetisnull(result.get(), row, i) != 0 ? Cell::kNull : Cell::kText,
                .text = {pq_.PQgetvalue(result.get(), row, i),
                         static_cast<size_t>(pq_.PQgetlength(result.get(), row, i))}};
        ++i;
      }
      consume(cells);
    }
  }
  if (failure) FailWith(*failure);
}

std::vector<Connection::Row> Connection::Query(const std::string& sql, const Parameters& parameters,
                                               const std::function<void()>& on_slow) {
  std::vector<Row> rows;
  Send(sql, parameters);
  Receive(
      [&](std::span<const Cell> cells) {
        Row& row = rows.emplace_back();
        for (const Cell& cell : cells) row.emplace_back(cell.text);
      },
      on_slow);
  return rows;
}

std::string Connection::QueryValue(const std::string& sql, const Parameters& parameters) {
  const std::vector<Row> rows = Query(sql, parameters);
  if (rows.size() != 1 || rows[0].empty())
    Fail(sqlstate::kProtocol, "{} gave {} rows in place of one", access_.address.uri, rows.size());
  return rows[0][0];
}

void Connection::Stream(const std::string& sql, const Parameters& parameters,
                        const RowConsumer& consume) {
  Send(sql, parameters);
  pq_.PQsetSingleRowMode(connection_.get());
  Receive(consume);
}

bool Connection::AwaitAnswer(int wait_ms) {
  if (pq_.PQisBusy(connection_.get()) != 0) Await(wait_ms);
  if (pq_.PQisBusy(connection_.get()) != 0) return false;
  Receive([](std::span<const Cell>) {});
  return true;
}

std::optional<std::span<char>> Connection::ReadCopy(int wait_ms, int gather_ms) {
  char* bytes = nullptr;
  int size = pq_.PQgetCopyData(connection_.get(), &bytes, /*async=*/1);
  if (size == 0 && gather_ms > 0) {
    const bool has_arrived = Await(/*wait_ms=*/0);
    size = pq_.PQgetCopyData(connection_.get(), &bytes, /*async=*/1);
    if (size == 0 && !has_arrived)
      std::this_thread::sleep_for(std::chrono::milliseconds(gather_ms));
  }
  if (size == 0) {
    Await(wait_ms);
    size = pq_.PQgetCopyData(connection_.get(), &bytes, /*async=*/1);
  }
  message_.reset(bytes);
  if (size >= 0) return std::span(bytes, size);
  if (size != -1) FailLost();
  Receive([](std::span<const Cell>) {});
  return std::nullopt;
}

void Connection::WriteCopy(std::string_view message) {
  if (pq_.PQputCopyData(connection_.get(), message.data(), static_cast<int>(message.size())) != 1 ||
      pq_.PQflush(connection_.get()) != 0)
    FailLost();
}

void Connection::EndCopy() {
  if (pq_.PQputCopyEnd(connection_.get(), nullptr) != 1 || pq_.PQflush(connection_.get()) != 0)
    FailLost();
}

std::string QuoteName(std::string_view name) { return Enclose(name, '"'); }

std::string QuoteText(std::string_view text) { return Enclose(text, '\''); }

std::string ArrayOf(std::span<const std::string> values) {
  std::string text = "{";
  for (const std::string& value : values) {
    text += text.size() > 1 ? ",\"" : "\"";
    for (const char c : value) text.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
    text += '"';
  }
  return text + '}';
}

std::string FormatLsn(Position position) {
  return Format("{:X}/{:X}", position >> 32, position & UINT32_MAX);
}

Position ParseLsn(std::string_view text) {
  uint32_t high = 0;
  uint32_t low = 0;
  const char* slash = std::from_chars(text.begin(), text.end(), high, 16).ptr;
  if (slash == text.end() || std::from_chars(slash + 1, text.end(), low, 16).ptr != text.end())
    Fail(sqlstate::kProtocol, "The source gave '{}' for a position in its log", Excerpt(text));
  return Position{high} << 32 | low;
}

int64_t ToInteger(std::string_view text) {
  if (const std::optional<int64_t> number = ParseInteger(text)) return *number;
  Fail(sqlstate::kProtocol, "The source gave '{}' for a number", Excerpt(text));
}

}  // namespace tarn::connector::postgres
