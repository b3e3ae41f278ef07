#pragma once

#include <functional>
#include <vector>

#include "connector/mysql/binlog/gtid.h"
#include "connector/mysql/wire.h"

// Reads the events of a binary log, one at a time. Damaged bytes fail with kCorrupt.
namespace tarn::connector::mysql {

// An event, without its checksum.
struct Event {
  // Those from 160 up are MariaDB's.
  enum Type : uint8_t {
    kQuery = 2,
    kRotate = 4,
    kFormatDescription = 15,
    kXid = 16,
    kExecuteLoad = 18,
    kTableMap = 19,
    kWriteRowsV1 = 23,
    kDeleteRowsV1 = 25,
    kIncident = 26,
    kHeartbeat = 27,
    kWriteRows = 30,
    kDeleteRows = 32,
    kGtid = 33,
    kAnonymousGtid = 34,
    kXaPrepare = 38,
    kPartialUpdateRows = 39,
    kTransactionPayload = 40,
    kTaggedGtid = 42,
    kAnnotation = 160,
    kMariadbGtid = 162,
    kCompressedQuery = 165,
    kCompressedWriteRowsV1 = 166,
    kCompressedWriteRows = 169,
    kCompressedDeleteRows = 171,
  };
  static constexpr size_t kHeaderBytes = 19;

  // Verifies the checksum, if the event has one.
  static Event Parse(std::string_view bytes, bool has_checksum);

  bool has_rows() const;
  // Whether the event says nothing about tables or about where a transaction ends.
  bool is_ignorable() const;
  // Whether the statement may name a temporary table, which can hide a real one.
  bool is_thread_specific() const { return (flags & 0x4) != 0; }

  uint32_t seconds = 0;  // Since 1970.
  uint8_t type = 0;
  uint32_t server_id = 0;
  uint32_t size = 0;
  uint32_t end = 0;  // The low bits of the next event's offset. 0 if this event is in no file.
  uint16_t flags = 0;
  std::string_view body;
};

// Whether the events that follow a format description have checksums.
bool AnnouncesChecksums(const Event& format_description);

// The event that opens a transaction.
struct GtidEvent {
  // Reuses the memory of the last call.
  void Parse(const Event& event);

  Gtid gtid;
  int64_t commit_micros = 0;
  // Whether more than one statement follows. MySQL says that only in the first statement.
  bool has_begun = false;
  bool prepares_xa = false;
  // MariaDB can also log an ALTER TABLE when it starts, and when it is rolled back.
  bool is_without_effect = false;

 private:
  void SetSource(std::string_view uuid, std::string_view tag);
  void ParseTagged(ByteReader body);
  void ParseMariadb(const Event& event);

  std::string raw_source_;
};

// A statement, with the state of the session that ran it.
struct QueryEvent {
  static QueryEvent Parse(const Event& event);

  std::string schema;
  std::string sql;
  bool has_failed = false;
  uint64_t sql_mode = 0;
  uint16_t collation = 0;  // Of `sql`.
  // Those that the statement, or any trigger, has changed. Only MySQL lists them.
  std::optional<std::vector<std::string>> changed_schemas;
};

// Gives each of the events that a compressed transaction holds.
void UnpackPayload(const Event& payload, const std::function<void(const Event&)>& consume);

// Decompresses a part of an event, or a column's value, as MariaDB writes them.
std::string InflateMariadb(std::string_view bytes, bool is_value);

}  // namespace tarn::connector::mysql
