#pragma once

#include "engine/files/json/values.h"

namespace tarn::files::debezium {

// The parts of one record, as JSON text. A part that is absent or null is empty.
struct Event {
  // Takes the members of the record or, if the record has a `payload`, of that.
  void Take(json::object object);

  // The row that the event is about: the old image for a delete, and else the new one.
  std::string_view image() const { return op == "d" ? before : after; }

  std::string_view schema;
  std::string_view payload;
  std::string_view before;
  std::string_view after;
  std::string_view source;
  std::string op;
  int64_t emitted_ms = 0;       // by the connector's clock; 0 if the event does not say
  bool has_other_data = false;  // than a heartbeat has
  bool is_notice = false;       // of a transaction, or of a change of schema

  // ExtractNewRecordState leaves only the row, and adds fields such as __op to it.
  bool is_flattened = false;
  std::string added_op;
  std::optional<bool> is_deleted;
};

// Whether a member of a flattened event is one that the transform added, and so no column.
bool IsAddedField(std::string_view key);

// Where in its database an event is from: the members of its `source`, as text.
struct Origin {
  // With `is_flattened`, only the fields that the transform added are taken.
  void Take(json::object source, bool is_flattened);
  // As in inventory.public.orders.
  std::string QualifiedName() const;
  bool is_mongodb() const { return connector == "mongodb" || !ord.empty(); }

  std::string connector, database, schema, table, snapshot, millis;
  std::string prefix;                                   // the connector's topic.prefix
  std::string file, pos, row;                           // MySQL and MariaDB
  std::string lsn, sequence;                            // PostgreSQL
  std::string commit_lsn, change_lsn, event_serial_no;  // SQL Server
  std::string scn, commit_scn, place_in_transaction;    // Oracle
  std::string ord;                                      // MongoDB
};

}  // namespace tarn::files::debezium
