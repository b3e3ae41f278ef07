#include "sql/grammar.h"

#include <duckdb/parser/grammar_extension.hpp>
#include <duckdb/parser/peg/compiled_grammar.hpp>

#include "sql/commands/registry.h"
#include "sql/parser/partition_syntax.h"
#include "sql/parser/path_syntax.h"
#include "sql/parser/relation_syntax.h"
#include "sql/parser/type_syntax.h"
#include "sql/resolver/relations.h"
#include "sql/resolver/resolver.h"
#include "sql/resolver/views.h"

namespace tarn::sql {
namespace {

class Extension final : public dd::GrammarExtension {
 public:
  explicit Extension(void (*add_more)(Grammar&))
      : dd::GrammarExtension("tarn", "Tarn's commands, relations and types"), add_more_(add_more) {}

  dd::vector<dd::GrammarChange> GetChanges() const override {
    Grammar grammar;
    grammar.Add("TarnExpression <- Expression");
    grammar.Add("TarnQuery <- SelectStatementInternal");
    grammar.Add("TarnColumnNames <- Parens(List(Identifier))");
    grammar.Add("TarnColumnPath <- Identifier ('.' ReservedIdentifier)*");
    grammar.Add("TarnNumber <- NumberLiteral");
    grammar.Add("TarnDuration <- TarnNumber ReservedIdentifier");
    grammar.Add("TarnAlias <- 'AS'? Identifier");
    grammar.Add("TarnWhere <- 'WHERE' TarnExpression");
    grammar.Add("TarnIfExists <- 'IF' 'EXISTS'");
    grammar.Add("TarnIfNotExists <- 'IF' 'NOT' 'EXISTS'");
    grammar.Add("TarnComment <- 'COMMENT' StringLiteral");
    grammar.Add("TarnLocation <- 'LOCATION' StringLiteral");
    grammar.Add("TarnText <- StringLiteral");
    grammar.Add(
        R"(TarnCheck <- 'CONSTRAINT' Identifier 'CHECK' Parens(TarnExpression) 'ENFORCED'?
          ('RELY' / 'NORELY')?)");
    grammar.Add("TarnNamespaceWord <- 'NAMESPACE' / 'DATABASE' / 'SCHEMA'");

    grammar.AddEnd();
    AddNameSyntax(grammar);
    AddOptionSyntax(grammar);
    AddTypeSyntax(grammar);
    AddPathSyntax(grammar);
    AddPartitionSyntax(grammar);
    AddRelationSyntax(grammar);
    AddSessionCommands(grammar);
    AddTransactionCommands(grammar);
    AddCatalogCommands(grammar);
    AddNamespaceCommands(grammar);
    AddCreateTableCommand(grammar);
    AddTableCommands(grammar);
    AddViewCommands(grammar);
    AddCommentCommands(grammar);
    AddShowCommands(grammar);
    AddShowCreateCommand(grammar);
    AddDescribeCommands(grammar);
    AddShownValues(grammar);
    AddSchemaCommands(grammar);
    AddStatisticsCommands(grammar);
    AddAlterTableCommands(grammar);
    AddMaintenanceCommands(grammar);
    AddEditCommands(grammar);
    AddInsertCommand(grammar);
    AddAutoCdcCommand(grammar);
    AddReplicaCommands(grammar);
    AddMaterializedViewCommands(grammar);
    AddDeclarations(grammar);
    if (add_more_ != nullptr) add_more_(grammar);
    return std::move(grammar.changes);
  }

 private:
  void (*add_more_)(Grammar&);
};

}  // namespace

dd::shared_ptr<dd::CompiledGrammar> CompileGrammar(void (*add_more)(Grammar&)) {
  Extension extension(add_more);
  return dd::CompiledGrammar::Create({extension});
}

void UseGrammar(ClientContext& context) {
  static const dd::shared_ptr<dd::CompiledGrammar> kGrammar = CompileGrammar(nullptr);
  context.config.cached_grammar = kGrammar;
}

void RegisterFunctions(dd::ExtensionLoader& loader) {
  RegisterRelations(loader);
  RegisterViews(loader);
  RegisterTypes(loader);
  RegisterSettings(loader.GetDatabaseInstance());
}

}  // namespace tarn::sql
