#pragma once

#include "connector/mysql/schema/tokens.h"

// Works out what a statement in the binary log does to tables. The server has run the statement, so
// it is valid. Whatever is not understood is taken to change rows.
namespace tarn::connector::mysql {

// The name of a table, with its database.
struct QualifiedName {
  auto operator<=>(const QualifiedName&) const = default;
  std::string ToString() const { return schema + "." + name; }

  std::string schema;
  std::string name;
};

// Takes `table` or `schema.table`.
QualifiedName TakeQualifiedName(TokenCursor& cursor, const std::string& default_schema);

// A column's DEFAULT clause.
struct DefaultClause {
  enum Kind : uint8_t { kExpression, kAbsent, kNull, kNumber, kString };

  // Takes what follows the word DEFAULT.
  static DefaultClause Take(TokenCursor& cursor);

  Kind kind = kExpression;
  std::string text;
};

// What ALTER TABLE does to one column. Names are in lower case.
struct ColumnEdit {
  enum Kind : uint8_t { kAdd, kAddIfMissing, kDrop, kRename, kModify, kSetDefault };

  Kind kind = kAdd;
  std::string name;
  std::string new_name;  // For kRename and kModify.
  DefaultClause initial;
};

// One thing that a statement does to one table.
struct TableEdit {
  enum Kind : uint8_t {
    kCreate,
    kDrop,
    kDropSchema,
    kRename,
    kTruncate,
    kAlter,
    kRewrite,  // Rows may change in some other way.
  };

  Kind kind = kAlter;
  QualifiedName table;
  QualifiedName new_name;
  std::vector<ColumnEdit> columns;
};

// A statement of the binary log.
struct Statement {
  enum Kind : uint8_t {
    kBegin,
    kCommit,
    kRollback,
    kRollbackToSavepoint,
    kXaStart,
    kXaEnd,
    kXaCommit,
    kXaRollback,
    kSchema,  // Does only what `edits` has.
    kRows,    // May change the rows of any table, as through a trigger.
  };

  static Statement Parse(std::string_view sql, const std::string& default_schema, uint64_t mode);

  Kind kind = kSchema;
  std::string xid;
  std::vector<TableEdit> edits;
  bool begins_transaction = false;  // As CREATE TABLE … SELECT does, whose rows follow.
};

}  // namespace tarn::connector::mysql
