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

// Pairs of a name and a value. A missing value has no row.
class Facts {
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
    Facts facts;
    facts.Add("Catalog Name", target.catalog->name());
    facts.Add("Namespace Name", ns);
    facts.Add("Comment", FindText(properties, table::kCommentKey));
    facts.Add("Location", target.catalog->NamespaceLocation(ns));
    facts.Add("Owner", FindText(properties, table::kOwnerKey));
    const std::string others = Pairs(Unreserved(properties, false), ",", "), (");
    if (extended_) facts.Add("Properties", others.empty() ? "" : "((" + others + "))");
    return Listing({"info_name", "info_value"}, facts.rows);
  }

  bool extended_;
};

// A command about the columns that SELECT * gives, so that options and time travel apply.
class AboutColumns : public WithEffect<Effect::kNone, CommandOn<UnresolvedRelation>> {
 protected:
  AboutColumns(const Name& name, TableRefPtr source)
      : WithEffect(UnresolvedRelation{name}),
        query_(duck::Select(duck::ListOf(duck::Star()), std::move(source))) {}

  // The name, the type and the comment of each.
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
      return Lower(type.ToString());  // one that only a view or a file can have
    }
  }

  QueryNodePtr query_;
};

class ShowColumns final : public AboutColumns {
 public:
  explicit ShowColumns(const Syntax& syntax)
      : AboutColumns(FullName(syntax), RelationRef(FullName(syntax))) {}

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

void AddTable(const ResolvedTable& target, const table::Table& table, Facts& facts) {
  const std::vector<table::PartitionField>& partitioning = table.spec()->fields;
  if (!partitioning.empty()) facts.AddHeading("Partitioning");
  for (size_t i = 0; i < partitioning.size(); ++i)
    facts.Add(Format("Part {}", i), SpellPartitionTerm(table.schema(), partitioning[i]));

  const table::Description description = table.description();
  facts.AddHeading("Detailed Table Information");
  facts.Add("Name", target.FullName());
  facts.Add("Type", target.path || target.catalog->IsExternal(target.entry(), table) ? "EXTERNAL"
                                                                                     : "MANAGED");
  facts.Add("Comment", description.comment);
  facts.Add("Location", table.location());
  facts.Add("Provider", description.format);
  facts.Add("Owner", description.owner);
  if (const std::string key = SpellKey(table.schema()); !key.empty()) facts.Add("Primary Key", key);
  if (const auto statistics = table::Statistics::Of(table))
    facts.Add("Statistics", Count(statistics->rows, "row"));
}

void AddFiles(const ResolvedTable& target, const table::FileTable& files, Facts& facts) {
  facts.AddHeading("Detailed Table Information");
  facts.Add("Name", target.FullName());
  facts.Add("Type", "EXTERNAL");
  facts.Add("Comment", files.comment);
  facts.Add("Location", files.location);
  facts.Add("Provider", files.format);
  facts.Add("Owner", files.owner);
  facts.Add("Storage Properties", "[" + Pairs(files.options, "=", ",") + "]");
}

void AddView(const ResolvedView& target, const table::View& view, Facts& facts) {
  facts.AddHeading("Detailed View Information");
  facts.Add("Name", target.FullName());
  facts.Add("Type", target.is_temporary() ? "TEMPORARY VIEW" : "VIEW");
  facts.Add("Comment", FindText(view.properties, table::kCommentKey));
  facts.Add("Owner", FindText(view.properties, table::kOwnerKey));
  facts.Add("View Text", view.query.sql);
  if (!target.is_temporary())
    facts.Add("View Catalog and Namespace", view.query.catalog + "." + view.query.ns);
}

class Describe final : public AboutColumns {
 public:
  explicit Describe(const Syntax& syntax)
      : AboutColumns(ParseTarget(syntax.Get("TarnTable").Get("TarnTarget")),
                     ParseSource(syntax.Get("TarnTable"))),
        extended_(syntax.Has("TarnExtended")) {
    if (const auto column = syntax.Find("TarnDescribedColumn"))
      column_ = {{column->Word()}, false, column->location()};
  }

 private:
  Outcome Execute(ClientContext& context, const ResolvedRelation& relation) const override {
    Facts facts{Columns(context, relation)};
    if (!column_.parts.empty())
      return duck::At(column_.location, [&] { return OneColumn(facts.rows, relation); });
    if (extended_ && relation.IsWholeTable())
      AddTable(relation.owner.value(), *relation.table, facts);
    if (extended_ && relation.view) AddView(*relation.view, relation.view->Load(context), facts);
    if (extended_ && relation.files && relation.owner)
      AddFiles(*relation.owner, *relation.files, facts);
    if (extended_ &&
        (relation.IsWholeTable() || relation.view || (relation.files && relation.owner)))
      facts.Add("Table Properties",
                "[" + Pairs(ShownProperties(context, relation), "=", ",") + "]");
    for (Row& row : facts.rows) row.resize(3, Value(""));
    return Listing({"col_name", "data_type", "comment"}, facts.rows);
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
      Row figures(kColumnFigures.size());
      if (const table::Table* table = relation.IsWholeTable() ? relation.table.get() : nullptr) {
        const auto position = table::FindField(table->schema().fields, column[0].ToString());
        if (position)
          figures = ColumnFigures(table::Statistics::Of(*table), table->schema().fields[*position]);
      }
      for (size_t i = 0; i < figures.size(); ++i)
        rows.push_back({Value(kColumnFigures[i]),
                        figures[i].IsNull() ? Value() : Value(figures[i].ToString())});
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
  grammar.Add("TarnDescribeWord <- 'DESCRIBE' / 'DESC'", "TarnExtended <- 'EXTENDED' / 'FORMATTED'",
              "TarnDescribedColumn <- Identifier");
  AddCommand<ShowColumns>(grammar,
                          "TarnShowColumns <- 'SHOW' 'COLUMNS' ('IN' / 'FROM') TarnTarget TarnIn?");
  AddCommand<Describe>(grammar,
                       "TarnDescribe <- TarnDescribeWord 'TABLE'? ((TarnExtended TarnTable) / "
                       "TarnTable) TarnDescribedColumn?");
  AddCommand<DescribeNamespace>(grammar,
                                "TarnDescribeNamespace <- TarnDescribeWord TarnNamespaceWord "
                                "((TarnExtended TarnName) / TarnName)");
  AddCommand<DescribeHistory>(grammar,
                              "TarnDescribeHistory <- TarnDescribeWord 'HISTORY' TarnTarget");
}

}  // namespace tarn::sql
