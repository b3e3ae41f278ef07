#include "connector/postgres/backlog.h"

#include <thread>
#include <utility>

#include "encoding/pgwire/message.h"

namespace tarn::connector::postgres {
namespace {

constexpr int64_t kMiB = int64_t{1} << 20;
constexpr int64_t kMinBacklogBytes = 8 * kMiB;
// The server keeps a step's messages in a temporary file before it sends them.
constexpr uint64_t kFirstStepBytes = 16 * kMiB;
constexpr uint64_t kMaxStepBytes = 128 * kMiB;
// Each step reads the log again from the slot's restart position, which an open transaction holds.
constexpr int64_t kMaxRereadBytes = 1'024 * kMiB;

// While the backlog is read, the slot is moved with pg_replication_slot_advance. Before the
// releases of May 2025, that could let VACUUM remove catalog rows which the slot still needed.
bool AdvancesSafely(int version) {
  constexpr std::array kFixes = {140'018, 150'013, 160'009, 170'005};
  return std::ranges::none_of(
      kFixes, [&](int fix) { return version / 10'000 == fix / 10'000 && version < fix; });
}

std::string IsFarBehind(const std::string& position) {
  return Format("pg_current_wal_flush_lsn() - {} >= {}", position, kMinBacklogBytes);
}

// The condition on a row of pg_replication_slots under which its log may be read through SQL. A
// server can be set to hold back changes until its standbys have them, but it does not do so for a
// copy of the slot.
std::string MayUseSql() {
  return Format(
      R"(confirmed_flush_lsn - restart_lsn <= {}
         AND concat(current_setting('synchronized_standby_slots', true),
                    current_setting('pg_failover_slots.standby_slot_names', true)) = '')",
      kMaxRereadBytes);
}

// Compressed values can make the temporary file hundreds of times as large as their log, so it must
// have a limit. Only some roles may set one. The other settings end the session of a machine that
// has died, which frees the copy of the slot.
constexpr const char* kBacklogSettings = R"(
    SELECT set_config('temp_file_limit', '1GB', false) WHERE current_setting('temp_file_limit') = '-1';
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_user_timeout = '60s')";

}  // namespace

// A pooler would keep an ordinary session, and its temporary slot, after Tarn has left.
Backlog::Backlog(const Access& access, const std::string& slot, const std::string& publication,
                 Position start)
    : connection_(access, /*is_for_replication=*/true),
      slot_(slot),
      publication_(publication),
      position_(start),
      slot_position_(start),
      step_bytes_(kFirstStepBytes) {}

std::unique_ptr<Backlog> Backlog::Open(const Access& access, Connection& server,
                                       const std::string& slot, const std::string& publication,
                                       Position start) {
  const std::string from = QuoteText(FormatLsn(start)) + "::pg_lsn";
  const std::string behind =
      Format("SELECT FROM pg_replication_slots WHERE slot_name = {} AND {} AND {}", QuoteText(slot),
             IsFarBehind(from), MayUseSql());
  if (!AdvancesSafely(server.version()) || server.Query(behind).empty()) return nullptr;
  try {
    std::unique_ptr<Backlog> backlog(new Backlog(access, slot, publication, start));
    Connection& connection = backlog->connection_;
    // After a failover, the same address leads to a server whose log has not been checked.
    const std::string started = "SELECT pg_postmaster_start_time()";
    if (connection.QueryValue(started) != server.QueryValue(started)) return nullptr;
    connection.Query(kBacklogSettings);
    // A run that ended just after its stream began has left the slot's restart position behind.
    connection.Query(Format(R"(SELECT pg_replication_slot_advance(slot_name, confirmed_flush_lsn)
                               FROM pg_replication_slots WHERE slot_name = {})",
                            QuoteText(slot)));
    const std::string copy = QuoteText(CopyOf(slot));
    connection.Query(
        Format("SELECT pg_copy_logical_replication_slot({}, {}, true)", QuoteText(slot), copy));
    // This fails if another process has moved the slot past `start`.
    connection.Query(Format("SELECT pg_replication_slot_advance({}, {})", copy, from));
    return backlog;
  } catch (const Error& error) {
    if (error.sqlstate() == sqlstate::kCancelled) throw;
    return nullptr;
  }
}

Position Backlog::FindSlotPosition() {
  return ParseLsn(connection_.QueryValue(
      "SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = " +
      QuoteText(slot_)));
}

void Backlog::BeginStep() {
  has_sent_rows_ = false;
  phase_ = kDecoding;
  connection_.Send(Format(
      R"(COPY (SELECT data FROM pg_logical_slot_get_binary_changes(
                 {}, '{}', NULL, 'proto_version', '1', 'publication_names', {}))
         TO STDOUT (FORMAT binary))",
      QuoteText(CopyOf(slot_)), FormatLsn(position_ + step_bytes_),
      QuoteText(QuoteName(publication_))));
}

// Returns the value in a row of COPY's binary format. The header comes with the first row.
std::string_view Backlog::Unwrap(std::span<char> row) {
  constexpr int kSignatureAndFlagsBytes = 15;
  constexpr int16_t kTrailer = -1;
  pgwire::WireReader reader({row.data(), row.size()});
  if (!std::exchange(has_sent_rows_, true)) {
    reader.Take(kSignatureAndFlagsBytes);
    reader.Take(reader.Get<int32_t>());  // Skips the header's extension.
  }
  if (reader.Get<int16_t>() == kTrailer) return {};
  const std::string_view value = reader.Take(reader.Get<int32_t>());
  reader.End();
  return value;
}

// Returns false if the stream must take over at once. It must when a transaction has been too large
// for the server's memory, since each step would spill it to disk again.
bool Backlog::EndStep() {
  const std::string query = Format(
      R"(SELECT confirmed_flush_lsn, {} AND coalesce(spill_txns, 0) = 0, {}
         FROM pg_replication_slots LEFT JOIN pg_stat_replication_slots USING (slot_name)
         WHERE slot_name = {})",
      MayUseSql(), IsFarBehind("confirmed_flush_lsn"), QuoteText(CopyOf(slot_)));
  const Connection::Row row = connection_.Query(query).at(0);
  const Position limit = position_ + step_bytes_;
  position_ = ParseLsn(row[0]);
  phase_ = position_ >= limit || row[2] == "t" ? kBetweenSteps : kAtEnd;
  if (phase_ == kAtEnd && !caught_up_at_) caught_up_at_ = std::chrono::steady_clock::now();
  step_bytes_ = std::min(2 * step_bytes_, kMaxStepBytes);
  return row[1] == "t";
}

// A stream first reads the slot's log again, several times more slowly than the slot can be moved
// over it. So the stream waits for the backlog to be acknowledged, but no longer than it would take
// to read the unacknowledged part.
bool Backlog::IsStreamDue() const {
  constexpr int64_t kRereadBytesPerMs = 100'000;
  const std::chrono::milliseconds reread_time(static_cast<int64_t>(position_ - slot_position_) /
                                              kRereadBytesPerMs);
  return std::chrono::steady_clock::now() >= caught_up_at_.value() + reread_time;
}

bool Backlog::HasMoreLog() {
  return ParseLsn(connection_.QueryValue("SELECT pg_current_wal_flush_lsn()")) > position_;
}

std::optional<std::string_view> Backlog::Read(int wait_ms) try {
  if (phase_ == kAtEnd) {
    if (IsStreamDue()) return std::nullopt;
    // The caller may need newer log before it can acknowledge any.
    std::this_thread::sleep_for(std::chrono::milliseconds(wait_ms));
    if (HasMoreLog()) phase_ = kBetweenSteps;
    return "";
  }
  if (phase_ == kBetweenSteps) BeginStep();
  if (phase_ == kDecoding && !connection_.AwaitAnswer(wait_ms)) return "";
  phase_ = kSending;
  if (const std::optional<std::span<char>> row = connection_.ReadCopy(wait_ms))
    return row->empty() ? "" : Unwrap(*row);
  if (EndStep()) return "";
  return std::nullopt;
} catch (const Error& error) {
  // The server decodes a whole step before it sends any of it. If that fails, as it does for want
  // of temporary space, the stream reads the same log.
  if (has_sent_rows_ || error.sqlstate() == sqlstate::kCancelled) throw;
  return std::nullopt;
}

}  // namespace tarn::connector::postgres
