// SHOW and DESC, with Spark's column names.

#include <fnmatch.h>

#include "base/text.h"
#include "bridge/query.h"
#include "bridge/types.h"
#include "lake/columns.h"
#include "lake/metadata_tables.h"
#include "sql/commands/commands.h"
#include "sql/relation_syntax.h"

namespace tarn::sql {
namespace {

using Row = dd::vector<Value>;

Outcome Table(const std::vector<std::string>& names, const Types& types,
              const std::vector<Row>& rows) {
  return {.rows = bridge::Statement(bridge::Rows(names, types, rows))};
}

// Spark's patterns: * stands for any text, and | separates choices.
class Pattern {
 public:
  explicit Pattern(const Syntax& syntax) {
    const auto like = syntax.Find("TarnLike");
    for (const std::string& choice : Split(like ? like->Word() : "*", '|')) {
      std::string& glob = globs_.emplace_back();
      for (const char c : Lower(Trim(choice)))
        glob += c == '*' ? std::string("*") : std::string{'\\', c};
    }
  }

  bool Matches(const std::string& name) const {
    return std::ranges::any_of(globs_, [&](const std::string& glob) {
      return ::fnmatch(glob.c_str(), Lower(name).c_str(), 0) == 0;
    });
  }

 private:
  std::vector<std::string> globs_;
};

class ShowNamespaces final : public CommandOn<UnresolvedNamespace> {
 public:
  explicit ShowNamespaces(const Syntax& syntax)
      : CommandOn({OptionalName(syntax, "TarnIn")}), pattern_(syntax) {}

 private:
  Outcome Execute(ClientContext&, const ResolvedNamespace& parent) const override {
    std::string prefix = target().name.parts.empty() ? "" : parent.Get();
    if (!prefix.empty()) prefix += ".";
    std::vector<Row> rows;
    for (const std::string& space : parent.catalog->ListNamespaces()) {
      const bool is_child =
          space.starts_with(prefix) && space.find('.', prefix.size()) == std::string::npos;
      if (is_child && pattern_.Matches(space)) rows.push_back({Value(space)});
    }
    return Table({"namespace"}, {LogicalType::VARCHAR}, rows);
  }

  Pattern pattern_;
};

class ShowTables final : public CommandOn<UnresolvedNamespace> {
 public:
  explicit ShowTables(const Syntax& syntax)
      : CommandOn({OptionalName(syntax, "TarnIn")}), pattern_(syntax) {}

 private:
  Outcome Execute(ClientContext&, const ResolvedNamespace& target) const override {
    const std::string space = target.Get();
    std::vector<Row> rows;
    for (const std::string& table : target.catalog->ListTables(space)) {
      if (pattern_.Matches(table)) rows.push_back({Value(space), Value(table), Value(false)});
    }
    return Table({"namespace", "tableName", "isTemporary"},
                 {LogicalType::VARCHAR, LogicalType::VARCHAR, LogicalType::BOOLEAN}, rows);
  }

  Pattern pattern_;
};

class Describe final : public CommandOn<UnresolvedRelation> {
 public:
  explicit Describe(const Syntax& syntax)
      : CommandOn({ParseTarget(syntax.Get("TarnTable").Get("TarnTarget"))}),
        query_(
            bridge::Select(bridge::ListOf(bridge::Star()), ParseSource(syntax.Get("TarnTable")))) {}

 private:
  // The columns are those of SELECT *, so that options and time travel apply.
  Outcome Execute(ClientContext& context, const ResolvedRelation& relation) const override {
    const dd::StatementSignature bound = context.BindStatement(bridge::Statement(query_->Copy()));
    std::vector<Row> rows;
    for (size_t i = 0; i < bound.names.size(); ++i) {
      const std::string& name = bound.names[i].GetIdentifierName();
      rows.push_back({Value(name), Value(TypeName(bound.types[i])), CommentOn(relation, name)});
    }
    return Table({"col_name", "data_type", "comment"}, Types(3, LogicalType::VARCHAR), rows);
  }

  static std::string TypeName(const LogicalType& type) {
    try {
      return bridge::TypeName(bridge::ToField("", type).type);
    } catch (const Error&) {
      return Lower(type.ToString());  // one that only a view or a file can have
    }
  }

  static Value CommentOn(const ResolvedRelation& relation, const std::string& column) {
    if (!relation.table) return Value();
    const std::vector<table::Field>& fields = relation.table->schema().fields;
    const auto position = table::FindField(fields, column);
    return position && !fields[*position].comment.empty() ? Value(fields[*position].comment)
                                                          : Value();
  }

  QueryNodePtr query_;
};

class DescribeHistory final : public CommandOn<UnresolvedRelation> {
 public:
  explicit DescribeHistory(const Syntax& syntax)
      : CommandOn({ParseTarget(syntax.Get("TarnTarget"))}) {}

 private:
  Outcome Execute(ClientContext&, const ResolvedRelation& relation) const override {
    if (!relation.table || relation.metadata_table || relation.tag) {
      Fail(sqlstate::kWrongKind, "{} is not a table, and has no history",
           Join(target().name.parts, "."));
    }
    return {.rows = bridge::Statement(lake::History(*relation.table))};
  }
};

}  // namespace

void AddInspectCommands(Grammar& grammar) {
  grammar.Add("TarnIn <- ('IN' / 'FROM') TarnName", "TarnLike <- 'LIKE'? StringLiteral");
  AddCommand<ShowNamespaces>(
      grammar,
      "TarnShowNamespaces <- 'SHOW' ('NAMESPACES' / 'DATABASES' / 'SCHEMAS') TarnIn? TarnLike?");
  AddCommand<ShowTables>(grammar, "TarnShowTables <- 'SHOW' 'TABLES' TarnIn? TarnLike?");
  AddCommand<Describe>(grammar, "TarnDescribe <- ('DESCRIBE' / 'DESC') 'TABLE'? TarnTable");
  AddCommand<DescribeHistory>(grammar,
                              "TarnDescribeHistory <- ('DESCRIBE' / 'DESC') 'HISTORY' TarnTarget");
}

}  // namespace tarn::sql
