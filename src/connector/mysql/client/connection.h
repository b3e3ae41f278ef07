#pragma once

#include "connector/database.h"
#include "connector/mysql/client/login.h"

namespace tarn::connector::mysql {

// A session on a MySQL or MariaDB server, with the settings that make values read the same on every
// server. Not thread-safe.
class Connection {
 public:
  explicit Connection(const Access& access);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  using Row = std::vector<std::string>;  // A null is an empty string.

  // Each of these runs one statement.
  std::vector<Row> Query(const std::string& sql);
  Row QueryRow(const std::string& sql);
  std::string QueryValue(const std::string& sql) { return QueryRow(sql).at(0); }
  // If `consume` throws, the connection is of no more use.
  void Stream(const std::string& sql, const std::function<void(std::span<Cell>)>& consume);

  // Sends a command whose answer has no end. Only the channel is of use afterwards.
  void StartStream(std::string_view command);

  // Sleeps between two looks at the server, unless the wait has been stopped.
  void Pause(int64_t millis) const;

  Channel& channel() { return channel_; }
  const std::string& uri() const { return channel_.settings().uri; }
  bool is_mariadb() const { return is_mariadb_; }
  int version() const { return version_; }  // As in 80402.

 private:
  Channel channel_;
  bool is_mariadb_ = false;
  int version_ = 0;
  bool is_idle_ = true;
};

std::string Backquote(std::string_view name);
// Literals in hexadecimal, so that no value can be taken for SQL.
std::string TextLiteral(std::string_view utf8);
std::string BytesLiteral(std::string_view bytes);

// Reads a number that the server has given.
uint64_t ToUnsigned(std::string_view text);

}  // namespace tarn::connector::mysql
