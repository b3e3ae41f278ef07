#pragma once

#include <cstdint>
#include <optional>

#include "base/json.h"
#include "engine/files/change_log.h"
#include "engine/files/debezium/event.h"

namespace tarn::files::debezium {

using Position = LogPosition;

// A position's epoch, log and offset, as a log's memory stores them.
Json OffsetToJson(const Position& position);
Position OffsetAt(const Json& object, const char* key);

// The same list, with the position's other two members at its end.
Json PositionToJson(const Position& position);
Position PositionAt(const Json& object, const char* key);

enum class Database : uint8_t { kMySql, kPostgres, kSqlServer, kOracle, kMongoDb };

// Where one event stands in its database's log.
struct Place {
  // Nothing if the event has no position. Fails if it has one that is malformed.
  static std::optional<Place> Of(const Event& event, const Origin& origin, int64_t epoch);

  // Whether a change that is streamed after a snapshot can have a lower position than the snapshot.
  // In PostgreSQL its transaction was open meanwhile; MongoDB's snapshots have only a clock's time.
  bool streams_below_snapshots() const {
    return database == Database::kPostgres || database == Database::kMongoDb;
  }

  Database database = Database::kMySql;
  Position position;
  int64_t emitted_ms = 0;

  // The row is one of a snapshot of the whole table, as against an incremental one.
  bool is_full_snapshot = false;
  // The event itself says so. Only then are `is_first` and `is_last` known.
  bool is_marked = false;
  bool is_first = false;
  bool is_last = false;
};

}  // namespace tarn::files::debezium
