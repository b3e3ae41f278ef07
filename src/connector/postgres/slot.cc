#include "connector/postgres/slot.h"

#include <thread>

#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
#include "connector/postgres/stream.h"

namespace tarn::connector::postgres {
namespace {

// The server's answer to IDENTIFY_SYSTEM.
struct System {
  std::string id;
  int64_t timeline;
  Position end;
};

System Identify(Connection& replication) {
  const Connection::Row row = replication.Query("IDENTIFY_SYSTEM").at(0);
  return {.id = row.at(0), .timeline = ToInteger(row.at(1)), .end = ParseLsn(row.at(2))};
}

// Returns the position at which the server's history left `timeline`, or 0 if it was never there.
Position FindFork(Connection& replication, const System& system, int64_t timeline) {
  if (system.timeline < timeline) return 0;
  const std::string history =
      replication.Query(Format("TIMELINE_HISTORY {}", system.timeline)).at(0).at(1);
  for (const std::string& line : Split(history, '\n')) {
    const std::vector<std::string> fields = Split(line, '\t');
    if (fields.size() > 1 && fields[0] == std::to_string(timeline)) return ParseLsn(fields[1]);
  }
  return 0;
}

// Altering a publication's options rewrites its row, and so changes the row's xmin.
Json DescribePublication(Connection& connection, const std::string& name) {
  const std::vector<Connection::Row> rows =
      connection.Query("SELECT oid, xmin, pubowner FROM pg_publication WHERE pubname = $1", {name});
  if (rows.empty()) Fail(sqlstate::kLogGap, "The publication {} is gone from the source", name);
  return {{"oid", rows[0][0]}, {"xmin", rows[0][1]}, {"owner", rows[0][2]}};
}

}  // namespace

Slot::Slot(const Access& access, Connection& connection)
    : access_(access),
      connection_(connection),
      name_("tarn_" + Lower(access.replica_id)),
      publication_(FindText(access.options, "publication").value_or(name_)) {}

std::optional<Slot::State> Slot::Find() {
  // Only some versions have the last two columns.
  const std::vector<Connection::Row> rows = connection_.Query(
      R"(SELECT wal_status = 'lost' OR to_jsonb(s) ->> 'conflicting' = 'true'
                  OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
                (SELECT max(active_pid) FROM pg_replication_slots WHERE slot_name IN ($1, $2)),
                coalesce(confirmed_flush_lsn, '0/0')
         FROM pg_replication_slots s WHERE slot_name = $1 AND database = current_database())",
      {name_, Backlog::CopyOf(name_)});
  if (rows.empty()) return std::nullopt;
  return State{
      .is_lost = rows[0][0] == "t", .reader = rows[0][1], .confirmed = ParseLsn(rows[0][2])};
}

// The server takes a moment to notice that the slot's last reader has died.
std::optional<Slot::State> Slot::FindOnceFree() {
  constexpr int64_t kPatienceMs = 5'000;
  for (const int64_t start_ms = NowMillis();;) {
    std::optional<State> state = Find();
    if (!state || state->reader.empty()) return state;
    if (NowMillis() - start_ms > kPatienceMs) {
      Fail(sqlstate::kInUse,
           "Another process is reading the replication slot {}, through the source's process {}",
           name_, state->reader);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

// Asked for an older position than the slot's, the server would start at the slot's, in silence.
Position Slot::CheckSlot(const std::optional<State>& state, Position position) const {
  if (!state) Fail(sqlstate::kLogGap, "The replication slot {} is gone from the source", name_);
  if (state->is_lost)
    Fail(sqlstate::kLogGap, "The source has invalidated the replication slot {}", name_);
  if (state->confirmed > position) {
    Fail(sqlstate::kLogGap,
         "The replication slot {} is at {}, ahead of the tables, which are at {}", name_,
         FormatLsn(state->confirmed), FormatLsn(position));
  }
  return state->confirmed;
}

std::optional<std::string> Slot::FindPublicationProblem() {
  const std::vector<Connection::Row> rows = connection_.Query(
      R"(SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate AND NOT pubviaroot
         FROM pg_publication WHERE pubname = $1)",
      {publication_});
  if (rows.empty()) return Format("The source has no publication {}.", QuoteName(publication_));
  if (rows[0][0] == "t") return std::nullopt;
  return Format(
      "The publication {0} leaves out some changes. Run: ALTER PUBLICATION {0} SET (publish = "
      "'insert, update, delete, truncate', publish_via_partition_root = false);",
      QuoteName(publication_));
}

std::vector<std::string> Slot::FindProblems() {
  // Managed services give the right to replicate through a role.
  const Connection::Row row = connection_
                                  .Query(R"(
      SELECT current_setting('wal_level') = 'logical',
             rolreplication OR rolsuper OR EXISTS (
               SELECT FROM pg_roles g
               WHERE g.rolname = 'rds_replication' AND pg_has_role(g.oid, 'USAGE')),
             has_database_privilege(current_database(), 'CREATE'),
             current_setting('max_replication_slots')::int
               - (SELECT count(*) FROM pg_replication_slots WHERE slot_name <> $1),
             current_setting('max_replication_slots')::int + 10,
             current_setting('max_wal_senders')::int,
             quote_ident(current_user), quote_ident(current_database())
      FROM pg_roles WHERE rolname = current_user)",
                                         {name_})
                                  .at(0);
  std::vector<std::string> problems;
  const auto need_setting = [&](std::string_view problem, std::string_view setting) {
    problems.push_back(
        Format("{}. Run, and then restart the server: ALTER SYSTEM SET {};", problem, setting));
  };
  if (row[0] != "t") need_setting("The source's wal_level is not logical", "wal_level = logical");
  if (ToInteger(row[3]) < 1)
    need_setting("The source has no free replication slot", "max_replication_slots = " + row[4]);
  if (ToInteger(row[5]) < 1)
    need_setting("The source allows no WAL sender", "max_wal_senders = 10");
  if (row[1] != "t")
    problems.push_back(
        Format("The role {0} may not replicate. Run: ALTER ROLE {0} REPLICATION;", row[6]));
  if (owns_publication() && row[2] != "t") {
    problems.push_back(Format(
        "The role {0} may not create a publication. Run: GRANT CREATE ON DATABASE {1} TO {0};",
        row[6], row[7]));
  }
  if (const auto problem = owns_publication() ? std::nullopt : FindPublicationProblem())
    problems.push_back(*problem);
  return problems;
}

std::string Slot::OldestWriter() {
  const std::vector<Connection::Row> rows = connection_.Query(R"(
      SELECT format('transaction %s of process %s', backend_xid, pid), age(backend_xid)
      FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND pid <> pg_backend_pid()
      UNION ALL
      SELECT format('the prepared transaction %L', gid), age(transaction) FROM pg_prepared_xacts
      ORDER BY 2 DESC LIMIT 1)");
  return rows.empty() ? "" : rows[0][0];
}

Progress Slot::StartLog(const std::function<void()>& publish,
                        const std::function<void(const std::string&)>& on_wait) {
  // This connection is made first, so that a server which refuses it is left with no slot.
  Connection replication(access_, /*is_for_replication=*/true);
  const System system = Identify(replication);
  DropLog();
  // The log is decoded with the catalog as it then was, so the publication must come first.
  if (owns_publication()) {
    connection_.Query(Format(
        "CREATE PUBLICATION {}{}", QuoteName(name_),
        connection_.version() >= 180'000 ? " WITH (publish_generated_columns = stored)" : ""));
  }
  publish();
  const Json origin = {{"system", system.id},
                       {"timeline", system.timeline},
                       {"publication", DescribePublication(connection_, publication_)}};
  const std::string writer = OldestWriter();
  // From version 17, a standby can keep a copy of the slot, which then survives a failover.
  const std::vector<Connection::Row> slot = connection_.Query(
      Format("SELECT lsn FROM pg_create_logical_replication_slot($1, 'pgoutput'{})",
             connection_.version() >= 170'000 ? ", failover => true" : ""),
      {name_}, [&] { on_wait(writer.empty() ? "its open transactions" : writer); });
  return {.position = ParseLsn(slot.at(0).at(0)), .origin = origin.dump()};
}

void Slot::CheckLog(std::string& origin) {
  Json json = ParseJson(origin);
  const Json now = DescribePublication(connection_, publication_);
  const Json& before = Member(json, "publication");
  if (now == before) return;
  // A new owner rewrites the row too.
  if (now["oid"] != Member(before, "oid") || now["owner"] == Member(before, "owner") ||
      FindPublicationProblem()) {
    Fail(sqlstate::kLogGap,
         "The publication {} has been altered or replaced, and may have left out changes",
         publication_);
  }
  json["publication"] = now;
  origin = json.dump();
}

std::unique_ptr<Log> Slot::OpenLog(Progress& progress, Position furthest) {
  const std::optional<State> state = FindOnceFree();
  auto replication = std::make_unique<Connection>(access_, /*is_for_replication=*/true);
  const System system = Identify(*replication);
  Json origin = ParseJson(progress.origin);
  if (system.id != Get<std::string>(origin, "system"))
    Fail(sqlstate::kLogGap, "{} is not the server that the replica followed", access_.address.uri);
  const auto timeline = Get<int64_t>(origin, "timeline");
  const Position shared_end =
      system.timeline == timeline ? system.end : FindFork(*replication, system, timeline);
  if (shared_end < furthest) {
    Fail(sqlstate::kLogGap,
         "The source has been restored or has failed over, and has its old log only up to {}, "
         "while the tables are at {}",
         FormatLsn(shared_end), FormatLsn(furthest));
  }
  origin["timeline"] = system.timeline;
  progress.origin = origin.dump();
  const Position confirmed = CheckSlot(state, progress.position);
  CheckLog(progress.origin);
  const StreamRequest request{
      .slot = name_, .publication = publication_, .confirmed = confirmed, .progress = progress};
  auto backlog = Backlog::Open(access_, *replication, name_, publication_, request.start());
  std::unique_ptr<Log> log = OpenStream(std::move(replication), request, std::move(backlog));
  // The slot may have been moved just before the stream took hold of it.
  CheckSlot(Find(), progress.position);
  return log;
}

std::unique_ptr<Log> Slot::OpenLogCopy() {
  const Position confirmed = CheckSlot(Find(), UINT64_MAX);
  auto replication = std::make_unique<Connection>(access_, /*is_for_replication=*/true);
  const std::string copy = Format("{}_{}", name_, Lower(ToHex(RandomBytes(4))));
  replication->Query(
      Format("SELECT pg_copy_logical_replication_slot('{}', '{}', true)", name_, copy));
  return OpenStream(std::move(replication),
                    {.slot = copy, .publication = publication_, .confirmed = confirmed});
}

void Slot::DropLog() {
  if (FindOnceFree()) connection_.Query("SELECT pg_drop_replication_slot($1)", {name_});
  connection_.Query("DROP PUBLICATION IF EXISTS " + QuoteName(name_));
}

Retention Slot::MeasureLog() {
  const Connection::Row row = connection_
                                  .Query(R"(
      SELECT flushed, coalesce(flushed - restart_lsn, 0),
             active OR EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $2)
      FROM pg_current_wal_flush_lsn() flushed LEFT JOIN pg_replication_slots ON slot_name = $1)",
                                         {name_, Backlog::CopyOf(name_)})
                                  .at(0);
  return {.end = ParseLsn(row[0]),
          .bytes = std::max<int64_t>(ToInteger(row[1]), 0),
          .is_read = row[2] == "t",
          .oldest_writer = OldestWriter()};
}

}  // namespace tarn::connector::postgres
