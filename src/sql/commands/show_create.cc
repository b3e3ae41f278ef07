#include "base/options.h"
#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/scan/columns.h"
#include "sql/commands/listing.h"
#include "sql/commands/registry.h"
#include "sql/parser/partition_syntax.h"
#include "sql/parser/provided_schema.h"
#include "sql/parser/type_syntax.h"

namespace tarn::sql {
namespace {

std::string Indented(const std::vector<std::string>& items) {
  return "(\n  " + Join(items, ",\n  ") + ")";
}

std::string CommentAndProperties(const std::optional<std::string>& comment,
                                 const table::Properties& properties) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : Unreserved(properties, true))
    pairs.push_back(QuotedText(key) + " = " + QuotedText(value));
  return (comment ? "\nCOMMENT " + QuotedText(*comment) : "") +
         (pairs.empty() ? "" : "\nTBLPROPERTIES " + Indented(pairs));
}

std::string CreateViewText(const ResolvedView& target, const table::View& view) {
  std::vector<std::string> columns;
  for (const table::Field& column : view.columns) {
    columns.push_back(Quoted(column.name) +
                      (column.comment.empty() ? "" : " COMMENT " + QuotedText(column.comment)));
  }
  return Format(
      "CREATE {} {}{}\nAS {}",
      target.is_temporary() ? "TEMPORARY VIEW " + Quoted(target.name.name)
                            : "VIEW " + FullNameToSql(*target.catalog, target.name),
      Indented(columns),
      CommentAndProperties(FindText(view.properties, table::kCommentKey), view.properties),
      view.query.sql);
}

std::string Columns(const table::Table& table) {
  std::vector<std::string> items;
  for (const table::Field& column : engine::VisibleColumns(table))
    items.push_back(ColumnToSql(column));
  if (const std::string key = PrimaryKeyToSql(table.schema()); !key.empty())
    items.push_back("PRIMARY KEY (" + key + ")");
  for (const auto& [name, sql] : table.settings().checks)
    items.push_back(Format("CONSTRAINT {} CHECK ({})", Quoted(name), sql));
  return Indented(items);
}

std::string Partitioning(const table::Table& table) {
  std::vector<std::string> terms;
  for (const table::PartitionField& field : table.spec()->fields) {
    if (field.transform.kind == table::Transform::kVoid) continue;
    const std::string term = PartitionTermToSql(table.schema(), field);
    terms.push_back(field.name == table::DefaultPartitionName(table.schema(), field, false)
                        ? term
                        : term + " AS " + Quoted(field.name));
  }
  return terms.empty() ? "" : "\nPARTITIONED BY (" + Join(terms, ", ") + ")";
}

std::string CreateTable(const ResolvedTable& target, const table::Table& table) {
  const table::Description& description = table.description();
  std::string text = Format(
      "CREATE TABLE {} {}\nUSING {}{}",
      target.path ? QuotedText(target.path->path) : FullNameToSql(*target.catalog, target.name),
      Columns(table), description.format, Partitioning(table));
  if (!target.path && target.catalog->IsExternal(target.entry(), table)) {
    text += "\nLOCATION " + QuotedText(table.location());
    if (!target.is_followed) text += "\nOPTIONS ('adopt' = true)";
  }
  return text + CommentAndProperties(description.comment, description.to_recreate);
}

std::string CreateFileTable(const ResolvedTable& target, const table::FileTable& files) {
  return Format(
      "CREATE TABLE {}{}\nUSING {}\nLOCATION {}{}{}", FullNameToSql(*target.catalog, target.name),
      files.schema.columns.empty() ? "" : " " + ProvidedColumnsToSql(files.schema.columns),
      files.format, QuotedText(files.location),
      files.options.empty() ? "" : "\nOPTIONS (" + PropertiesToSql(files.options) + ")",
      CommentAndProperties(files.comment, files.schema.properties));
}

// Describes the table's features that other engines can set but CREATE TABLE cannot express.
std::set<std::string> OmittedFeatures(const table::Table& table) {
  const table::Settings& settings = table.settings();
  std::set<std::string> parts;
  if (!table.sort_order().fields.empty()) parts.insert("its sort order");
  if (!settings.generated.empty()) parts.insert("how its columns are generated");
  if (settings.no_new_rows) parts.insert("that its " + *settings.no_new_rows);
  table::ForEachField(table.schema().fields, [&](const table::Field& field) {
    const table::Type& type = field.type;
    if (type.id == table::TypeId::kFixed)
      parts.insert(Format("the fixed length of '{}'", field.name));
    if (type.id != table::TypeId::kStruct && !type.children.empty() &&
        type.children.back().required)
      parts.insert(Format("that '{}' holds no nulls", field.name));
  });
  return parts;
}

class ShowCreate final : public WithEffect<Effect::kNone, CommandOn<UnresolvedRelation>> {
 public:
  explicit ShowCreate(const Syntax& syntax)
      : WithEffect(
            UnresolvedRelation{.name = ParseTarget(syntax.Get("TarnTarget")), .is_stored = true}) {}

 private:
  Outcome Execute(ClientContext& context, const ResolvedRelation& relation) const override {
    if (relation.view)
      return Listing({"createtab_stmt"},
                     {{Value(CreateViewText(*relation.view, relation.view->Load(context)))}});
    if (relation.files)
      return Listing({"createtab_stmt"},
                     {{Value(CreateFileTable(relation.owner.value(), *relation.files))}});
    for (const std::string& part : OmittedFeatures(*relation.table)) {
      duck::EnvironmentOf(context).warnings.push_back(
          Format("The statement for {} leaves out {}.", relation.table->name(), part));
    }
    return Listing({"createtab_stmt"},
                   {{Value(CreateTable(relation.owner.value(), *relation.table))}});
  }
};

}  // namespace

void AddShowCreateCommand(Grammar& grammar) {
  AddCommand<ShowCreate>(grammar,
                         "TarnShowCreate <- 'SHOW' 'CREATE' ('TABLE' / 'VIEW') TarnTarget");
}

}  // namespace tarn::sql
