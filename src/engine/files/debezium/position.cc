#include "engine/files/debezium/position.h"

#include "base/bytes.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::files::debezium {
namespace {

int64_t NumberOrZero(std::string_view text) {
  return std::max<int64_t>(ParseInteger(text).value_or(0), 0);
}

std::optional<LogPosition> InMySql(const SourceInfo& source_info) {
  // The number in a binlog's name can outgrow its zero padding, so names cannot be compared as
  // text.
  const std::string_view file = source_info.file;
  const auto log = ParseInteger(file.substr(file.find_last_not_of("0123456789") + 1));
  const auto offset = ParseInteger(source_info.pos);
  if (!log || !offset) return std::nullopt;
  return LogPosition{.log = *log, .offset = *offset, .row = NumberOrZero(source_info.row)};
}

// `sequence` is the LSNs of the last commit and of the change, as in ["25870448","25870504"].
// Transactions are streamed in the order of their commits, so a change that was made before the
// last commit ranks at that commit. The rows of an incremental snapshot have no other LSN.
std::optional<LogPosition> InPostgres(const SourceInfo& source_info) {
  const auto part = [](std::string_view text) {
    const size_t start = std::min(text.find_first_of("0123456789"), text.size());
    return NumberOrZero(text.substr(start, text.find_first_not_of("0123456789", start) - start));
  };
  const std::string_view both = source_info.sequence;
  const size_t comma = std::min(both.find(','), both.size());
  const int64_t last_commit = part(both.substr(0, comma));
  const int64_t lsn =
      source_info.lsn.empty() ? part(both.substr(comma)) : NumberOrZero(source_info.lsn);
  if (lsn == 0) return std::nullopt;
  const int64_t offset = std::max(lsn, last_commit);
  return LogPosition{.log = 1, .offset = offset, .row = lsn - offset};
}

// A SQL Server LSN, as in 00000031:00000b10:0007, is a virtual log file, a block and a slot.
struct Lsn {
  static Lsn Parse(std::string_view given) {
    std::string text(given);
    std::erase(text, ':');
    const std::optional<std::string> bytes = FromHex(text);
    if (!bytes || bytes->size() != 10)
      Fail(sqlstate::kBadFile, "'{}' is not a SQL Server LSN", Excerpt(given));
    Lsn lsn;
    for (size_t i = 0; i < bytes->size(); ++i) {
      int64_t& part = i < 4 ? lsn.file : lsn.block_and_slot;
      part = part << 8 | static_cast<uint8_t>((*bytes)[i]);
    }
    return lsn;
  }

  int64_t file = 0;
  int64_t block_and_slot = 0;  // 48 bits.
};

// The commit's LSN gives the log and the offset. The row is the change's distance from its commit,
// and then the change's serial number. The serial number is left out for the two halves of a key
// change, so that they share a position as they do in other databases.
std::optional<LogPosition> InSqlServer(const SourceInfo& source_info, std::string_view op) {
  if (source_info.commit_lsn.empty()) return std::nullopt;
  const Lsn commit = Lsn::Parse(source_info.commit_lsn);
  const Lsn change = source_info.change_lsn.empty() ? commit : Lsn::Parse(source_info.change_lsn);
  constexpr int kSerials = 16;
  constexpr int kMaxFiles = 2'000;
  const int64_t serial = op == "c" || op == "d" ? 0 : NumberOrZero(source_info.event_serial_no);
  if (serial >= kSerials || std::abs(commit.file - change.file) > kMaxFiles) {
    Fail(sqlstate::kLimit,
         "the event's position does not fit _sequence. To order events by file name and line, give "
         "'sequence' = 'arrival'.");
  }
  const int64_t distance = (change.file - commit.file) * (int64_t{1} << 48) +
                           change.block_and_slot - commit.block_and_slot;
  return LogPosition{
      .log = commit.file, .offset = commit.block_and_slot, .row = distance * kSerials + serial};
}

std::optional<LogPosition> InOracle(const SourceInfo& source_info) {
  const int64_t change = NumberOrZero(source_info.scn);
  const int64_t commit = std::max(change, NumberOrZero(source_info.commit_scn));
  if (commit == 0) return std::nullopt;
  // Older connectors do not number a transaction's changes.
  const std::optional<int64_t> index = ParseInteger(source_info.index_in_transaction);
  return LogPosition{.offset = commit, .row = index.value_or(change - commit)};
}

std::optional<LogPosition> InMongoDb(const SourceInfo& source_info) {
  const int64_t millis = NumberOrZero(source_info.millis);
  if (millis == 0) return std::nullopt;
  return LogPosition{.log = 1, .offset = millis, .row = NumberOrZero(source_info.ord)};
}

std::pair<SourceDatabase, std::optional<LogPosition>> Locate(const SourceInfo& source_info,
                                                             std::string_view op) {
  if (source_info.is_mongodb()) return {SourceDatabase::kMongoDb, InMongoDb(source_info)};
  if (!source_info.commit_lsn.empty())
    return {SourceDatabase::kSqlServer, InSqlServer(source_info, op)};
  if (!source_info.scn.empty() || !source_info.commit_scn.empty())
    return {SourceDatabase::kOracle, InOracle(source_info)};
  if (const auto position = InMySql(source_info)) return {SourceDatabase::kMySql, position};
  return {SourceDatabase::kPostgres, InPostgres(source_info)};
}

// Reads the first `count` members of a position from a list of that length. The rest are zero.
LogPosition ParsePosition(const Json& object, const char* key, size_t count) {
  const Json& parts = ArrayMember(object, key);
  if (parts.size() != count) Fail(sqlstate::kCorrupt, "'{}' is not a log position", key);
  const auto part = [&](size_t i) { return i < count ? As<int64_t>(parts[i], key) : 0; };
  return {.epoch = part(0),
          .log = part(1),
          .offset = part(2),
          .is_streamed = part(3) != 0,
          .row = part(4)};
}

}  // namespace

Json OffsetToJson(const LogPosition& position) {
  return {position.epoch, position.log, position.offset};
}

LogPosition OffsetAt(const Json& object, const char* key) { return ParsePosition(object, key, 3); }

Json PositionToJson(const LogPosition& position) {
  return {position.epoch, position.log, position.offset, position.is_streamed ? 1 : 0,
          position.row};
}

LogPosition PositionAt(const Json& object, const char* key) {
  return ParsePosition(object, key, 5);
}

std::optional<EventLocation> EventLocation::Of(const DebeziumEvent& event,
                                               const SourceInfo& source_info, int64_t epoch) {
  const auto [database, position] = Locate(source_info, event.op);
  if (!position) return std::nullopt;
  EventLocation location{
      .database = database, .position = *position, .emitted_ms = event.emitted_ms};
  const std::string_view flag = source_info.snapshot;
  const bool has_flag = !flag.empty() && flag != "false";
  location.position.epoch = epoch;
  location.position.is_streamed = event.op != "r" && !has_flag;
  if (location.position.is_streamed || flag == "incremental") return location;
  location.position.row = 0;
  location.is_full_snapshot = true;
  // A flattened event has the snapshot flag only if add.fields names the flag.
  location.has_snapshot_flag = has_flag || event.is_flattened;
  location.is_first = flag.starts_with("first");
  location.is_last = flag.starts_with("last");
  return location;
}

void FailOverInTopic(const std::string& table, int64_t emitted_ms) {
  Fail(
      sqlstate::kBadState,
      "The log of {} goes back, as after a failover, so its newer events would count as stale. Add "
      "the time '{}' to the option 'failovers'. Nothing was committed.",
      table, FormatMillis(emitted_ms));
}

}  // namespace tarn::files::debezium
