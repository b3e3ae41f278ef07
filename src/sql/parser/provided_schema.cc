#include "sql/parser/provided_schema.h"

#include "base/text.h"
#include "connector/broker.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "sql/parser/names.h"

namespace tarn::sql {
namespace {

using table::ProvidedSchema;

// Wraps a list of columns as a statement, so that DuckDB's parser can parse a schema's text.
struct ColumnsStatement final : dd::SQLStatement {
  explicit ColumnsStatement(std::vector<ColumnSyntax> columns)
      : dd::SQLStatement(dd::StatementType::INVALID_STATEMENT), columns(std::move(columns)) {}

  std::string ToString() const override { return query; }
  dd::unique_ptr<dd::SQLStatement> Copy() const override {
    return dd::make_uniq<ColumnsStatement>(*this);
  }

  std::vector<ColumnSyntax> columns;
};

// Returns nullopt unless `text` is a list of columns and nothing else.
std::optional<std::vector<ColumnSyntax>> ParseColumnsText(ClientContext& context,
                                                          const std::string& text) {
  dd::Parser parser(context);
  try {
    parser.ParseQuery("COLUMNS (" + text + "\n)");
  } catch (const dd::ParserException&) {
    return std::nullopt;
  }
  auto* parsed = parser.statements.size() == 1
                     ? dynamic_cast<ColumnsStatement*>(parser.statements[0].get())
                     : nullptr;
  if (parsed == nullptr) return std::nullopt;
  for (ColumnSyntax& column : parsed->columns) column.location = {};
  return std::move(parsed->columns);
}

// The schema file is in Apache Drill's format, so types take Drill's names where those differ.
std::string StoredType(const table::Type& type) {
  return type.id == table::TypeId::kString   ? "VARCHAR"
         : type.id == table::TypeId::kBinary ? "VARBINARY"
                                             : TypeToSql(type);
}

}  // namespace

void AddProvidedSchemaSyntax(Grammar& grammar) {
  grammar.Add(
      Format("TarnFileColumn <- (ReservedIdentifier / StringLiteral) TarnType {}", kColumnClauses));
  grammar.Add("TarnFileColumns <- Parens(List(TarnFileColumn)?)");
  grammar.AddChoice<dd::unique_ptr<dd::SQLStatement>>(
      "Statement", "TarnColumnsText <- 'COLUMNS' TarnFileColumns", [](const Syntax& syntax) {
        return dd::make_uniq<ColumnsStatement>(ParseFileColumns(syntax.Get("TarnFileColumns")));
      });
}

std::vector<ColumnSyntax> ParseFileColumns(const Syntax& columns) {
  std::vector<ColumnSyntax> parsed;
  for (const Syntax& column : columns.All("TarnFileColumn")) parsed.push_back(ParseColumn(column));
  return parsed;
}

std::vector<ProvidedSchema::Column> DefineColumns(ClientContext& context,
                                                  std::span<const ColumnSyntax> columns) {
  std::vector<ProvidedSchema::Column> defined;
  for (const ColumnSyntax& column : columns) {
    duck::At(column.location, [&] {
      if (column.is_key) Fail(sqlstate::kUnsupported, "Files have no PRIMARY KEY");
      const table::Field field = BindType(context, column.name, column.type, true);
      table::ForEachField(field.type.children, [&](const table::Field& part) {
        const bool is_map_key = part.name == "key" && part.required;
        if ((part.required && !is_map_key) || !part.comment.empty() ||
            !table::IsNull(part.write_default))
          Fail(sqlstate::kUnsupported,
               "In files, a field within '{}' takes no NOT NULL, DEFAULT or COMMENT", column.name);
      });
      ProvidedSchema::Column stored{.name = column.name,
                                    .type = StoredType(field.type),
                                    .required = column.not_null,
                                    .properties = column.properties};
      for (const auto& [key, value] : files::NormalizeOptionNames(column.properties)) {
        if (std::ranges::count(files::kColumnProperties, key) == 0 && !key.starts_with("drill."))
          Fail(sqlstate::kBadParameter,
               "'{}' is not a property of a column. Those are: trim, blank_as, hidden, base64.",
               key);
      }
      if (!column.comment.empty()) stored.properties[table::kCommentKey] = column.comment;
      const Value fallback =
          column.default_value ? duck::Evaluate(context, column.default_value->Copy()) : Value();
      if (!fallback.IsNull()) stored.properties[ProvidedSchema::kDefaultKey] = fallback.ToString();
      files::ScanColumn::Provided(field, stored.properties, duck::TimeZone::OfSession(context));
      defined.push_back(std::move(stored));
    });
  }
  return defined;
}

std::vector<files::ScanColumn> BindProvided(ClientContext& context,
                                            std::span<const ProvidedSchema::Column> columns) {
  std::vector<files::ScanColumn> bound;
  std::set<std::string> names;
  for (const ProvidedSchema::Column& column : columns) {
    if (column.name.empty() || !names.insert(Lower(column.name)).second)
      Fail(sqlstate::kDuplicateColumn,
           "The schema has the column '{}' twice, or one without a name", column.name);
    const auto parsed = ParseColumnsText(context, "c " + column.type);
    if (!parsed || parsed->size() != 1)
      Fail(sqlstate::kSyntax, "Column '{}' has '{}' for its type", column.name,
           Excerpt(column.type));
    table::Field field = BindType(context, column.name, parsed->front().type, true);
    field.required = column.required;
    bound.push_back(files::ScanColumn::Provided(std::move(field), column.properties,
                                                duck::TimeZone::OfSession(context)));
  }
  return bound;
}

std::string PropertiesToSql(const table::Properties& properties) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : properties)
    pairs.push_back(QuotedText(key) + " = " + QuotedText(value));
  return Join(pairs, ", ");
}

std::string ProvidedColumnsToSql(std::span<const ProvidedSchema::Column> columns) {
  constexpr std::pair<const char*, const char*> kClauses[] = {
      {ProvidedSchema::kFormatKey, " FORMAT "},
      {ProvidedSchema::kDefaultKey, " DEFAULT "},
      {table::kCommentKey, " COMMENT "}};
  std::vector<std::string> lines;
  for (const ProvidedSchema::Column& column : columns) {
    std::string& line = lines.emplace_back(Quoted(column.name) + " " + column.type +
                                           (column.required ? " NOT NULL" : ""));
    table::Properties others = column.properties;
    for (const auto& [key, clause] : kClauses) {
      if (const auto taken = others.extract(key)) line += clause + QuotedText(taken.mapped());
    }
    if (!others.empty()) line += " PROPERTIES {" + PropertiesToSql(others) + "}";
  }
  return lines.empty() ? "()" : "(\n  " + Join(lines, ",\n  ") + ")";
}

std::string SchemaFileOf(storage::ObjectStore& store, const std::string& path) {
  return files::RootOf(store, path) + ProvidedSchema::kFileName;
}

std::optional<ProvidedSchema> LoadSchemaFile(storage::ObjectStore& store, const std::string& file) {
  if (!store.Stat(file)) return std::nullopt;
  return InFile(file, [&] { return ProvidedSchema::Parse(store.ReadWhole(file)); });
}

files::Source SourceOf(ClientContext& context, const table::FileTable& table,
                       table::Properties options) {
  files::Source source{.path = table.location, .options = files::NormalizeOptionNames(options)};
  source.options.merge(files::NormalizeOptionNames(table.options));
  source.is_table = !table.format.empty();
  if (source.is_table) source.options.emplace("format", table.format);
  source.properties = files::NormalizeOptionNames(table.schema.properties);

  if (const auto text = source.options.find("schema"); text != source.options.end()) {
    const auto parsed = ParseColumnsText(context, text->second);
    if (!parsed || parsed->empty())
      Fail(sqlstate::kSyntax,
           "The 'schema' must be names and types, as in 'id INT, day DATE', not '{}'",
           Excerpt(text->second));
    source.provided = BindProvided(context, DefineColumns(context, *parsed));
  } else {
    source.provided = BindProvided(context, table.schema.columns);
  }
  if (connector::IsBrokerUri(table.location)) return source;
  storage::ObjectStore& store = duck::StoreOf(context);
  const std::string file = SchemaFileOf(store, table.location);
  if (const auto beside = LoadSchemaFile(store, file)) {
    InFile(file, [&] {
      source.properties.merge(files::NormalizeOptionNames(beside->properties));
      if (source.provided.empty()) source.provided = BindProvided(context, beside->columns);
    });
  }
  return source;
}

}  // namespace tarn::sql
