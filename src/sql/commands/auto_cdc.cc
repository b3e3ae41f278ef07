#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "engine/duck/query/query.h"
#include "sql/commands/creating.h"
#include "sql/commands/registry.h"
#include "sql/commands/row_commits.h"
#include "sql/parser/write_syntax.h"

namespace tarn::sql {
namespace {

// The target of an AUTO CDC statement, which is created from the source's columns if it is missing.
class NamedTarget final : public cdc::TargetTable {
 public:
  NamedTarget(ClientContext& context, const ResolvedTable& name)
      : context_(context), name_(name), table_(name.exists ? name.Load(context) : nullptr) {}

  const table::TablePtr& table() const override { return table_; }

  table::TablePtr Create(const table::NewTable& inferred) override {
    table::NewTable owned = inferred;
    owned.owner = CurrentUser();
    return table_ = name_.Stage(context_, std::move(owned));
  }

 private:
  ClientContext& context_;
  const ResolvedTable& name_;
  table::TablePtr table_;
};

class AutoCdc final : public WithEffect<Effect::kRows, CommandOn<UnresolvedTable>> {
 public:
  explicit AutoCdc(const Syntax& syntax) : AutoCdc(AutoCdcSyntax(syntax)) {}

 private:
  explicit AutoCdc(AutoCdcSyntax syntax)
      : WithEffect(UnresolvedTable{.name = syntax.target, .or_new = true}),
        syntax_(std::move(syntax)) {}

  Outcome Execute(ClientContext& context, const ResolvedTable& target) const override {
    NamedTarget table(context, target);
    const ParsedEventSource source(context, syntax_);
    try {
      table::PendingFiles pending(duck::StoreOf(context));
      cdc::UncommittedWrite write =
          cdc::RunAutoCdc(context, syntax_.Completed(context), source, table, pending);
      return DescribeApply(target.FullName(), write.counts, cdc::Commit(context, write, pending));
    } catch (const std::exception& exception) {
      // A file with only a header gives the key columns no type, which is reported as null keys. An
      // empty source is not an error.
      if (target.exists || duck::Translate(exception).sqlstate() != sqlstate::kNullValue ||
          HasEvents(context, source))
        throw;
    }
    duck::EnvironmentOf(context).Warn(
        Format("The source has no rows to give its columns types, so {} is not created yet.",
               target.FullName()));
    return DescribeApply(target.FullName(), {}, std::nullopt);
  }

  static bool HasEvents(ClientContext& context, const cdc::EventSource& source) {
    auto query = duck::SelectFrom(context, "SELECT count(*) > 0", source.Rows({}));
    return duck::Run(context, duck::Statement(std::move(query)))
        ->Fetch()
        ->GetValue(0, 0)
        .GetValue<bool>();
  }

  AutoCdcSyntax syntax_;
};

}  // namespace

void AddAutoCdcCommand(Grammar& grammar) {
  grammar.Add(
      "TarnFromSnapshot <- 'SNAPSHOT' ((Parens(TarnQuery) TarnOptions?) / TarnStream / TarnTable)");
  grammar.Add("TarnSourceFunction <- NearestTableFunction");
  grammar.Add("TarnSourceColumns <- TarnColumnNames");
  grammar.Add("TarnKeys <- 'KEYS' TarnColumnNames");
  grammar.Add("TarnStar <- '*'");
  grammar.Add(R"(TarnSelection <- (TarnStar ('EXCEPT' TarnColumnNames)?) / TarnColumnNames /
          (Identifier (',' Identifier)*))");
  grammar.Add("TarnStructWord <- 'STRUCT'");
  grammar.Add(R"(TarnSequenceBy <- 'SEQUENCE' 'BY' ((TarnStructWord Parens(List(TarnExpression))) /
          TarnExpression))");
  grammar.Add("TarnDeleteWhen <- 'APPLY' 'AS' 'DELETE' 'WHEN' TarnExpression");
  grammar.Add("TarnTruncateWhen <- 'APPLY' 'AS' 'TRUNCATE' 'WHEN' TarnExpression");
  grammar.Add("TarnIgnoreNull <- 'IGNORE' 'NULL' 'UPDATES' ('ON' TarnSelection)?");
  grammar.Add("TarnColumnsToUpdate <- 'COLUMNS' 'TO' 'UPDATE' Identifier");
  grammar.Add("TarnColumns <- 'COLUMNS' TarnSelection");
  grammar.Add("TarnScdType <- 'STORED' 'AS' 'SCD' 'TYPE' NumberLiteral");
  grammar.Add("TarnTrackHistory <- 'TRACK' 'HISTORY' 'ON' TarnSelection");
  // KEYS (id) would also match as an alias with a list of columns, so TarnKeys is tried first.
  AddCommand<AutoCdc>(grammar,
                      R"(TarnAutoCdc <- (('AUTO' 'CDC') / ('APPLY' 'CHANGES')) 'INTO' TarnTarget
          'FROM' ((TarnFromSnapshot TarnKeys) / ((Parens(TarnQuery) / TarnChanges / TarnStream /
          TarnSourceFunction / TarnTable) (TarnKeys / (TarnAlias TarnSourceColumns? TarnKeys))))
          (TarnSequenceBy / TarnDeleteWhen / TarnTruncateWhen / TarnIgnoreNull /
          TarnColumnsToUpdate / TarnColumns / TarnScdType / TarnTrackHistory)*)");
}

}  // namespace tarn::sql
