#include "connector/mysql/server.h"

#include <algorithm>

#include "base/text.h"

namespace tarn::connector::mysql {

Server::Server(const Access& access)
    : access_(access), connection_(access), id_(ReadServerId(connection_)) {
  const Connection::Row row = connection_.QueryRow("SELECT database(), @@lower_case_table_names");
  database_ = row.at(0);
  folds_case_ = row.at(1) != "0";
}

std::string ReadServerId(Connection& connection) {
  return connection.QueryValue(connection.is_mariadb() ? "SELECT @@global.server_id"
                                                       : "SELECT @@server_uuid");
}

std::string LockNameOf(const std::string& replica_id) { return TextLiteral("tarn_" + replica_id); }

bool Server::IsRead(const std::string& replica_id) {
  return !connection_.QueryValue(Format("SELECT is_used_lock({})", LockNameOf(replica_id))).empty();
}

Connection::Row Server::ReadStatus() {
  const bool has_new_words = !connection_.is_mariadb() && connection_.version() >= 80'200;
  std::vector<Connection::Row> rows =
      connection_.Query(has_new_words ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");
  if (rows.empty()) Fail(sqlstate::kLogGap, "{} has turned its binary log off", connection_.uri());
  return std::move(rows[0]);
}

std::vector<std::string> Server::FindSettingProblems() {
  const bool is_mariadb = connection_.is_mariadb();
  const Connection::Row row = connection_.QueryRow(
      Format("SELECT @@log_bin, @@global.binlog_format, @@global.binlog_row_metadata, {}",
             is_mariadb ? "'ON'" : "@@gtid_mode"));
  std::vector<std::string> problems;
  const auto need = [&](std::string_view name, const std::string& value, std::string_view wanted) {
    if (value == wanted) return;
    problems.push_back(
        Format("The source's {0} is {1}. {3}: SET {4} {0} = {2};", name, value, wanted,
               is_mariadb ? "Put this in the server's configuration too, and run" : "Run",
               is_mariadb ? "GLOBAL" : "PERSIST"));
  };
  if (row[0] != "1")
    problems.emplace_back(
        "The source has no binary log. Add log_bin to its configuration, and restart it.");
  need("binlog_format", row[1], "ROW");
  need("binlog_row_metadata", row[2], "FULL");
  if (row[3] != "ON") {
    problems.push_back(
        Format("The source's gtid_mode is {}. Run: SET PERSIST enforce_gtid_consistency = ON;{}{} "
               "SET PERSIST gtid_mode = ON;",
               row[3], row[3] == "OFF" ? " SET PERSIST gtid_mode = OFF_PERMISSIVE;" : "",
               row[3] != "ON_PERMISSIVE" ? " SET PERSIST gtid_mode = ON_PERMISSIVE;" : ""));
  }
  // What MySQL applies without logging it counts as purged, and so shows as a gap.
  if (is_mariadb && connection_.QueryValue("SELECT @@log_slave_updates") != "1" &&
      connection_.QueryRow("SHOW GLOBAL STATUS LIKE 'Slaves_running'").at(1) != "0") {
    problems.emplace_back(
        "The source is itself a replica, and does not log what it applies. Add log_slave_updates "
        "to "
        "its configuration, and restart it.");
  }
  return problems;
}

std::vector<std::string> Server::FindProblems() {
  std::vector<std::string> problems = FindSettingProblems();
  if (connection_.QueryValue("SELECT @@log_bin") != "1") return problems;
  try {
    if (const Connection::Row status = ReadStatus();
        !status.at(2).empty() || !status.at(3).empty()) {
      problems.emplace_back(
          "The source filters its log by each session's default database, and so can leave out a "
          "TRUNCATE. Remove binlog-do-db and binlog-ignore-db from its configuration, and restart "
          "it.");
    }
    // Only a request for the log shows whether the user may make one. This one names no real file.
    constexpr char kDumpCommand = 0x12;
    Connection probe(access_);
    probe.StartStream(kDumpCommand + std::string("\4\0\0\0\1\0\0\0\0\0?", 11));
    ServerError::Check(probe.channel(), probe.channel().Read());
  } catch (const ServerError& error) {
    constexpr int kLogError = 1236;
    if (error.code == kLogError) return problems;
    if (error.sqlstate() != sqlstate::kPermission && error.code != 1045) throw;
    const std::string user = connection_.QueryValue("SELECT current_user()");
    const size_t at = user.rfind('@');
    problems.push_back(
        Format("The user {} may not read the log. Run: GRANT REPLICATION SLAVE, REPLICATION CLIENT "
               "ON *.* TO {}@{};",
               user, Backquote(user.substr(0, at)), Backquote(user.substr(at + 1))));
  }
  return problems;
}

std::map<int64_t, LogFile> Server::ListFiles() {
  ReadStatus();
  std::map<int64_t, LogFile> files;
  for (const Connection::Row& row : connection_.Query("SHOW BINARY LOGS"))
    files[Coordinates::NumberOf(row.at(0))] = {.name = row[0], .size = ToUnsigned(row.at(1))};
  if (files.empty()) Fail(sqlstate::kProtocol, "{} lists no file of its log", connection_.uri());
  return files;
}

Coordinates Server::FindEnd() {
  const Connection::Row status = ReadStatus();
  return {.file = Coordinates::NumberOf(status.at(0)), .offset = ToUnsigned(status.at(1))};
}

Coordinates Server::FindSnapshotEnd() {
  Coordinates end;
  for (const Connection::Row& row : connection_.Query("SHOW STATUS LIKE 'binlog_snapshot_%'")) {
    if (EqualsFolded(row.at(0), "binlog_snapshot_file"))
      end.file = Coordinates::NumberOf(row.at(1));
    if (EqualsFolded(row.at(0), "binlog_snapshot_position")) end.offset = ToUnsigned(row.at(1));
  }
  return end;
}

Coordinates Server::AwaitVisibleEnd() {
  const Coordinates end = FindEnd();
  // A MySQL session owns its transaction's GTID from before the log has it until after the commit.
  const auto list_committing = [&] {
    std::set<std::string> owned;
    for (const std::string& item :
         Split(connection_.QueryValue("SELECT @@global.gtid_owned"), ',')) {
      const std::vector<std::string> parts = Split(Trim(item), ':');
      std::string source = parts[0];
      for (const std::string& part : std::span(parts).subspan(1)) {
        if (part.find('#') == part.npos)
          source = parts[0] + part;
        else
          owned.insert(source + part);
      }
    }
    return owned;
  };
  std::set<std::string> awaited;
  if (!connection_.is_mariadb()) awaited = list_committing();
  for (int64_t pause_ms = 1; connection_.is_mariadb() ? FindSnapshotEnd() < end : !awaited.empty();
       pause_ms = std::min<int64_t>(2 * pause_ms, 100)) {
    connection_.Pause(pause_ms);
    if (awaited.empty()) continue;
    const std::set<std::string> owned = list_committing();
    std::erase_if(awaited, [&](const std::string& gtid) { return !owned.contains(gtid); });
  }
  return end;
}

GtidSet Server::ReadExecuted() {
  return GtidSet::Parse(connection_.QueryValue(connection_.is_mariadb()
                                                   ? "SELECT @@global.gtid_binlog_pos"
                                                   : "SELECT @@global.gtid_executed"));
}

GtidSet Server::ReadExecutedAt(const Coordinates& place) {
  if (!connection_.is_mariadb()) return ReadExecuted();
  const std::string text =
      connection_.QueryValue(Format("SELECT coalesce(binlog_gtid_pos({}, {}), '?')",
                                    TextLiteral(ListFiles()[place.file].name), place.offset));
  if (text == "?")
    Fail(sqlstate::kConnectionFailed, "{} cannot say which transactions its log has",
         connection_.uri());
  return GtidSet::Parse(text);
}

GtidSet Server::ReadPurged() {
  return GtidSet::Parse(
      connection_.is_mariadb() ? "" : connection_.QueryValue("SELECT @@global.gtid_purged"));
}

}  // namespace tarn::connector::mysql
