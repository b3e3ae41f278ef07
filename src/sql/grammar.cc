#include "sql/grammar.h"

#include <duckdb/parser/grammar_extension.hpp>
#include <duckdb/parser/peg/compiled_grammar.hpp>

#include "sql/commands/commands.h"
#include "sql/partition_syntax.h"
#include "sql/relation_syntax.h"
#include "sql/relations.h"
#include "sql/type_syntax.h"

namespace tarn::sql {
namespace {

class Extension final : public dd::GrammarExtension {
 public:
  Extension() : dd::GrammarExtension("tarn", "Tarn's commands, relations and types") {}

  dd::vector<dd::GrammarChange> GetChanges() const override {
    Grammar grammar;
    grammar.Add("TarnExpression <- Expression", "TarnQuery <- SelectStatementInternal",
                "TarnColumnNames <- Parens(List(Identifier))",
                "TarnColumnPath <- Identifier ('.' ReservedIdentifier)*",
                "TarnNumber <- NumberLiteral", "TarnDuration <- TarnNumber ReservedIdentifier",
                "TarnAlias <- 'AS'? Identifier", "TarnWhere <- 'WHERE' TarnExpression",
                "TarnIfExists <- 'IF' 'EXISTS'", "TarnIfNotExists <- 'IF' 'NOT' 'EXISTS'",
                "TarnComment <- 'COMMENT' StringLiteral",
                "TarnLocation <- 'LOCATION' StringLiteral",
                "TarnNamespaceWord <- 'NAMESPACE' / 'DATABASE' / 'SCHEMA'");
    // In DuckDB, v:a is column a under the alias v. Here that form is kept for paths into values.
    grammar.changes.push_back(
        dd::GrammarChange::RemoveChoice("AliasedExpression", Grammar::Choice("ColIdExpression")));
    AddNameSyntax(grammar);
    AddOptionSyntax(grammar);
    AddTypeSyntax(grammar);
    AddPartitionSyntax(grammar);
    AddRelationSyntax(grammar);
    AddNamespaceCommands(grammar);
    AddTableCommands(grammar);
    AddInspectCommands(grammar);
    AddAlterTableCommands(grammar);
    AddUpkeepCommands(grammar);
    AddEditCommands(grammar);
    AddInsertCommand(grammar);
    AddAutoCdcCommand(grammar);
    return std::move(grammar.changes);
  }
};

}  // namespace

void UseGrammar(ClientContext& context) {
  static const dd::shared_ptr<dd::CompiledGrammar> kGrammar = [] {
    Extension extension;
    return dd::CompiledGrammar::Create({extension});
  }();
  context.config.cached_grammar = kGrammar;
}

void RegisterFunctions(dd::ExtensionLoader& loader) {
  RegisterRelations(loader);
  RegisterTypes(loader);
  RegisterSettings(loader.GetDatabaseInstance());
}

}  // namespace tarn::sql
