// UPDATE, DELETE, TRUNCATE and MERGE.

#include "engine/dml/edit.h"

#include "base/error.h"
#include "base/text.h"
#include "engine/dml/edit_query.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/scan/columns.h"
#include "sql/command.h"
#include "sql/commands/registry.h"
#include "sql/commands/row_commits.h"
#include "sql/parser/relation_syntax.h"

namespace tarn::sql {
namespace {

using engine::MergeAction;

std::vector<engine::Assignment> ParseAssignments(const Syntax& syntax) {
  std::vector<engine::Assignment> assignments;
  for (const Syntax& assignment : syntax.Get("TarnSet").All("TarnAssignment")) {
    assignments.push_back({assignment.Get("TarnColumnPath").Words(), assignment.Expression()});
  }
  return assignments;
}

std::vector<engine::Assignment> ParseValues(const Syntax& insert) {
  const std::vector<Syntax> columns = insert.All("TarnColumnPath");
  const std::vector<Syntax> values = insert.All("TarnExpression");
  if (!columns.empty() && columns.size() != values.size()) {
    Fail(sqlstate::kBadStatement, "INSERT names {}, but gets {}", Count(columns.size(), "column"),
         Count(values.size(), "value"));
  }
  std::vector<engine::Assignment> assignments(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (!columns.empty()) assignments[i].column = columns[i].Words();
    assignments[i].value = values[i].Inner<ParsedExpr>();
  }
  return assignments;
}

MergeAction ParseClause(const Syntax& clause) {
  MergeAction action;
  if (clause.Has("TarnNotMatched")) action.when = MergeAction::kNotInTarget;
  if (clause.Has("TarnNotMatchedBySource")) action.when = MergeAction::kNotInSource;
  if (clause.Has("TarnExpression")) action.condition = clause.Expression();
  if (clause.Has("TarnThenDelete")) action.verb = MergeAction::kDelete;
  if (const auto update = clause.Find("TarnThenUpdate")) {
    action.verb = MergeAction::kUpdate;
    action.all_from_source = !update->Has("TarnSet");
    if (!action.all_from_source) action.assignments = ParseAssignments(*update);
  }
  if (const auto insert = clause.Find("TarnThenInsert")) {
    action.verb = MergeAction::kInsert;
    action.assignments = ParseValues(*insert);
    action.all_from_source = action.assignments.empty();
  }
  const bool misplaced =
      action.verb != MergeAction::kNothing &&
      (action.verb == MergeAction::kInsert) != (action.when == MergeAction::kNotInTarget);
  if (misplaced || (action.all_from_source && action.when == MergeAction::kNotInSource)) {
    Fail(sqlstate::kSyntax,
         "WHEN NOT MATCHED can only INSERT, and no other clause can. "
         "WHEN NOT MATCHED BY SOURCE has no source row for *.");
  }
  return action;
}

// Several sources are cross-joined, as they would be in the FROM of a query.
TableRefPtr ParseSources(const Syntax& syntax) {
  TableRefPtr all;
  for (const Syntax& source : syntax.All("TarnFromItem")) {
    auto next = source.Inner<TableRefPtr>();
    all = all ? duck::Join(std::move(all), dd::JoinType::INNER, std::move(next), nullptr)
              : std::move(next);
  }
  return all;
}

class EditCommand : public WithEffect<Effect::kRows, CommandOn<UnresolvedTable>> {
 protected:
  EditCommand(const Syntax& syntax, const char* command)
      : WithEffect(
            UnresolvedTable{.name = ParseTarget(syntax.Get("TarnTarget")), .or_branch = true}) {
    if (syntax.Has("TarnReturning")) {
      Fail(sqlstate::kUnsupported,
           "RETURNING is not supported. CHANGES(...) gives the rows that a version changed.");
    }
    edit_.command = command;
    if (const auto alias = syntax.Find("TarnAlias")) edit_.alias = alias->Word();
    if (edit_.alias.empty()) edit_.alias = target().name.parts.back();
    edit_.source = ParseSources(syntax);
    if (const auto where = syntax.Find("TarnWhere")) edit_.on = where->Expression();
    if (const auto with = syntax.Find("WithClause"))
      edit_.with = with->As<dd::CommonTableExpressionMap>();
  }

  engine::Edit& edit() { return edit_; }

  virtual Outcome Describe(const std::string& table, const engine::EditResult& edited) const = 0;

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const final {
    const table::TablePtr table = target.Load(context);
    table::PendingFiles pending(duck::StoreOf(context));
    engine::EditResult edited = engine::RunEdit(context, table, edit_, pending);
    return WithVersion(Describe(table->name(), edited),
                       CommitRows(context, table, edit_.command, edited, pending));
  }

  QueryNodePtr Explain(ClientContext& context) const final {
    const table::TablePtr table = Resolve(context, target()).Load(context);
    return engine::EditQuery(context, edit_, engine::ScanToEdit(context, table),
                             engine::SplitColumns(*table, table->schema()).All());
  }

  engine::Edit edit_;
};

class Update final : public EditCommand {
 public:
  explicit Update(const Syntax& syntax) : EditCommand(syntax, "UPDATE") {
    edit().actions.push_back(
        {.verb = MergeAction::kUpdate, .assignments = ParseAssignments(syntax)});
  }

 private:
  Outcome Describe(const std::string& table, const engine::EditResult& edited) const override {
    return {Format("Updated {} in {}", Count(edited.updated, "row"), table),
            {{"updated", edited.updated}}};
  }
};

class Delete final : public EditCommand {
 public:
  explicit Delete(const Syntax& syntax)
      : EditCommand(syntax, syntax.result().Name() == "TarnTruncate" ? "TRUNCATE" : "DELETE") {
    edit().actions.push_back({.verb = MergeAction::kDelete});
  }

 private:
  Outcome Describe(const std::string& table, const engine::EditResult& edited) const override {
    return {Format("Deleted {} from {}", Count(edited.deleted, "row"), table),
            {{"deleted", edited.deleted}}};
  }
};

class Merge final : public EditCommand {
 public:
  explicit Merge(const Syntax& syntax) : EditCommand(syntax, "MERGE") {
    edit().source->alias = Identifier(AliasOf(*edit().source));
    edit().on = syntax.Expression();
    for (const Syntax& clause : syntax.All("TarnWhen")) {
      MergeAction action = ParseClause(clause);
      const auto takes_all = [&](const MergeAction& earlier) {
        return earlier.when == action.when && !earlier.condition;
      };
      if (std::ranges::any_of(edit().actions, takes_all)) {
        Fail(sqlstate::kSyntax,
             "A WHEN clause can never apply, because an earlier one of its kind has no condition");
      }
      edit().actions.push_back(std::move(action));
    }
  }

 private:
  Outcome Describe(const std::string& table, const engine::EditResult& edited) const override {
    return {
        Format("Merged into {}: {} inserted, {} updated, {} deleted", table, edited.inserted,
               edited.updated, edited.deleted),
        {{"inserted", edited.inserted}, {"updated", edited.updated}, {"deleted", edited.deleted}}};
  }
};

}  // namespace

void AddEditCommands(Grammar& grammar) {
  grammar.Add("TarnFromItem <- TableRef");
  grammar.Add("TarnReturning <- ReturningClause");
  grammar.Add("TarnAssignment <- TarnColumnPath '=' TarnExpression");
  grammar.Add("TarnSet <- 'SET' List(TarnAssignment)");
  grammar.Add("TarnNotMatchedBySource <- 'NOT' 'MATCHED' 'BY' 'SOURCE'");
  grammar.Add("TarnNotMatched <- 'NOT' 'MATCHED' ('BY' 'TARGET')?");
  grammar.Add("TarnThenUpdate <- 'UPDATE' (('SET' '*') / TarnSet)");
  grammar.Add("TarnThenDelete <- 'DELETE'");
  grammar.Add(R"(TarnThenInsert <- 'INSERT' ('*' /
          (Parens(List(TarnColumnPath))? 'VALUES' Parens(List(TarnExpression)))))");
  grammar.Add(R"(TarnWhen <- 'WHEN' ('MATCHED' / TarnNotMatchedBySource / TarnNotMatched)
          ('AND' TarnExpression)? 'THEN' (TarnThenUpdate / TarnThenDelete / TarnThenInsert /
          ('DO' 'NOTHING')))");
  // SET would also match as an alias, so TarnSet is tried first.
  AddCommand<Update>(
      grammar,
      R"(TarnUpdate <- WithClause? 'UPDATE' TarnTarget (TarnSet / (TarnAlias TarnSet))
          ('FROM' List(TarnFromItem))? TarnWhere? TarnReturning?)");
  AddCommand<Delete>(grammar,
                     R"(TarnDelete <- WithClause? 'DELETE' 'FROM' TarnTarget TarnAlias?
          ('USING' List(TarnFromItem))? TarnWhere? TarnReturning?)");
  AddCommand<Delete>(grammar, "TarnTruncate <- 'TRUNCATE' 'TABLE'? TarnTarget");
  AddCommand<Merge>(
      grammar,
      R"(TarnMerge <- WithClause? 'MERGE' 'INTO' TarnTarget TarnAlias? 'USING' TarnFromItem
          'ON' TarnExpression TarnWhen+ TarnReturning?)");
}

}  // namespace tarn::sql
