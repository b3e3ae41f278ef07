#include "base/text.h"
#include "bridge/environment.h"
#include "bridge/query.h"
#include "files/source.h"
#include "sql/commands/commands.h"
#include "sql/relation_syntax.h"
#include "sql/relations.h"

namespace tarn::sql {
namespace {

std::optional<Syntax> Clause(const Syntax& syntax, const char* rule, const char* spelling) {
  if (syntax.All(rule).size() > 1) Fail(sqlstate::kSyntax, "{} is given twice", spelling);
  return syntax.Find(rule);
}

cdc::Selection ParseSelection(const Syntax& clause) {
  const auto selection = clause.Find("TarnSelection");
  if (!selection) return {};
  return {selection->Has("TarnStar"), selection->Words()};
}

// Spark writes a sequence of several parts as STRUCT(a, b), which DuckDB calls row(a, b).
ParsedExpr ParseSequence(const Syntax& clause) {
  if (!clause.Has("TarnStructWord")) return clause.Expression();
  bridge::ParsedExprs fields;
  for (const Syntax& field : clause.All("TarnExpression"))
    fields.push_back(field.Inner<ParsedExpr>());
  return bridge::Call("row", std::move(fields));
}

TableRefPtr ParseEventSource(const Syntax& syntax) {
  TableRefPtr source;
  if (syntax.Has("TarnQuery")) {
    source = bridge::Subquery(syntax.Query(), "source");
  } else if (const auto function = syntax.Find("TarnSourceFunction")) {
    source = function->Inner<TableRefPtr>();
  } else {
    source = ParseSource(syntax.Get(syntax.Has("TarnChanges") ? "TarnChanges" : "TarnTable"));
  }
  if (const auto alias = syntax.Find("TarnAlias")) source->alias = Identifier(alias->Word());
  if (const auto names = syntax.Find("TarnSourceColumns")) {
    for (const std::string& name : names->Words()) source->column_name_alias.emplace_back(name);
  }
  return source;
}

void RefuseUnsupported(const Syntax& syntax) {
  constexpr std::pair<const char*, const char*> kClauses[] = {
      {"TarnFromSnapshot", "FROM SNAPSHOT"},
      {"TarnTruncateWhen", "APPLY AS TRUNCATE"},
      {"TarnColumnsToUpdate", "COLUMNS TO UPDATE"},
      {"TarnTrackHistory", "TRACK HISTORY"}};
  for (const auto& [rule, spelling] : kClauses) {
    if (syntax.Has(rule)) Fail(sqlstate::kUnsupported, "{} is not supported", spelling);
  }
  if (const auto type = Clause(syntax, "TarnScdType", "STORED AS"); type && type->Word() != "1") {
    Fail(sqlstate::kUnsupported, "SCD TYPE {} is not supported. Type 1 is.", type->Word());
  }
}

class AutoCdc final : public CommandOn<UnresolvedIdentifier> {
 public:
  explicit AutoCdc(const Syntax& syntax) : CommandOn({ParseTarget(syntax.Get("TarnTarget"))}) {
    RefuseUnsupported(syntax);
    source_ = ParseEventSource(syntax);
    flow_.keys = syntax.Get("TarnKeys").Words();
    const auto sequence = Clause(syntax, "TarnSequenceBy", "SEQUENCE BY");
    if (!sequence) Fail(sqlstate::kSyntax, "AUTO CDC needs SEQUENCE BY, to put events in order");
    flow_.sequence = ParseSequence(*sequence);
    if (const auto when = Clause(syntax, "TarnDeleteWhen", "APPLY AS DELETE")) {
      flow_.delete_when = when->Expression();
    }
    if (const auto columns = Clause(syntax, "TarnColumns", "COLUMNS")) {
      flow_.columns = ParseSelection(*columns);
    }
    if (const auto ignore = Clause(syntax, "TarnIgnoreNull", "IGNORE NULL UPDATES")) {
      flow_.ignore_null = ParseSelection(*ignore);
    }
  }

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const override {
    const cdc::Endpoints endpoints{
        .table = target.exists ? target.Load(context) : nullptr,
        .create =
            [&](const table::Definition& definition) { return target.Stage(context, definition); },
        .source =
            [&](std::vector<table::Field> expected) {
              TableRefPtr source = source_->Copy();
              ExpectColumns(*source, std::move(expected));
              return source;
            },
        .origin = {files::kOriginFile, files::kOriginPlace}};
    const cdc::Report report = cdc::RunAutoCdc(context, flow_, endpoints);
    if (report.counts.ties > 0) {
      bridge::EnvironmentOf(context).warnings.push_back(
          Format("{} had different upserts at one sequence, and the later arrival won. SEQUENCE BY "
                 "is too coarse to order them.",
                 Count(report.counts.ties, "key")));
    }
    return DescribeApply(target.FullName(), report);
  }

  TableRefPtr source_;
  cdc::Flow flow_;
};

}  // namespace

void AddAutoCdcCommand(Grammar& grammar) {
  grammar.Add("TarnFromSnapshot <- 'SNAPSHOT' (Parens(TarnQuery) / TarnTable)",
              "TarnSourceFunction <- NearestTableFunction",

              "TarnSourceColumns <- TarnColumnNames", "TarnKeys <- 'KEYS' TarnColumnNames",
              "TarnStar <- '*'",
              "TarnSelection <- (TarnStar ('EXCEPT' TarnColumnNames)?) / TarnColumnNames / "
              "(Identifier (',' Identifier)*)",
              "TarnStructWord <- 'STRUCT'",
              "TarnSequenceBy <- 'SEQUENCE' 'BY' "
              "((TarnStructWord Parens(List(TarnExpression))) / TarnExpression)",
              "TarnDeleteWhen <- 'APPLY' 'AS' 'DELETE' 'WHEN' TarnExpression",
              "TarnTruncateWhen <- 'APPLY' 'AS' 'TRUNCATE' 'WHEN' TarnExpression",
              "TarnIgnoreNull <- 'IGNORE' 'NULL' 'UPDATES' ('ON' TarnSelection)?",
              "TarnColumnsToUpdate <- 'COLUMNS' 'TO' 'UPDATE' Identifier",
              "TarnColumns <- 'COLUMNS' TarnSelection",
              "TarnScdType <- 'STORED' 'AS' 'SCD' 'TYPE' NumberLiteral",
              "TarnTrackHistory <- 'TRACK' 'HISTORY' 'ON' TarnSelection");
  // KEYS (id) would pass for an alias with its columns, so it is tried first.
  AddCommand<AutoCdc>(
      grammar,
      "TarnAutoCdc <- (('AUTO' 'CDC') / ('APPLY' 'CHANGES')) 'INTO' TarnTarget 'FROM' "
      "((TarnFromSnapshot TarnKeys) / ((Parens(TarnQuery) / TarnChanges / TarnSourceFunction / "
      "TarnTable) (TarnKeys / (TarnAlias TarnSourceColumns? TarnKeys)))) "
      "(TarnSequenceBy / TarnDeleteWhen / TarnTruncateWhen / TarnIgnoreNull / TarnColumnsToUpdate "
      "/ "
      "TarnColumns / TarnScdType / TarnTrackHistory)*");
}

}  // namespace tarn::sql
