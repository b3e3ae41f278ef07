#include "engine/files/debezium/position.h"

#include "base/bytes.h"
#include "base/numbers.h"
#include "base/text.h"

namespace tarn::files::debezium {
namespace {

int64_t NumberOrZero(std::string_view text) {
  return std::max<int64_t>(ParseInteger(text).value_or(0), 0);
}

std::optional<Position> InMySql(const Origin& origin) {
  // The number in a binlog's name outgrows its zeros.
  const std::string_view file = origin.file;
  const auto log = ParseInteger(file.substr(file.find_last_not_of("0123456789") + 1));
  const auto offset = ParseInteger(origin.pos);
  if (!log || !offset) return std::nullopt;
  return Position{.log = *log, .offset = *offset, .row = NumberOrZero(origin.row)};
}

// `sequence` is the LSNs of the last commit and of the change, as in ["25870448","25870504"].
// Transactions are streamed in the order of their commits, so a change that was made before the
// last commit ranks at that commit. The rows of an incremental snapshot have no other LSN.
std::optional<Position> InPostgres(const Origin& origin) {
  const auto part = [](std::string_view text) {
    const size_t start = std::min(text.find_first_of("0123456789"), text.size());
    return NumberOrZero(text.substr(start, text.find_first_not_of("0123456789", start) - start));
  };
  const std::string_view both = origin.sequence;
  const size_t comma = std::min(both.find(','), both.size());
  const int64_t last_commit = part(both.substr(0, comma));
  const int64_t lsn = origin.lsn.empty() ? part(both.substr(comma)) : NumberOrZero(origin.lsn);
  if (lsn == 0) return std::nullopt;
  const int64_t offset = std::max(lsn, last_commit);
  return Position{.log = 1, .offset = offset, .row = lsn - offset};
}

// A SQL Server LSN, as in 00000031:00000b10:0007, is a virtual log file, a block and a slot.
struct Lsn {
  static Lsn Parse(std::string text) {
    const std::string given = text;
    std::erase(text, ':');
    const std::optional<std::string> bytes = FromHex(text);
    if (!bytes || bytes->size() != 10)
      Fail(sqlstate::kBadFile, "'{}' is no LSN of SQL Server", Excerpt(given));
    Lsn lsn;
    for (size_t i = 0; i < bytes->size(); ++i) {
      int64_t& part = i < 4 ? lsn.file : lsn.place;
      part = part << 8 | static_cast<uint8_t>((*bytes)[i]);
    }
    return lsn;
  }

  int64_t file = 0;
  int64_t place = 0;  // the block and the slot, in 48 bits
};

// The commit gives the log and the offset. The row is how far the change lies before its commit,
// and then its serial number. That is left out for the two halves of a change of key, which share a
// position as they do in other databases.
std::optional<Position> InSqlServer(const Origin& origin, std::string_view op) {
  if (origin.commit_lsn.empty()) return std::nullopt;
  const Lsn commit = Lsn::Parse(origin.commit_lsn);
  const Lsn change = origin.change_lsn.empty() ? commit : Lsn::Parse(origin.change_lsn);
  constexpr int kSerials = 16;
  constexpr int kMostFiles = 2'000;
  const int64_t serial = op == "c" || op == "d" ? 0 : NumberOrZero(origin.event_serial_no);
  if (serial >= kSerials || std::abs(commit.file - change.file) > kMostFiles) {
    Fail(sqlstate::kLimit,
         "the event's position does not fit _sequence. To order events by file name and line, give "
         "'sequence' = 'arrival'.");
  }
  const int64_t distance =
      (change.file - commit.file) * (int64_t{1} << 48) + change.place - commit.place;
  return Position{.log = commit.file, .offset = commit.place, .row = distance * kSerials + serial};
}

std::optional<Position> InOracle(const Origin& origin) {
  const int64_t change = NumberOrZero(origin.scn);
  const int64_t commit = std::max(change, NumberOrZero(origin.commit_scn));
  if (commit == 0) return std::nullopt;
  // Older connectors do not number a transaction's changes.
  const std::optional<int64_t> place = ParseInteger(origin.place_in_transaction);
  return Position{.offset = commit, .row = place.value_or(change - commit)};
}

std::optional<Position> InMongoDb(const Origin& origin) {
  const int64_t millis = NumberOrZero(origin.millis);
  if (millis == 0) return std::nullopt;
  return Position{.log = 1, .offset = millis, .row = NumberOrZero(origin.ord)};
}

std::pair<Database, std::optional<Position>> Locate(const Origin& origin, std::string_view op) {
  if (origin.is_mongodb()) return {Database::kMongoDb, InMongoDb(origin)};
  if (!origin.commit_lsn.empty()) return {Database::kSqlServer, InSqlServer(origin, op)};
  if (!origin.scn.empty() || !origin.commit_scn.empty())
    return {Database::kOracle, InOracle(origin)};
  if (const auto position = InMySql(origin)) return {Database::kMySql, position};
  return {Database::kPostgres, InPostgres(origin)};
}

// Reads the first `count` members of a position from a list of that length. The rest are zero.
Position ParsePosition(const Json& object, const char* key, size_t count) {
  const Json& parts = ArrayMember(object, key);
  if (parts.size() != count) Fail(sqlstate::kCorrupt, "'{}' is no position", key);
  const auto part = [&](size_t i) { return i < count ? As<int64_t>(parts[i], key) : 0; };
  return {.epoch = part(0),
          .log = part(1),
          .offset = part(2),
          .is_streamed = part(3) != 0,
          .row = part(4)};
}

}  // namespace

Json OffsetToJson(const Position& position) {
  return {position.epoch, position.log, position.offset};
}

Position OffsetAt(const Json& object, const char* key) { return ParsePosition(object, key, 3); }

Json PositionToJson(const Position& position) {
  return {position.epoch, position.log, position.offset, position.is_streamed ? 1 : 0,
          position.row};
}

Position PositionAt(const Json& object, const char* key) { return ParsePosition(object, key, 5); }

std::optional<Place> Place::Of(const Event& event, const Origin& origin, int64_t epoch) {
  const auto [database, position] = Locate(origin, event.op);
  if (!position) return std::nullopt;
  Place place{.database = database, .position = *position, .emitted_ms = event.emitted_ms};
  const std::string& mark = origin.snapshot;
  const bool has_mark = !mark.empty() && mark != "false";
  place.position.epoch = epoch;
  place.position.is_streamed = event.op != "r" && !has_mark;
  if (place.position.is_streamed || mark == "incremental") return place;
  place.position.row = 0;
  place.is_full_snapshot = true;
  // A flattened event has the mark only if add.fields names it.
  place.is_marked = has_mark || event.is_flattened;
  place.is_first = mark.starts_with("first");
  place.is_last = mark.starts_with("last");
  return place;
}

}  // namespace tarn::files::debezium
