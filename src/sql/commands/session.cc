// The current namespace, and settings.

#include "base/text.h"
#include "engine/duck/query/query.h"
#include "engine/spark/function_table.h"
#include "sql/commands/listing.h"
#include "sql/commands/registry.h"
#include "sql/declaration.h"
#include "sql/resolver/scope.h"

namespace tarn::sql {
namespace {

class UseNamespace final : public WithEffect<Effect::kSession, CommandOn<UnresolvedNamespace>> {
 public:
  explicit UseNamespace(const Syntax& syntax)
      : WithEffect(UnresolvedNamespace{ParseName(syntax.Get("TarnName"))}) {}

  std::shared_ptr<Declaration> Declare() const override {
    return std::make_shared<Declaration>(Declaration{Declaration::kUse, target().name});
  }

 private:
  Outcome Execute(ClientContext& context, const ResolvedNamespace& target) const override {
    Use(context, target.catalog->name(),
        target.ns.empty() ? catalog::kDefaultNamespace : target.Get());
    return {};
  }
};

class SetCatalog final : public WithEffect<Effect::kSession, CommandOn<UnresolvedCatalog>> {
 public:
  explicit SetCatalog(const Syntax& syntax)
      : WithEffect(UnresolvedCatalog{ParseTarget(syntax.Get("TarnTarget"))}) {}

 private:
  Outcome Execute(ClientContext& context, catalog::Catalog* const& target) const override {
    if (Scope::Of(context).home().catalog != target->name())
      Use(context, target->name(), catalog::kDefaultNamespace);
    return {};
  }
};

class ShowCurrent final : public WithEffect<Effect::kNone, Command> {
 public:
  explicit ShowCurrent(const Syntax&) {}

  Outcome Run(ClientContext& context) const override {
    const Home& home = Scope::Of(context).home();
    return Listing({"catalog", "namespace"}, {{Value(home.catalog), Value(home.ns)}});
  }
};

// SET without a value, which shows settings. DuckDB runs a SET that has a value.
class ShowSettings final : public WithEffect<Effect::kNone, Command> {
 public:
  explicit ShowSettings(const Syntax& syntax) : key_(Join(syntax.Words(), ".")) {}

  Outcome Run(ClientContext& context) const override {
    const auto all = duck::Run(
        context, duck::Statement(dd::Parser(context).ParseSelectNode(
                     "SELECT name, value FROM system.main.duckdb_settings() ORDER BY 1")));
    std::vector<std::string> keys;
    std::vector<Row> rows;
    while (const auto chunk = all->Fetch()) {
      for (idx_t row = 0; row < chunk->size(); ++row) {
        keys.push_back(chunk->GetValue(0, row).ToString());
        if (key_.empty() || EqualsFolded(key_, keys.back()))
          rows.push_back({Value(keys.back()), chunk->GetValue(1, row)});
      }
    }
    if (rows.empty())
      Fail(sqlstate::kNoObject, "There is no setting '{}'.{}", key_, Suggest(keys, key_));
    return Listing({"key", "value"}, rows);
  }

 private:
  std::string key_;
};

class ShowSparkFunctions final : public WithEffect<Effect::kNone, Command> {
 public:
  explicit ShowSparkFunctions(const Syntax&) {}

  Outcome Run(ClientContext&) const override {
    std::vector<Row> rows;
    for (const auto& [name, function] : spark::Functions()) {
      if (function.kind != spark::Function::kInternal)
        rows.push_back({Value(name), Value(function.topic)});
    }
    return Listing({"function", "topic"}, rows);
  }
};

}  // namespace

void AddSessionCommands(Grammar& grammar) {
  AddCommand<UseNamespace>(grammar, "TarnUse <- 'USE' ((TarnNamespaceWord TarnName) / TarnName)");
  AddCommand<SetCatalog>(grammar, "TarnSetCatalog <- ('SET' / 'USE') 'CATALOG' TarnTarget");
  AddCommand<ShowCurrent>(grammar, "TarnShowCurrent <- 'SHOW' 'CURRENT' TarnNamespaceWord");
  AddCommand<ShowSparkFunctions>(grammar, "TarnShowSparkFunctions <- 'SHOW' 'SPARK' 'FUNCTIONS'");
  AddCommand<ShowSettings>(grammar, "TarnShowSettings <- 'SET' (TarnEnd / (TarnKey TarnEnd))");
}

}  // namespace tarn::sql
