#pragma once

#include "connector/mysql/schema/lineage.h"

namespace tarn::connector::mysql {

// A column as information_schema describes it, and what the log has done to it.
struct Attribute {
  // How the column's values are read and printed.
  enum Family : uint8_t {
    kInteger,
    kBit,
    kDecimal,
    kFloat,
    kDouble,
    kTemporal,
    kText,
    kEnum,
    kSet,
    kBytes,
    kJson,
    kUuid,
    kInet4,
    kInet6,
    kUnknown,
  };

  Family family() const;
  bool is_unsigned() const { return family() == kInteger && type.find("unsigned") != type.npos; }
  // Sets the type of `column`.
  void Describe(Column& column) const;
  // Whether every value of `old` reads the same in this column's type.
  bool Widens(const Attribute& old) const;

  // A value's text, or nothing for null.
  using Text = std::optional<std::string>;
  // Returns the value that a row gets from `clause`, if that is certain.
  std::optional<Text> ValueOf(const DefaultClause& clause) const;

  std::string name;
  std::string base_type;  // As in "int".
  std::string type;       // As in "int unsigned".
  std::string charset;    // Empty unless the column has text.
  uint64_t length = 0;    // In bytes for a string, and in digits or bits for a number.
  int scale = 0;
  bool is_nullable = true;
  bool is_key = false;
  bool is_checked_json = false;  // MariaDB's JSON is text with a constraint.
  std::string generator;         // The expression or the AUTO_INCREMENT that fills the column.
  DefaultClause default_clause;
  Lineage::Column history;
};

// A change to another table that a foreign key passes on to a table's rows, with no trace in the
// log.
struct Cascade {
  auto operator<=>(const Cascade&) const = default;

  QualifiedName parent;
  std::string column;  // In lower case, if the change is an update. Empty for a delete.
};

// What SourceTable::details holds for a MySQL table.
struct Details {
  static Details Parse(const std::string& text);
  std::string Print() const;

  const Attribute* FindColumn(ColumnId id) const;
  std::vector<ColumnId> Key() const;

  PartId id = 0;
  Position changed_at = 0;
  // As in Numbering. A copy can be resumed only while these stay the same.
  std::string server;
  int64_t shift = 0;
  std::vector<Attribute> columns;
  std::set<Cascade> cascades;
};

// Returns why the rows that were right under `before` may be wrong under `now`, if they may.
std::optional<std::string> FindDoubt(const Details& before, const Details& now);

}  // namespace tarn::connector::mysql
