#include "sql/grammar.h"

#include <duckdb/parser/grammar_extension.hpp>
#include <duckdb/parser/peg/compiled_grammar.hpp>
#include <duckdb/parser/peg/dialect_extension.hpp>

#include "engine/duck/environment.h"
#include "sql/commands/registry.h"
#include "sql/parser/partition_syntax.h"
#include "sql/parser/path_syntax.h"
#include "sql/parser/relation_syntax.h"
#include "sql/parser/type_syntax.h"
#include "sql/resolver/relations.h"
#include "sql/resolver/resolver.h"
#include "sql/resolver/views.h"
#include "sql/spark/grammar.h"
#include "sql/spark/tokenizer.h"

namespace tarn::sql {
namespace {

class Extension final : public dd::GrammarExtension {
 public:
  explicit Extension(MoreRules add_more)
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
  MoreRules add_more_;
};

class SparkExtension final : public dd::DialectExtension {
 public:
  explicit SparkExtension(MoreRules add_more)
      : dd::DialectExtension("spark"), add_more_(add_more) {}

  void ApplyGrammarChanges(dd::GrammarChangesInput& input) override {
    Grammar grammar{.changes = Extension(add_more_).GetChanges()};
    AddSparkSyntax(grammar);
    for (const dd::GrammarChange& change : grammar.changes) change.Apply(input.parsed_grammar);
  }

  dd::unique_ptr<dd::Tokenizer> CreateTokenizer(dd::CreateTokenizerInput& input) override {
    return dd::make_uniq<SparkTokenizer>(input.keyword_helper);
  }

 private:
  MoreRules add_more_;
};

}  // namespace

dd::shared_ptr<dd::CompiledGrammar> CompiledGrammarOf(ClientContext& context,
                                                      spark::Dialect dialect, MoreRules add_more) {
  static std::mutex mutex;
  static std::map<std::pair<spark::Dialect, MoreRules>, dd::shared_ptr<dd::CompiledGrammar>>
      grammars;
  const std::scoped_lock lock(mutex);
  dd::shared_ptr<dd::CompiledGrammar>& grammar = grammars[{dialect, add_more}];
  if (grammar) return grammar;
  Extension extension(add_more);
  return grammar = dialect == spark::Dialect::kSpark
                       ? SparkExtension(add_more).GetCompiledGrammar(context)
                       : dd::CompiledGrammar::Create({extension});
}

void UseGrammar(ClientContext& context, MoreRules add_more) {
  context.config.cached_grammar = CompiledGrammarOf(context, spark::Dialect::kTarn, add_more);
  duck::Install<spark::SparkGrammar>(context).get = [&context, add_more] {
    return CompiledGrammarOf(context, spark::Dialect::kSpark, add_more);
  };
}

void RegisterFunctions(dd::ExtensionLoader& loader) {
  RegisterRelations(loader);
  RegisterViews(loader);
  RegisterTypes(loader);
  RegisterSettings(loader.GetDatabaseInstance());
}

}  // namespace tarn::sql
