#include "connector/postgres/backlog.h"

#include "encoding/pgwire/message.h"

namespace tarn::connector::postgres {
namespace {

constexpr int64_t kMiB = int64_t{1} << 20;
constexpr int64_t kMinBacklogBytes = 8 * kMiB;
// The server keeps a step's messages in a temporary file before it sends them.
constexpr uint64_t kFirstStepBytes = 16 * kMiB;
constexpr uint64_t kMaxStepBytes = 128 * kMiB;
constexpr uint64_t kMaxExpansion = 4;
// Each step reads the log again from the slot's restart position, which an open transaction holds.
constexpr int64_t kMaxRereadBytes = 1'024 * kMiB;

// While the backlog is read, the slot is moved with pg_replication_slot_advance. Before the
// releases of May 2025, that could let VACUUM remove catalog rows which the slot still needed.
bool AdvancesSafely(int version) {
  constexpr std::array kFixes = {140'018, 150'013, 160'009, 170'005};
  return std::ranges::none_of(
      kFixes, [&](int fix) { return version / 10'000 == fix / 10'000 && version < fix; });
}

// A server can be set to hold back changes until its standbys have them. It does not do so for a
// copy of the slot.
bool HasBacklog(Connection& server, const std::string& slot, Position start) {
  return server.QueryValue(Format(
             R"(SELECT EXISTS (
                  SELECT FROM pg_replication_slots
                  WHERE slot_name = {0} AND pg_current_wal_flush_lsn() - '{1}'::pg_lsn >= {2}
                    AND confirmed_flush_lsn - restart_lsn <= {3}
                    AND concat(current_setting('synchronized_standby_slots', true),
                               current_setting('pg_failover_slots.standby_slot_names', true)) = ''))",
             QuoteText(slot), FormatLsn(start), kMinBacklogBytes, kMaxRereadBytes)) == "t";
}

}  // namespace

Backlog::Backlog(const Access& access, const std::string& slot, const std::string& publication,
                 Position start)
    : connection_(access, /*is_for_replication=*/false),
      copy_(CopyOf(slot)),
      publication_(publication),
      position_(start),
      step_bytes_(kFirstStepBytes) {}

std::unique_ptr<Backlog> Backlog::Open(const Access& access, Connection& server,
                                       const std::string& slot, const std::string& publication,
                                       Position start) {
  if (!AdvancesSafely(server.version()) || !HasBacklog(server, slot, start)) return nullptr;
  try {
    std::unique_ptr<Backlog> backlog(new Backlog(access, slot, publication, start));
    Connection& connection = backlog->connection_;
    // After a failover, the same address leads to a server whose log has not been checked.
    const std::string started = "SELECT pg_postmaster_start_time()";
    if (connection.QueryValue(started) != server.QueryValue(started)) return nullptr;
    connection.Query("SELECT pg_copy_logical_replication_slot($1, $2, true)",
                     {slot, backlog->copy_});
    // This fails if another process has moved the slot past `start`.
    connection.Query("SELECT pg_replication_slot_advance($1, $2)",
                     {backlog->copy_, FormatLsn(start)});
    backlog->BeginStep();
    return backlog;
  } catch (const Error& error) {
    if (error.sqlstate() == sqlstate::kCancelled) throw;
    return nullptr;
  }
}

void Backlog::BeginStep() {
  received_bytes_ = 0;
  is_answered_ = false;
  connection_.Send(Format(
      R"(COPY (SELECT data FROM pg_logical_slot_get_binary_changes(
                 {}, '{}', NULL, 'proto_version', '1', 'publication_names', {}))
         TO STDOUT (FORMAT binary))",
      QuoteText(copy_), FormatLsn(position_ + step_bytes_), QuoteText(QuoteName(publication_))));
}

// Returns the value in a row of COPY's binary format. The header comes with the first row.
std::string_view Backlog::Unwrap(std::span<char> row) {
  constexpr int kSignatureAndFlagsBytes = 15;
  constexpr int16_t kTrailer = -1;
  pgwire::WireReader reader({row.data(), row.size()});
  if (received_bytes_ == 0) {
    reader.Take(kSignatureAndFlagsBytes);
    reader.Take(reader.Get<int32_t>());  // Skips the header's extension.
  }
  received_bytes_ += row.size();
  if (reader.Get<int16_t>() == kTrailer) return {};
  const std::string_view value = reader.Take(reader.Get<int32_t>());
  reader.End();
  return value;
}

// Returns whether another step pays. None does once a transaction has been too large for the
// server's memory, since each step would spill it to disk again.
bool Backlog::EndStep() {
  const Connection::Row row = connection_
                                  .Query(Format(R"(
      SELECT confirmed_flush_lsn,
             pg_current_wal_flush_lsn() - confirmed_flush_lsn >= {}
               AND confirmed_flush_lsn - restart_lsn <= {} AND coalesce(spill_txns, 0) = 0
      FROM pg_replication_slots LEFT JOIN pg_stat_replication_slots USING (slot_name)
      WHERE slot_name = $1)",
                                                kMinBacklogBytes, kMaxRereadBytes),
                                         {copy_})
                                  .at(0);
  position_ = ParseLsn(row[0]);
  return row[1] == "t" && received_bytes_ <= kMaxExpansion * step_bytes_;
}

std::optional<std::string_view> Backlog::Read(int wait_ms) try {
  if (!is_answered_) is_answered_ = connection_.AwaitAnswer(wait_ms);
  if (!is_answered_) return "";
  if (const std::optional<std::span<char>> row = connection_.ReadCopy(wait_ms))
    return row->empty() ? "" : Unwrap(*row);
  if (!EndStep()) return std::nullopt;
  step_bytes_ = std::min(2 * step_bytes_, kMaxStepBytes);
  BeginStep();
  return "";
} catch (const Error& error) {
  // The server decodes a whole step before it sends any of it. If that fails, as it does for want
  // of temporary space, the stream reads the same log.
  if (received_bytes_ > 0 || error.sqlstate() == sqlstate::kCancelled) throw;
  return std::nullopt;
}

}  // namespace tarn::connector::postgres
