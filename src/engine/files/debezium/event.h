#pragma once

#include <forward_list>

#include "engine/files/json/values.h"

namespace tarn::files::debezium {

// The members of an event's `source`, as views of its text. They say which table the event is from,
// and where in the database's log. A member that the event lacks is empty.
struct SourceInfo {
  // If `is_flattened` is set, `source` is the whole row, and only the fields that the transform
  // added are read.
  void ParseFrom(json::object source, bool is_flattened);
  // Sets `name` to the source table's full name, as in inventory.public.orders.
  void QualifiedName(std::string& name) const;
  bool is_mongodb() const { return connector == "mongodb" || !ord.empty(); }

  std::string_view connector, database, schema, table, snapshot, millis;
  std::string_view prefix;                                   // The connector's topic.prefix.
  std::string_view file, pos, row;                           // MySQL and MariaDB
  std::string_view lsn, sequence;                            // PostgreSQL
  std::string_view commit_lsn, change_lsn, event_serial_no;  // SQL Server
  std::string_view scn, commit_scn, index_in_transaction;    // Oracle
  std::string_view ord;                                      // MongoDB
  std::forward_list<std::string> unescaped;                  // Holds the members that had escapes.
};

// The parts of one Debezium record, as views of its JSON text. A part that is absent or null is
// empty.
struct DebeziumEvent {
  // Sets the members that `object` has. Call it on the record, and again on the record's `payload`
  // if there is one.
  void ParseFrom(json::object object, SourceInfo& source_info);

  // The row that the event is about: the old image for a delete, and otherwise the new image.
  std::string_view image() const { return op == "d" ? before : after; }

  std::string_view schema;
  std::string_view payload;
  std::string_view before;
  std::string_view after;
  std::string_view source;  // Empty if it has been read into a SourceInfo.
  std::string op;
  int64_t emitted_ms = 0;       // By the connector's clock, or 0 if the event does not say.
  bool has_other_data = false;  // The record has members that a heartbeat does not have.
  bool is_notice = false;       // The record announces a transaction or a schema change.

  // These are for events that the transform ExtractNewRecordState has flattened. The transform
  // leaves only the row, and adds fields such as __op and __deleted to the row.
  bool is_flattened = false;
  std::string added_op;
  std::optional<bool> is_deleted;
};

// Whether a member of a flattened event was added by the transform, and so is not a column.
bool IsAddedField(std::string_view key);

}  // namespace tarn::files::debezium
