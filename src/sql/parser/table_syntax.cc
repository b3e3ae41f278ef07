#include "sql/parser/table_syntax.h"

#include "base/text.h"
#include "catalog/catalog.h"
#include "catalog/path_tables.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/scan/columns.h"
#include "engine/write/row_rules.h"
#include "engine/write/spark_sql.h"
#include "sql/parser/options.h"
#include "sql/parser/partition_syntax.h"
#include "sql/parser/provided_schema.h"
#include "sql/spark/tokenizer.h"

namespace tarn::sql {

void AddTableSyntax(Grammar& grammar) {
  // As in Hive, PARTITIONED BY may declare a column with its type.
  grammar.Add(R"(TarnPrimaryKey <- ('CONSTRAINT' Identifier)? 'PRIMARY' 'KEY' TarnColumnNames
          TarnKeyOptions?)");
  grammar.Add("TarnUsing <- 'USING' Identifier");
  grammar.Add("TarnPartitionField <- TarnColumn / (TarnPartitionTerm TarnPartitionName?)");
  grammar.Add("TarnPartitioning <- 'PARTITIONED' 'BY' Parens(List(TarnPartitionField))");
  grammar.Add("TarnTableOptions <- 'OPTIONS' Parens(List(TarnOption))");
  grammar.Add("TarnDropRow <- 'DROP' 'ROW'");
  grammar.Add("TarnFailUpdate <- 'FAIL' 'UPDATE'");
  grammar.Add("TarnQuarantine <- 'QUARANTINE'");
  grammar.Add(R"(TarnExpectation <- 'CONSTRAINT' Identifier 'EXPECT' Parens(TarnExpression)
          ('ON' 'VIOLATION' (TarnDropRow / TarnFailUpdate / TarnQuarantine))?)");
  grammar.Add(
      R"(TarnTableSpec <- Parens(List(TarnPrimaryKey / TarnCheck / TarnExpectation / TarnColumn))?
          (TarnUsing / TarnPartitioning / TarnLocation / TarnTableOptions / TarnComment /
          ('TBLPROPERTIES' TarnProperties))*)");
}

TableSpec::TableSpec(const Syntax& spec) {
  ParseColumns(spec);
  for (const Syntax& check : spec.All("TarnCheck")) {
    const std::string name = Lower(check.Word());
    catalog::CheckName("constraint", name);
    if (!checks_.emplace(name, check).second)
      check.Fail(sqlstate::kObjectExists, "The constraint '{}' is given twice", name);
  }
  for (const Syntax& list : spec.All("TarnProperties"))
    given_.properties.merge(ParseProperties(list, true));
  for (const Syntax& clause : spec.All("TarnPartitioning")) ParsePartitioning(clause);
  if (const auto comment = spec.Find("TarnComment")) given_.comment = comment->Word();
  if (const auto location = OnlyClause(spec, "TarnLocation", "LOCATION"))
    location_ = location->Word();
  if (const auto options = OnlyClause(spec, "TarnTableOptions", "OPTIONS"))
    options_ = ParseOptions(*options);
  if (const auto provider = OnlyClause(spec, "TarnUsing", "USING")) {
    given_.format = Lower(provider->Word());
    if (catalog::IsTableFormat(given_.format) || is_files()) return;
    provider->Fail(sqlstate::kUnsupported,
                   "USING {} is not supported. Tables are USING iceberg or delta, or a format of "
                   "files such as csv.",
                   provider->Word());
  }
}

void TableSpec::ParseColumns(const Syntax& spec) {
  size_t key_clauses = spec.All("TarnPrimaryKey").size();
  if (const auto key = spec.Find("TarnPrimaryKey")) {
    CheckKeyOptions(*key);
    key_names_ = key->Get("TarnColumnNames").Words();
  }
  for (const Syntax& column : spec.All("TarnColumn")) {
    if (!columns_.emplace_back(ParseColumn(column)).is_key) continue;
    key_names_ = {columns_.back().name};
    ++key_clauses;
  }
  if (key_clauses > 1)
    Fail(sqlstate::kSyntax,
         "A table has one primary key. Write PRIMARY KEY (a, b) for several columns.");
}

void TableSpec::ParsePartitioning(const Syntax& clause) {
  for (const Syntax& field : clause.All("TarnPartitionField")) {
    if (const auto column = field.Find("TarnColumn")) {
      given_.partitioning.push_back({{columns_.emplace_back(ParseColumn(*column)).name}});
      if (columns_.back().is_key)
        column->Fail(sqlstate::kSyntax, "PRIMARY KEY belongs in the list of columns");
      continue;
    }
    given_.partitioning.push_back(ParsePartitionTerm(field.Get("TarnPartitionTerm")));
    if (const auto name = field.Find("TarnPartitionName"))
      given_.partitioning.back().name = name->Word();
  }
}

std::vector<table::Field> TableSpec::BindColumns(ClientContext& context) const {
  std::vector<table::Field> fields;
  for (const ColumnSyntax& column : columns_) fields.push_back(BindColumn(context, column));
  return fields;
}

CheckSyntax::CheckSyntax(const Syntax& check)
    : condition_(check.Expression()), spark_sql_(SparkTextOf(check.Get("TarnExpression"))) {}

std::string CheckSyntax::ToSparkSql(ClientContext& context,
                                    std::span<const table::Field> columns) const {
  std::string sql = spark_sql_ ? *spark_sql_ : engine::ToSparkCondition(*condition_, columns);
  engine::CheckCondition(context, columns, sql);
  return sql;
}

table::NewTable TableSpec::Define(ClientContext& context, std::vector<table::Field> fields,
                                  const std::string& name) const {
  table::NewTable definition = given_;
  for (const std::string& key : key_names_)
    definition.key_positions.push_back(table::GetField(fields, key, name));
  for (const auto& [check, condition] : checks_)
    definition.checks[check] = condition.ToSparkSql(context, fields);
  if (location_) definition.location = catalog::ToLocation(*location_);
  definition.fields = std::move(fields);
  return definition;
}

bool TableSpec::is_files() const { return files::IsFormat(given_.format); }

table::FileTable TableSpec::DefineFiles(ClientContext& context) const {
  if (!location_ || !key_names_.empty() || !checks_.empty() || !given_.partitioning.empty()) {
    Fail(sqlstate::kUnsupported,
         "A table USING {} names files that exist. It needs a LOCATION, and takes no PRIMARY KEY, "
         "CONSTRAINT or PARTITIONED BY. To store rows, use iceberg or delta.",
         format());
  }
  table::FileTable files{.format = format(),
                         .location = catalog::AbsolutePath("LOCATION", *location_),
                         .options = EvaluatedOptions::Texts(
                             options_ ? duck::Evaluate(context, options_->Copy()) : Value()),
                         .schema = {DefineColumns(context, columns_), given_.properties},
                         .comment = given_.comment};
  if (files.options.contains("format") || files.options.contains("schema"))
    Fail(sqlstate::kBadParameter,
         "A table's 'format' is given by USING, and its 'schema' by its columns");
  files::CheckSource(context, SourceOf(context, files, {}));
  return files;
}

bool TableSpec::TakesOwnership(ClientContext& context) const {
  const EvaluatedOptions options(options_ ? duck::Evaluate(context, options_->Copy()) : Value(),
                                 {"adopt"}, "CREATE TABLE");
  if (options.Flag("adopt") && !location_)
    Fail(sqlstate::kBadParameter, "'adopt' needs the LOCATION of a table");
  return options.Flag("adopt");
}

const char* FindMismatchedClause(const table::NewTable& definition, const table::Table& table) {
  const table::Description& actual = table.description();
  const std::vector<table::Field> columns = engine::VisibleColumns(table);
  const auto same_column = [](const table::Field& a, const table::Field& b) {
    return EqualsFolded(a.name, b.name) && duck::ToDuck(a.type) == duck::ToDuck(b.type) &&
           (!a.required || b.required);
  };
  const auto is_key = [&](size_t position, int id) { return columns[position].id == id; };
  const auto same_term = [&](const table::NewTable::PartitionTerm& term,
                             const table::PartitionField& field) {
    return table::BindPartitionTerm(table.schema(), term).source_id == field.source_id &&
           term.transform == field.transform;
  };
  const auto has_check = [&](const auto& check) {
    return table.settings().checks.contains(check.first);
  };
  std::vector<table::PartitionField> partitioning = table.spec()->fields;
  std::erase_if(partitioning,
                [](const auto& field) { return field.transform.kind == table::Transform::kVoid; });

  if (!definition.format.empty() && definition.format != actual.format) return "USING";
  if (!definition.fields.empty() && !std::ranges::equal(definition.fields, columns, same_column))
    return "list of columns";
  if (!definition.key_positions.empty() &&
      !std::ranges::equal(definition.key_positions, table.schema().key_ids, is_key))
    return "PRIMARY KEY";
  if (!definition.partitioning.empty() &&
      !std::ranges::equal(definition.partitioning, partitioning, same_term))
    return "PARTITIONED BY";
  if (!std::ranges::all_of(definition.checks, has_check)) return "CONSTRAINT";
  if (definition.comment && definition.comment != actual.comment) return "COMMENT";
  return std::ranges::includes(actual.to_recreate, definition.properties) ? nullptr
                                                                          : "TBLPROPERTIES";
}

}  // namespace tarn::sql
