// DESC and SHOW COLUMNS, with Spark's column names and headings.

#include "base/options.h"
#include "base/text.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/scan/metadata_tables.h"
#include "format/table/files/statistics.h"
#include "format/table/uncommitted_table.h"
#include "sql/commands/listing.h"
#include "sql/commands/registry.h"
#include "sql/commands/statistics.h"
#include "sql/implicit_transaction.h"
#include "sql/parser/partition_syntax.h"
#include "sql/parser/relation_syntax.h"
#include "sql/parser/type_syntax.h"

namespace tarn::sql {
namespace {

// Collects the name and value rows that DESCRIBE prints. A missing value adds no row.
class InfoRows {
 public:
  void Add(const std::string& name, const std::optional<std::string>& value) {
    if (value) rows.push_back({Value(name), Value(*value)});
  }
  void AddHeading(const std::string& heading) {
    Add("", "");
    Add("# " + heading, "");
  }

  std::vector<Row> rows;
};

std::string Pairs(const table::Properties& properties, std::string_view between,
                  std::string_view after) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : properties)
    pairs.push_back(Format("{}{}{}", key, between, value));
  return Join(pairs, after);
}

class DescribeNamespace final : public WithEffect<Effect::kNone, CommandOn<UnresolvedNamespace>> {
 public:
  explicit DescribeNamespace(const Syntax& syntax)
      : WithEffect(UnresolvedNamespace{ParseName(syntax.Get("TarnName"))}),
        extended_(syntax.Has("TarnExtended")) {}

 private:
  Outcome Execute(ClientContext&, const ResolvedNamespace& target) const override {
    const std::string ns = target.Get();
    const table::Properties properties = target.catalog->NamespaceProperties(ns);
    InfoRows info;
    info.Add("Catalog Name", target.catalog->name());
    info.Add("Namespace Name", ns);
    info.Add("Comment", FindText(properties, table::kCommentKey));
    info.Add("Location", target.catalog->NamespaceLocation(ns));
    info.Add("Owner", FindText(properties, table::kOwnerKey));
    const std::string others = Pairs(Unreserved(properties, false), ",", "), (");
    if (extended_) info.Add("Properties", others.empty() ? "" : "((" + others + "))");
    return Listing({"info_name", "info_value"}, info.rows);
  }

  bool extended_;
};

// The base of the commands that list a relation's columns. It binds a SELECT * to find them, so
// that options and time travel apply.
class ColumnsCommand : public WithEffect<Effect::kNone, CommandOn<UnresolvedRelation>> {
 protected:
  ColumnsCommand(const Name& name, TableRefPtr source)
      : WithEffect(UnresolvedRelation{name}),
        query_(duck::Select(duck::ListOf(duck::Star()), std::move(source))) {}

  // Returns a row for each column, with its name, type and comment.
  std::vector<Row> Columns(ClientContext& context, const ResolvedRelation& relation) const {
    std::vector<table::Field> stored;
    if (relation.table) stored = relation.table->schema().fields;
    if (relation.view) stored = relation.view->Load(context).columns;
    for (const auto& column : relation.files ? relation.files->schema.columns
                                             : std::vector<table::ProvidedSchema::Column>())
      stored.push_back({.name = column.name,
                        .comment = FindText(column.properties, table::kCommentKey).value_or("")});
    const dd::StatementSignature bound = context.BindStatement(duck::Statement(query_->Copy()));
    std::vector<Row> rows;
    for (size_t i = 0; i < bound.names.size(); ++i) {
      const std::string& name = bound.names[i].GetIdentifierName();
      const auto position = table::FindField(stored, name);
      rows.push_back({Value(name), Value(TypeName(bound.types[i])),
                      position && !stored[*position].comment.empty()
                          ? Value(stored[*position].comment)
                          : Value()});
    }
    return rows;
  }

 private:
  static std::string TypeName(const LogicalType& type) {
    try {
      return duck::TypeName(duck::ToField("", type).type);
    } catch (const Error&) {
      return Lower(type.ToString());  // Only a view or a file can have such a type.
    }
  }

  QueryNodePtr query_;
};

class ShowColumns final : public ColumnsCommand {
 public:
  explicit ShowColumns(const Syntax& syntax)
      : ColumnsCommand(FullName(syntax), RelationRef(FullName(syntax))) {}

 private:
  static Name FullName(const Syntax& syntax) {
    Name name = ParseTarget(syntax.Get("TarnTarget"));
    const Name ns = OptionalName(syntax, "TarnIn");
    if (!ns.parts.empty() && (name.is_path || name.parts.size() > 1))
      syntax.Get("TarnIn").Fail(sqlstate::kSyntax, "The table's namespace is given twice");
    name.parts.insert(name.parts.begin(), ns.parts.begin(), ns.parts.end());
    return name;
  }

  Outcome Execute(ClientContext& context, const ResolvedRelation& relation) const override {
    std::vector<Row> rows = Columns(context, relation);
    for (Row& row : rows) row.resize(1);
    return Listing({"col_name"}, rows);
  }
};

void AddTable(const ResolvedTable& target, const table::Table& table, InfoRows& info) {
  const std::vector<table::PartitionField>& partitioning = table.spec()->fields;
  if (!partitioning.empty()) info.AddHeading("Partitioning");
  for (size_t i = 0; i < partitioning.size(); ++i)
    info.Add(Format("Part {}", i), PartitionTermToSql(table.schema(), partitioning[i]));

  const table::Description& description = table.description();
  info.AddHeading("Detailed Table Information");
  info.Add("Name", target.FullName());
  info.Add("Type", target.path || target.catalog->IsExternal(target.entry(), table) ? "EXTERNAL"
                                                                                    : "MANAGED");
  info.Add("Comment", description.comment);
  info.Add("Location", table.location());
  info.Add("Provider", description.format);
  info.Add("Owner", description.owner);
  if (const std::string key = PrimaryKeyToSql(table.schema()); !key.empty())
    info.Add("Primary Key", key);
  if (const auto statistics = table::Statistics::Of(table))
    info.Add("Statistics", Count(statistics->rows, "row"));
}

void AddFiles(const ResolvedTable& target, const table::FileTable& files, InfoRows& info) {
  info.AddHeading("Detailed Table Information");
  info.Add("Name", target.FullName());
  info.Add("Type", "EXTERNAL");
  info.Add("Comment", files.comment);
  info.Add("Location", files.location);
  info.Add("Provider", files.format);
  info.Add("Owner", files.owner);
  info.Add("Storage Properties", "[" + Pairs(files.options, "=", ",") + "]");
}

void AddView(const ResolvedView& target, const table::View& view, InfoRows& info) {
  info.AddHeading("Detailed View Information");
  info.Add("Name", target.FullName());
  info.Add("Type", target.is_temporary() ? "TEMPORARY VIEW" : "VIEW");
  info.Add("Comment", FindText(view.properties, table::kCommentKey));
  info.Add("Owner", FindText(view.properties, table::kOwnerKey));
  info.Add("View Text", view.query.sql);
  if (!target.is_temporary())
    info.Add("View Catalog and Namespace", view.query.catalog + "." + view.query.ns);
}

class Describe final : public ColumnsCommand {
 public:
  explicit Describe(const Syntax& syntax)
      : ColumnsCommand(ParseTarget(syntax.Get("TarnTable").Get("TarnTarget")),
                       ParseSource(syntax.Get("TarnTable"))),
        extended_(syntax.Has("TarnExtended")) {
    if (const auto column = syntax.Find("TarnDescribedColumn"))
      column_ = {.parts = {column->Word()}, .location = column->location()};
  }

 private:
  Outcome Execute(ClientContext& context, const ResolvedRelation& relation) const override {
    InfoRows info{Columns(context, relation)};
    if (!column_.parts.empty())
      return duck::At(column_.location, [&] { return OneColumn(info.rows, relation); });
    if (extended_ && relation.IsWholeTable())
      AddTable(relation.owner.value(), *relation.table, info);
    if (extended_ && relation.view) AddView(*relation.view, relation.view->Load(context), info);
    if (extended_ && relation.files && relation.owner)
      AddFiles(*relation.owner, *relation.files, info);
    if (extended_ &&
        (relation.IsWholeTable() || relation.view || (relation.files && relation.owner)))
      info.Add("Table Properties", "[" + Pairs(ShownProperties(context, relation), "=", ",") + "]");
    for (Row& row : info.rows) row.resize(3, Value(""));
    return Listing({"col_name", "data_type", "comment"}, info.rows);
  }

  Outcome OneColumn(const std::vector<Row>& columns, const ResolvedRelation& relation) const {
    std::vector<table::Field> names;
    for (const Row& column : columns) names.push_back({.name = column[0].ToString()});
    const Row& column =
        columns[table::GetField(names, column_.parts[0], Join(target().name.parts, "."))];
    std::vector<Row> rows = {{Value("col_name"), column[0]},
                             {Value("data_type"), column[1]},
                             {Value("comment"), column[2]}};
    if (extended_) {
      Row statistics(kColumnStatisticNames.size());
      if (const table::Table* table = relation.IsWholeTable() ? relation.table.get() : nullptr) {
        const auto position = table::FindField(table->schema().fields, column[0].ToString());
        if (position)
          statistics = ColumnStatisticValues(table::Statistics::Of(*table),
                                             table->schema().fields[*position]);
      }
      for (size_t i = 0; i < statistics.size(); ++i)
        rows.push_back({Value(kColumnStatisticNames[i]),
                        statistics[i].IsNull() ? Value() : Value(statistics[i].ToString())});
    }
    return Listing({"info_name", "info_value"}, rows);
  }

  bool extended_;
  Name column_;
};

class DescribeHistory final : public WithEffect<Effect::kNone, CommandOn<UnresolvedTable>> {
 public:
  explicit DescribeHistory(const Syntax& syntax)
      : WithEffect(
            UnresolvedTable{.name = ParseTarget(syntax.Get("TarnTarget")), .or_branch = true}) {}

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const override {
    const table::TablePtr table = table::UncommittedTable::Committed(target.Load(context));
    CheckHistoryIsCurrent(context, *table);
    return {.rows = duck::Statement(engine::History(*table))};
  }
};

}  // namespace

void AddDescribeCommands(Grammar& grammar) {
  grammar.Add("TarnDescribeWord <- 'DESCRIBE' / 'DESC'");
  grammar.Add("TarnExtended <- 'EXTENDED' / 'FORMATTED'");
  grammar.Add("TarnDescribedColumn <- Identifier");
  AddCommand<ShowColumns>(grammar,
                          "TarnShowColumns <- 'SHOW' 'COLUMNS' ('IN' / 'FROM') TarnTarget TarnIn?");
  AddCommand<Describe>(
      grammar,
      R"(TarnDescribe <- TarnDescribeWord 'TABLE'? ((TarnExtended TarnTable) / TarnTable)
          TarnDescribedColumn?)");
  AddCommand<DescribeNamespace>(grammar,
                                R"(TarnDescribeNamespace <- TarnDescribeWord TarnNamespaceWord
          ((TarnExtended TarnName) / TarnName))");
  AddCommand<DescribeHistory>(grammar,
                              "TarnDescribeHistory <- TarnDescribeWord 'HISTORY' TarnTarget");
}

}  // namespace tarn::sql
