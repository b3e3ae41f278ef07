#include "connector/mysql/schema/statement.h"

#include <algorithm>

#include "base/text.h"

namespace tarn::connector::mysql {
namespace {

bool IsAtIndexOrConstraint(const TokenCursor& cursor) {
  return cursor.IsAt({"INDEX", "KEY", "UNIQUE", "PRIMARY", "FULLTEXT", "SPATIAL", "CHECK",
                      "CONSTRAINT", "FOREIGN"});
}

bool Mentions(const TokenCursor& cursor, std::string_view word) {
  return std::ranges::any_of(cursor.rest(), [&](const Token& token) { return token.Is(word); });
}

// Parses the statements that change a schema.
class SchemaParser {
 public:
  SchemaParser(const std::string& default_schema, Statement& statement)
      : default_schema_(default_schema), statement_(statement) {}

  void Create(TokenCursor cursor) {
    const bool replaces = cursor.Accept({"OR", "REPLACE"});
    if (replaces && cursor.IsAt({"DATABASE", "SCHEMA"})) return Drop(cursor);
    if (!cursor.Accept({"TABLE"})) return;
    cursor.Accept({"IF", "NOT", "EXISTS"});
    Add(replaces ? TableEdit::kDrop : TableEdit::kCreate, TakeName(cursor));
    if (Mentions(cursor, "SELECT")) statement_.kind = Statement::kRows;
    statement_.begins_transaction = cursor.Find({"START", "TRANSACTION"});
  }

  void Drop(TokenCursor cursor) {
    const bool is_schema = cursor.IsAt({"DATABASE", "SCHEMA"});
    if (!is_schema && !cursor.IsAt({"TABLE", "TABLES"})) return;
    cursor.Next();
    cursor.Accept({"IF", "EXISTS"});
    if (is_schema) return Add(TableEdit::kDropSchema, {.schema = cursor.Next().text});
    for (TokenCursor& item : cursor.SplitAtCommas()) Add(TableEdit::kDrop, TakeName(item));
  }

  void Rename(TokenCursor cursor) {
    if (!cursor.Accept({"TABLE"}) && !cursor.Accept({"TABLES"})) return;
    cursor.Accept({"IF", "EXISTS"});
    for (TokenCursor& item : cursor.SplitAtCommas()) {
      Add(TableEdit::kRename, TakeName(item));
      item.Find({"TO"});
      statement_.edits.back().new_name = TakeName(item);
    }
  }

  void EditEach(TableEdit::Kind kind, TokenCursor cursor) {
    cursor.Accept({"TABLE"});
    for (TokenCursor& item : cursor.SplitAtCommas()) Add(kind, TakeName(item));
  }

  void Alter(TokenCursor cursor) {
    cursor.Accept({"ONLINE"});
    // MariaDB's ALTER IGNORE deletes the rows that a new key refuses.
    bool rewrites = cursor.Accept({"IGNORE"});
    if (!cursor.Accept({"TABLE"})) return;
    cursor.Accept({"IF", "EXISTS"});
    TableEdit edit{.kind = TableEdit::kAlter, .table = TakeName(cursor)};
    if (!cursor.Accept({"NOWAIT"}) && cursor.Accept({"WAIT"})) cursor.Next();
    for (const TokenCursor& clause : cursor.SplitAtCommas()) {
      const bool is_understood = ReadClause(clause, edit);
      rewrites |= !is_understood || HasCascade(clause) || ChangesEngine(clause);
      // A partition can be exchanged with another table.
      if (TokenCursor other = clause; !is_understood && other.Find({"TABLE"}))
        Add(TableEdit::kRewrite, TakeName(other));
    }
    if (rewrites) Add(TableEdit::kRewrite, edit.table);
    statement_.edits.push_back(edit);
    if (edit.new_name.name.empty()) return;
    statement_.edits.push_back(
        {.kind = TableEdit::kRename, .table = edit.table, .new_name = edit.new_name});
  }

 private:
  QualifiedName TakeName(TokenCursor& cursor) const {
    return TakeQualifiedName(cursor, default_schema_);
  }
  void Add(TableEdit::Kind kind, QualifiedName table) {
    statement_.edits.push_back({.kind = kind, .table = std::move(table)});
  }

  // Such a foreign key may act, and be dropped again, before the catalog is next read.
  static bool HasCascade(TokenCursor clause) {
    return clause.Find({"REFERENCES"}) && (Mentions(clause, "CASCADE") || Mentions(clause, "SET"));
  }

  static bool ChangesEngine(TokenCursor clause) {
    if (clause.IsAt({"ADD", "DROP", "CHANGE", "MODIFY", "RENAME", "ALTER"})) return false;
    if (!clause.Find({"ENGINE"})) return false;
    clause.Accept({"="});
    return !EqualsFolded(clause.Peek().text, "InnoDB");
  }

  static bool ReadAdd(TokenCursor clause, TableEdit& edit) {
    if (IsAtIndexOrConstraint(clause) || clause.IsAt({"PARTITION"})) return true;
    if (clause.Accept({"SYSTEM", "VERSIONING"}) || clause.Accept({"PERIOD", "FOR"})) return false;
    clause.Accept({"COLUMN"});
    const bool may_exist = clause.Accept({"IF", "NOT", "EXISTS"});
    for (TokenCursor& column : (clause.IsAt({"("}) ? clause.TakeGroup() : clause).SplitAtCommas()) {
      if (IsAtIndexOrConstraint(column)) continue;
      ColumnEdit& added = edit.columns.emplace_back(
          ColumnEdit{.kind = may_exist ? ColumnEdit::kAddIfMissing : ColumnEdit::kAdd,
                     .name = Lower(column.Next().text),
                     .initial = {.kind = DefaultClause::kAbsent}});
      while (column.Find({"DEFAULT"})) added.initial = DefaultClause::Take(column);
    }
    return true;
  }

  static bool ReadColumn(ColumnEdit::Kind kind, bool renames, TokenCursor clause, TableEdit& edit) {
    clause.Accept({"COLUMN"});
    clause.Accept({"IF", "EXISTS"});
    const std::string name = Lower(clause.Next().text);
    if (kind == ColumnEdit::kRename) clause.Accept({"TO"});
    edit.columns.push_back(
        {.kind = kind, .name = name, .new_name = renames ? Lower(clause.Next().text) : name});
    return true;
  }

  // Returns false if the clause may change rows in a way that the column edits do not show.
  bool ReadClause(TokenCursor clause, TableEdit& edit) const {
    if (clause.Accept({"ADD"})) return ReadAdd(clause, edit);
    if (clause.Accept({"CHANGE"})) return ReadColumn(ColumnEdit::kModify, true, clause, edit);
    if (clause.Accept({"MODIFY"})) return ReadColumn(ColumnEdit::kModify, false, clause, edit);
    if (clause.Accept({"ALTER"}))
      return IsAtIndexOrConstraint(clause) ||
             ReadColumn(ColumnEdit::kSetDefault, false, clause, edit);
    if (clause.Accept({"DROP"})) {
      if (clause.Accept({"PARTITION"}) || clause.Accept({"SYSTEM", "VERSIONING"})) return false;
      return IsAtIndexOrConstraint(clause) || ReadColumn(ColumnEdit::kDrop, false, clause, edit);
    }
    if (clause.Accept({"RENAME"})) {
      if (clause.IsAt({"COLUMN"})) return ReadColumn(ColumnEdit::kRename, true, clause, edit);
      if (IsAtIndexOrConstraint(clause)) return true;
      if (clause.IsAt({"TO", "AS", "="})) clause.Next();
      edit.new_name = TakeName(clause);
      return true;
    }
    return Lower(clause.Peek().text).starts_with("stats_") ||
           clause.IsAt({"ALGORITHM", "ANALYZE",        "AUTO_INCREMENT", "AVG_ROW_LENGTH",
                        "CHARACTER", "CHARSET",        "CHECK",          "COALESCE",
                        "COLLATE",   "COMMENT",        "COMPRESSION",    "DEFAULT",
                        "DISABLE",   "ENABLE",         "ENCRYPTION",     "ENGINE",
                        "FORCE",     "KEY_BLOCK_SIZE", "LOCK",           "MAX_ROWS",
                        "MIN_ROWS",  "OPTIMIZE",       "PARTITION",      "REBUILD",
                        "REMOVE",    "ROW_FORMAT",     "TABLESPACE"});
  }

  const std::string& default_schema_;
  Statement& statement_;
};

Statement ParseXa(TokenCursor cursor) {
  const Token& verb = cursor.Next();
  Statement statement{.kind = verb.Is("COMMIT")     ? Statement::kXaCommit
                              : verb.Is("ROLLBACK") ? Statement::kXaRollback
                              : verb.Is("END")      ? Statement::kXaEnd
                                                    : Statement::kXaStart};
  while (!cursor.done() && !cursor.IsAt({"ONE"})) statement.xid += Lower(cursor.Next().text);
  return statement;
}

}  // namespace

QualifiedName TakeQualifiedName(TokenCursor& cursor, const std::string& default_schema) {
  cursor.Accept({"."});
  const std::string& first = cursor.Next().text;
  if (!cursor.Accept({"."})) return {.schema = default_schema, .name = first};
  return {.schema = first, .name = cursor.Next().text};
}

DefaultClause DefaultClause::Take(TokenCursor& cursor) {
  DefaultClause clause;
  if (cursor.Accept({"NULL"})) {
    clause.kind = kNull;
  } else if (cursor.IsAt({"TRUE", "FALSE"})) {
    clause = {.kind = kNumber, .text = cursor.Next().Is("TRUE") ? "1" : "0"};
  } else if (cursor.Accept({"b"})) {
    const std::string& bits = cursor.Next().text;
    if (bits == "0" || bits == "1") clause = {.kind = kNumber, .text = bits};
  } else if (cursor.Peek().kind == Token::kString) {
    clause = {.kind = kString, .text = cursor.Next().text};
  } else {
    if (cursor.Accept({"-"})) clause.text = "-";
    clause.text += cursor.Peek().kind == Token::kWord ? cursor.Next().text : "";
    if (cursor.Accept({"."})) clause.text += "." + cursor.Next().text;
    if (!clause.text.empty() && clause.text.find_first_not_of("-.0123456789") == std::string::npos)
      clause.kind = kNumber;
  }
  return cursor.done() || cursor.Peek().kind == Token::kWord ? clause : DefaultClause();
}

Statement Statement::Parse(std::string_view sql, const std::string& default_schema, uint64_t mode) {
  const std::vector<Token> tokens = Tokenize(sql, mode);
  TokenCursor cursor(tokens);
  if (cursor.Accept({"SET", "STATEMENT"})) cursor.Find({"FOR"});
  if (cursor.Accept({"BEGIN"})) return {.kind = kBegin};
  if (cursor.Accept({"COMMIT"})) return {.kind = kCommit};
  if (cursor.Accept({"ROLLBACK"}))
    return {.kind = cursor.done() ? kRollback : kRollbackToSavepoint};
  if (cursor.Accept({"XA"})) return ParseXa(cursor);
  Statement statement;
  SchemaParser parser(default_schema, statement);
  if (cursor.Accept({"CREATE"})) {
    parser.Create(cursor);
  } else if (cursor.Accept({"DROP"})) {
    parser.Drop(cursor);
  } else if (cursor.Accept({"ALTER"})) {
    parser.Alter(cursor);
  } else if (cursor.Accept({"RENAME"})) {
    parser.Rename(cursor);
  } else if (cursor.Accept({"TRUNCATE"})) {
    parser.EditEach(TableEdit::kTruncate, cursor);
  } else if (cursor.Accept({"REPAIR"})) {
    parser.EditEach(TableEdit::kRewrite, cursor);
  } else if (cursor.Accept({"INSERT", "INTO"}) || cursor.Accept({"REPLACE", "INTO"})) {
    // A hosted service writes its heartbeat to a system table, which can have no trigger.
    if (TakeQualifiedName(cursor, default_schema).schema != "mysql") statement.kind = kRows;
  } else if (!cursor.done() && !cursor.IsAt({"ANALYZE", "FLUSH", "GRANT", "OPTIMIZE", "RELEASE",
                                             "REVOKE", "SAVEPOINT", "SET"})) {
    statement.kind = kRows;
  }
  return statement;
}

}  // namespace tarn::connector::mysql
