#pragma once

#include <cstdint>
#include <optional>

#include "base/json.h"
#include "engine/files/change_log.h"
#include "engine/files/debezium/event.h"

// Maps each source database's log coordinates to a LogPosition, and stores positions as JSON.
namespace tarn::files::debezium {

// Write and read a position's epoch, log and offset, as a list in a LogMemory.
Json OffsetToJson(const LogPosition& position);
LogPosition OffsetAt(const Json& object, const char* key);

// Write and read the same list, with the position's other two members at the end.
Json PositionToJson(const LogPosition& position);
LogPosition PositionAt(const Json& object, const char* key);

// The kinds of database whose log positions Tarn can read. kMySql includes MariaDB.
enum class SourceDatabase : uint8_t { kMySql, kPostgres, kSqlServer, kOracle, kMongoDb };

// Where one event is in its database's log, and whether the event belongs to a snapshot.
struct EventLocation {
  // Returns nothing if the event has no position. Fails if the position is malformed.
  static std::optional<EventLocation> Of(const DebeziumEvent& event, const SourceInfo& source_info,
                                         int64_t epoch);

  // Whether a change that is streamed after a snapshot can have a lower position than the snapshot.
  // In PostgreSQL, the change's transaction may have been open during the snapshot. In MongoDB, a
  // snapshot's position is only a clock time.
  bool streams_below_snapshots() const {
    return database == SourceDatabase::kPostgres || database == SourceDatabase::kMongoDb;
  }

  SourceDatabase database = SourceDatabase::kMySql;
  LogPosition position;
  int64_t emitted_ms = 0;

  // The row belongs to a snapshot of the whole table, and not to an incremental snapshot.
  bool is_full_snapshot = false;
  // The event itself says that it belongs to such a snapshot. Only then do `is_first` and `is_last`
  // say whether the row is the snapshot's first or last.
  bool has_snapshot_flag = false;
  bool is_first = false;
  bool is_last = false;
};

// Fails because a table's log starts afresh among a topic's events, from the time `emitted_ms` on.
[[noreturn]] void FailOverInTopic(const std::string& table, int64_t emitted_ms);

}  // namespace tarn::files::debezium
