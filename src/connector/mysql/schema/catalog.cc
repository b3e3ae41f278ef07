#include "connector/mysql/schema/catalog.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"

namespace tarn::connector::mysql {
namespace {

// Only a comparison with a constant spares the server from opening every table that it has.
constexpr const char* kTablesQuery = R"(
    SELECT table_name, table_type, engine, {} FROM information_schema.tables
    WHERE table_schema = {} AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED'))";
constexpr const char* kColumnsQuery = R"(
    SELECT table_name, column_name, data_type, column_type, character_set_name,
           coalesce(character_octet_length, numeric_precision, 0), coalesce(numeric_scale, 0),
           is_nullable, column_key, extra, generation_expression, column_default,
           column_default IS NULL, privileges
    FROM information_schema.columns WHERE table_schema = {} ORDER BY ordinal_position)";

// MariaDB shows a default as SQL, and MySQL shows its value. Both show a ? for each character
// beyond the basic plane.
DefaultClause ReadDefault(const Connection::Row& row, bool is_mariadb) {
  const std::string& text = row[11];
  if (row[12] == "1") return {.kind = DefaultClause::kAbsent};
  if (text.find('?') != text.npos || !IsUtf8(text) || row[9].find("DEFAULT_GENERATED") != text.npos)
    return {};
  if (!is_mariadb && row[2] != "bit") return {.kind = DefaultClause::kString, .text = text};
  const std::vector<Token> tokens = Tokenize(text);
  TokenCursor cursor(tokens);
  const DefaultClause clause = DefaultClause::Take(cursor);
  return cursor.done() ? clause : DefaultClause();
}

void AddColumn(const Connection::Row& row, bool is_mariadb, const QualifiedName& name,
               CatalogTable& table) {
  std::string generator = AsText(row[10]);
  if (row[9].find("VIRTUAL") != std::string::npos) {
    table.virtual_definitions +=
        Format("; {} {} {} AS {}", row[1], AsText(row[3]), row[4], generator);
    return table.virtual_columns.push_back(row[1]);
  }
  // A stored column is computed again when a virtual column that it reads changes.
  const auto is_read = [&](const std::string& other) {
    return Lower(generator).find(Lower(Backquote(other))) != generator.npos;
  };
  if (std::ranges::any_of(table.virtual_columns, is_read)) generator += table.virtual_definitions;
  const bool is_counter = row[9].find("auto_increment") != std::string::npos;
  const Attribute& column =
      table.columns.emplace_back(Attribute{.name = row[1],
                                           .base_type = Lower(row[2]),
                                           .type = AsText(row[3]),
                                           .charset = row[4],
                                           .length = ToUnsigned(row[5]),
                                           .scale = static_cast<int>(ToUnsigned(row[6])),
                                           .is_nullable = row[7] == "YES",
                                           .is_key = row[8] == "PRI",
                                           .generator = is_counter ? "auto_increment" : generator,
                                           .default_clause = ReadDefault(row, is_mariadb)});
  if (row[13].find("select") == std::string::npos) {
    table.problem =
        Format("The user may not read {}. Grant SELECT on that table.", name.ToString());
  } else if (column.family() == Attribute::kUnknown) {
    table.problem = Format("The column {} of {} has the type {}, which Tarn cannot read.",
                           column.name, name.ToString(), column.base_type);
  } else if (column.type.find("mariadb-5.3") != std::string::npos &&
             column.type.find('(') != std::string::npos) {
    table.problem = Format(
        "The column {} of {} has an old format, which the log does not describe. Run: ALTER TABLE "
        "{} FORCE;",
        column.name, name.ToString(), Backquote(name));
  }
}

std::optional<std::string> FindTableProblem(const QualifiedName& name, const Connection::Row& row) {
  if (row[1] != "BASE TABLE") {
    return Format(
        "{} is system-versioned, so its log does not match its rows. Leave it out with EXCEPT.",
        name.ToString());
  }
  if (row[2] == "InnoDB") return std::nullopt;
  return Format(
      "{} uses the engine {}, which has no snapshots. Run: ALTER TABLE {} ENGINE = InnoDB;",
      name.ToString(), row[2], Backquote(name));
}

// A foreign key that has an action.
struct ForeignKey {
  std::vector<std::string> columns;
  QualifiedName parent;
  std::vector<std::string> parent_columns;
  bool deletes_on_delete = false;
  bool updates_on_delete = false;
  bool updates_on_update = false;
};

// What only SHOW CREATE TABLE shows to a user who can do no more than read the table.
struct Definition {
  std::vector<ForeignKey> foreign_keys;
  std::set<std::string> json_columns;
};

std::vector<std::string> TakeNames(TokenCursor& cursor) {
  std::vector<std::string> names;
  for (const TokenCursor& item : cursor.TakeGroup().SplitAtCommas())
    names.push_back(Lower(item.Peek().text));
  return names;
}

Definition ParseDefinition(const QualifiedName& name, std::string_view sql) {
  const std::vector<Token> tokens = Tokenize(sql);
  TokenCursor cursor(tokens);
  while (!cursor.done() && !cursor.IsAt({"("})) cursor.Next();
  Definition definition;
  for (TokenCursor& item : cursor.TakeGroup().SplitAtCommas()) {
    if (TokenCursor column = item;
        column.Peek().kind == Token::kQuotedName && column.Find({"CHECK"})) {
      TokenCursor check = column.TakeGroup();
      if (check.Accept({"json_valid"}) &&
          TakeNames(check) == std::vector{Lower(item.Peek().text)} && check.done())
        definition.json_columns.insert(item.Peek().text);
    }
    if (!item.Find({"FOREIGN", "KEY"})) continue;
    ForeignKey key{.columns = TakeNames(item)};
    item.Accept({"REFERENCES"});
    key.parent = TakeQualifiedName(item, name.schema);
    key.parent_columns = TakeNames(item);
    const auto has = [&](std::string_view event, std::string_view action) {
      return TokenCursor(item).Find({"ON", event, action});
    };
    key.deletes_on_delete = has("DELETE", "CASCADE");
    key.updates_on_delete = has("DELETE", "SET");
    key.updates_on_update = has("UPDATE", "CASCADE") || has("UPDATE", "SET");
    definition.foreign_keys.push_back(std::move(key));
  }
  return definition;
}

// Follows foreign keys from table to table.
class CascadeFinder {
 public:
  explicit CascadeFinder(Connection& connection) : connection_(connection) {}

  // A table that has been dropped meanwhile has an empty definition.
  const Definition& DefinitionOf(const QualifiedName& name) {
    if (const auto known = definitions_.find(name); known != definitions_.end())
      return known->second;
    Definition definition;
    try {
      definition =
          ParseDefinition(name, connection_.QueryRow("SHOW CREATE TABLE " + Backquote(name)).at(1));
    } catch (const ServerError& error) {
      if (error.sqlstate() != sqlstate::kMustCopy && error.sqlstate() != sqlstate::kNoDatabase)
        throw;
    }
    return definitions_[name] = std::move(definition);
  }

  // Adds the changes that can bring about `effect`, or else any change to `effect`'s table.
  void AddCauses(const Cascade& effect, bool is_any_change, std::set<Cascade>& causes) {
    const auto add = [&](const Cascade& cause) {
      if (causes.insert(cause).second) AddCauses(cause, /*is_any_change=*/false, causes);
    };
    for (const ForeignKey& key : DefinitionOf(effect.parent).foreign_keys) {
      const bool counts_deletes = is_any_change || effect.column.empty();
      const bool counts_updates =
          is_any_change || std::ranges::count(key.columns, effect.column) > 0;
      if ((key.deletes_on_delete && counts_deletes) || (key.updates_on_delete && counts_updates))
        add({.parent = key.parent});
      for (size_t i = 0; key.updates_on_update && counts_updates && i < key.parent_columns.size();
           ++i)
        add({.parent = key.parent, .column = key.parent_columns[i]});
    }
  }

 private:
  Connection& connection_;
  std::map<QualifiedName, Definition> definitions_;
};

bool LogsCascades(Connection& connection) {
  if (connection.is_mariadb()) return false;
  const auto rows = connection.Query("SHOW GLOBAL VARIABLES LIKE 'innodb_native_foreign_keys'");
  return !rows.empty() && rows[0].at(1) == "OFF";
}

}  // namespace

std::string Backquote(const QualifiedName& name) {
  return Backquote(name.schema) + "." + Backquote(name.name);
}

Catalog Catalog::Read(Connection& connection, const Database::TableFilter& filter) {
  std::set<std::string> schemas;
  for (const Connection::Row& row : connection.Query(R"(
      SELECT table_schema, table_name FROM information_schema.tables
      WHERE table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys'))")) {
    if (!schemas.contains(row[0]) && filter(row[0], row[1])) schemas.insert(row[0]);
  }
  Catalog catalog;
  const auto note = [&](const std::string& schema, const Connection::Row& row) {
    catalog.fingerprint += Hash(Join(row, "\n"), Hash(schema));
  };
  for (const std::string& schema : schemas) {
    const std::string literal = TextLiteral(schema);
    for (const Connection::Row& row : connection.Query(Format(kTablesQuery, "0", literal))) {
      if (!filter(schema, row[0])) continue;
      const QualifiedName name{.schema = schema, .name = row[0]};
      catalog.tables[name].problem = FindTableProblem(name, row);
      note(schema, row);
    }
    for (Connection::Row& row : connection.Query(Format(kColumnsQuery, literal))) {
      const auto table = catalog.tables.find({.schema = schema, .name = row[0]});
      if (table == catalog.tables.end()) continue;
      AddColumn(row, connection.is_mariadb(), table->first, table->second);
      row.push_back(std::to_string(table->second.columns.size()));
      note(schema, row);
    }
  }
  std::erase_if(catalog.tables, [](const auto& table) { return table.second.columns.empty(); });
  return catalog;
}

void Catalog::ReadDefinitions(Connection& connection) {
  const bool logs_cascades = LogsCascades(connection);
  CascadeFinder finder(connection);
  std::set<std::string> schemas;
  for (auto& [name, table] : tables) {
    schemas.insert(name.schema);
    try {
      // The server also refuses this if it hides some of the table's columns from the user.
      const Definition& definition = finder.DefinitionOf(name);
      for (Attribute& column : table.columns)
        column.is_checked_json = column.base_type == "longtext" && connection.is_mariadb() &&
                                 definition.json_columns.contains(column.name);
      if (!logs_cascades)
        finder.AddCauses({.parent = name}, /*is_any_change=*/true, table.cascades);
    } catch (const ServerError& error) {
      if (error.sqlstate() != sqlstate::kPermission) throw;
      table.problem =
          Format("{}. Grant SELECT on {}, and on the tables that its foreign keys refer to.",
                 error.message(), name.ToString());
    }
  }
  for (const std::string& schema : schemas) {
    for (const Connection::Row& row :
         connection.Query(Format(kTablesQuery, "coalesce(table_rows, 0)", TextLiteral(schema)))) {
      if (const auto table = tables.find({.schema = schema, .name = row[0]}); table != tables.end())
        table->second.estimated_rows = static_cast<int64_t>(ToUnsigned(row[3]));
    }
  }
}

SourceTable DescribeTable(const QualifiedName& name, const CatalogTable& table,
                          const Lineage::Table& history, const Numbering& numbering) {
  Details details{.id = history.id,
                  .changed_at = history.changed_at,
                  .server = numbering.server,
                  .shift = numbering.shift,
                  .columns = table.columns,
                  .cascades = table.cascades};
  SourceTable source{.id = history.id,
                     .schema = name.schema,
                     .name = name.name,
                     .last_column_id = Lineage::kFirstAddedId,
                     .omitted = table.virtual_columns,
                     .sends_old_rows = true,
                     .parts = {history.id},
                     .estimated_rows = table.estimated_rows,
                     .is_logged = true,
                     .problem = table.problem};
  for (Attribute& attribute : details.columns) {
    attribute.history = history.Find(attribute.name);
    Column& column =
        source.columns.emplace_back(Column{.id = attribute.history.id, .name = attribute.name});
    attribute.Describe(column);
    column.older_rows = attribute.ValueOf(attribute.history.initial).value_or(std::nullopt);
  }
  // A minimal row image has only the primary key, or else the unique key that stands in for it.
  if (!details.Key().empty()) source.keys.push_back(details.Key());
  if (const auto cascade = table.cascades.begin(); cascade != table.cascades.end()) {
    source.warning = Format(
        "The source does not log what foreign keys do to {}, so that table is copied again "
        "whenever a row of {} is {}",
        name.ToString(), cascade->parent.ToString(),
        cascade->column.empty() ? "deleted" : "given another key");
  }
  source.details = details.Print();
  return source;
}

}  // namespace tarn::connector::mysql
