#pragma once

#include "base/json.h"
#include "connector/postgres/connection.h"

namespace tarn::connector::postgres {

// Some of a database's types, as pg_type describes them.
class ColumnTypes {
 public:
  // Reads the types that have these OIDs, and all the types that they are made of.
  ColumnTypes(Connection& connection, std::set<int64_t> oids);

  // Sets the column's `type`, `is_unbounded` and `labels`. Returns a description that stays the
  // same for as long as stored values print as they did: its "text" does, and its "labels" only
  // grow.
  Json Describe(int64_t oid, int modifier, Column& column) const;

 private:
  // One row of pg_type.
  struct Type {
    int64_t base = 0;  // For a domain.
    int base_modifier = -1;
    int64_t element = 0;   // For an array.
    Json labels;           // For an enum, the OID, the xmin and the text of each label.
    Json fields;           // For a composite, the number, name, type and modifier of each field.
    std::string spelling;  // What else decides the text: money's locale, or a range's labels.
  };

  table::Type Map(int64_t oid, int modifier, int depth, Column& column, std::string& text) const;

  std::map<int64_t, Type> types_;
};

}  // namespace tarn::connector::postgres
