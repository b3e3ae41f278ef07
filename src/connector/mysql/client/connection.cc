#include "connector/mysql/client/connection.h"

#include <charconv>
#include <thread>

#include "base/sql_tokens.h"
#include "base/text.h"
#include "connector/mysql/wire.h"

namespace tarn::connector::mysql {
namespace {

// The server may have other defaults for any of these. The timeouts are long, since a reader pauses
// while Tarn commits.
constexpr const char* kCommonSettings = R"(
    SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = '', autocommit = 1, completion_type = 0,
        sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_auto_is_null = 0,
        sql_quote_show_create = 1, sql_buffer_result = 0, net_write_timeout = 86400,
        wait_timeout = 86400, lock_wait_timeout = 86400, )";
constexpr const char* kMysqlSettings = R"(
    max_execution_time = 0, cte_max_recursion_depth = 1000,
    range_optimizer_max_mem_size = 0, transaction_isolation = 'REPEATABLE-READ')";
constexpr const char* kMariadbSettings = R"(
    max_statement_time = 0, in_predicate_conversion_threshold = 0, idle_transaction_timeout = 0,
    idle_readonly_transaction_timeout = 0, max_recursive_iterations = 1000,
    tx_isolation = 'REPEATABLE-READ')";

int ParseVersion(std::string_view text) {
  // MariaDB 10 puts this in front, for the sake of old replicas.
  if (text.starts_with("5.5.5-")) text.remove_prefix(6);
  int version = 0;
  const char* next = text.begin();
  for (int i = 0; i < 3; ++i) {
    uint8_t part = 0;
    next = std::from_chars(next, text.end(), part).ptr;
    next += next != text.end() ? 1 : 0;
    version = version * 100 + part;
  }
  return version;
}

bool IsEndOfRows(std::string_view packet) {
  return packet.starts_with('\xFE') && packet.size() < 9;
}

}  // namespace

Connection::Connection(const Access& access)
    : channel_(Settings::From(access.address), access.is_stopped) {
  const std::string version = LogIn(channel_);
  is_mariadb_ = version.find("MariaDB") != version.npos;
  version_ = ParseVersion(version);
  if (version_ < (is_mariadb_ ? 100'500 : 80'014)) {
    Fail(sqlstate::kUnsupported,
         "{} has the version {}, and a replica needs MySQL 8.0.14, MariaDB 10.5, or later", uri(),
         version);
  }
  Query(std::string(kCommonSettings) + (is_mariadb_ ? kMariadbSettings : kMysqlSettings));
}

// A server logs each connection that ends without a goodbye.
Connection::~Connection() {
  try {
    if (is_idle_) channel_.Command("\1");
  } catch (const Error&) {
    return;
  }
}

void Connection::Stream(const std::string& sql,
                        const std::function<void(std::span<Cell>)>& consume) {
  if (!std::exchange(is_idle_, false)) channel_.FailLost("an earlier query was given up");
  const auto read = [&] {
    const std::string_view packet = channel_.Read();
    is_idle_ = packet.starts_with('\xFF');
    ServerError::Check(channel_, packet);
    return packet;
  };
  channel_.Command("\3" + sql);
  std::vector<Cell> cells;
  if (!read().starts_with('\0')) {
    while (!IsEndOfRows(read())) cells.emplace_back();
    for (std::string_view packet; !IsEndOfRows(packet = read());) {
      ByteReader reader(packet);
      for (Cell& cell : cells) {
        const bool is_null = !reader.done() && packet[packet.size() - reader.remaining()] == '\xFB';
        if (is_null) reader.Take(1);
        cell = is_null ? Cell() : Cell{.kind = Cell::kText, .text = TakePackedText(reader)};
      }
      consume(cells);
    }
  }
  is_idle_ = true;
}

std::vector<Connection::Row> Connection::Query(const std::string& sql) {
  std::vector<Row> rows;
  Stream(sql, [&](std::span<Cell> cells) {
    Row& row = rows.emplace_back();
    for (const Cell& cell : cells) row.emplace_back(cell.text);
  });
  return rows;
}

Connection::Row Connection::QueryRow(const std::string& sql) {
  std::vector<Row> rows = Query(sql);
  if (rows.size() != 1)
    Fail(sqlstate::kProtocol, "{} gave {} rows in place of one", uri(), rows.size());
  return std::move(rows[0]);
}

void Connection::StartStream(std::string_view command) {
  is_idle_ = false;
  channel_.Command(command);
}

void Connection::Pause(int64_t millis) const {
  constexpr int64_t kStepMs = 50;
  for (; millis > 0; millis -= kStepMs) {
    channel_.CheckStopped();
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min(millis, kStepMs)));
  }
}

std::string Backquote(std::string_view name) { return Enclose(name, '`'); }

std::string TextLiteral(std::string_view utf8) { return "_utf8mb4 " + BytesLiteral(utf8); }

std::string BytesLiteral(std::string_view bytes) { return Format("X'{}'", ToHex(bytes)); }

uint64_t ToUnsigned(std::string_view text) {
  uint64_t number = 0;
  if (const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
      error != std::errc() || end != text.end())
    Fail(sqlstate::kProtocol, "The source gave '{}' for a number", Excerpt(text));
  return number;
}

}  // namespace tarn::connector::mysql
