#include "base/text.h"
#include "catalog/options.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/session/tables.h"
#include "sql/commands/registry.h"
#include "sql/parser/options.h"
#include "sql/resolver/scope.h"

namespace tarn::sql {
namespace {

class CreateCatalog final : public Command {
 public:
  explicit CreateCatalog(const Syntax& syntax)
      : name_(Join(ParseName(syntax.Get("TarnName")).parts, ".")),
        if_missing_(syntax.Has("TarnIfNotExists")),
        replaces_(syntax.Has("OrReplace")),
        options_(ParseOptions(syntax.Get("TarnOptions"))) {
    if (replaces_ && if_missing_)
      syntax.Fail(sqlstate::kSyntax, "OR REPLACE and IF NOT EXISTS cannot be used together");
    // DuckDB has catalogs or schemas of these names. A catalog called default would hide default.t.
    const bool is_reserved = IsSystemNamespace(name_) || EqualsFolded(name_, "memory") ||
                             EqualsFolded(name_, "main") ||
                             EqualsFolded(name_, catalog::kDefaultNamespace);
    if (is_reserved || name_.find('.') != std::string::npos) {
      syntax.Get("TarnName")
          .Fail(sqlstate::kBadName, "The catalog name '{}' is reserved, or holds a dot", name_);
    }
  }

  Outcome Run(ClientContext& context) const override {
    RefuseInSandbox(context, "CREATE CATALOG");
    const std::vector<std::string> keys = catalog::KnownOptions();
    const EvaluatedOptions given(duck::Evaluate(context, options_->Copy()), keys, "a catalog");
    table::Properties options;
    for (const std::string& key : keys) {
      if (const auto value = given.Text(key)) options[key] = *value;
    }
    if (engine::TablesOf(context).registry().Create(name_, options, replaces_))
      return {"Created catalog " + name_};
    if (!if_missing_) Fail(sqlstate::kObjectExists, "Catalog {} already exists", name_);
    return {Format("Catalog {} already exists", name_)};
  }

 private:
  std::string name_;
  bool if_missing_;
  bool replaces_;
  ParsedExpr options_;
};

class DropCatalog final : public CommandOn<UnresolvedCatalog> {
 public:
  explicit DropCatalog(const Syntax& syntax)
      : CommandOn(
            {.name = ParseName(syntax.Get("TarnName")), .if_exists = syntax.Has("TarnIfExists")}) {}

 private:
  Outcome Execute(ClientContext& context, catalog::Catalog* const& catalog) const override {
    RefuseInSandbox(context, "DROP CATALOG");
    if (catalog == nullptr) return {"There is no catalog " + Join(target().name.parts, ".")};
    engine::TablesOf(context).registry().Drop(catalog->name());
    if (Scope::Of(context).home().catalog == catalog->name())
      Use(context, catalog::kDefaultCatalog, catalog::kDefaultNamespace);
    return {Format("Dropped catalog {}, and left all that it holds", catalog->name())};
  }
};

class RelocateWarehouse final : public Command {
 public:
  explicit RelocateWarehouse(const Syntax& syntax)
      : kind_(syntax.Has("TarnAsCopy")   ? catalog::Relocation::kCopy
              : syntax.Has("TarnAsMove") ? catalog::Relocation::kMove
                                         : catalog::Relocation::kDetect) {}

  Outcome Run(ClientContext& context) const override {
    RefuseInSandbox(context, "RELOCATE WAREHOUSE");
    catalog::Catalogs& catalogs = engine::TablesOf(context).registry();
    const size_t count = catalogs.Relocate(kind_, duck::EnvironmentOf(context).warnings);
    if (count == 0) return {"The warehouse lies where it was written"};
    return {Format("Relocated {}", Count(count, "catalog"))};
  }

 private:
  catalog::Relocation kind_;
};

}  // namespace

void AddCatalogCommands(Grammar& grammar) {
  AddCommand<CreateCatalog>(
      grammar,
      "TarnCreateCatalog <- 'CREATE' OrReplace? 'CATALOG' TarnIfNotExists? TarnName TarnOptions");
  grammar.Add("TarnAsCopy <- 'AS' 'COPY'");
  grammar.Add("TarnAsMove <- 'AS' 'MOVE'");
  AddCommand<RelocateWarehouse>(
      grammar, "TarnRelocate <- 'RELOCATE' 'WAREHOUSE' (TarnAsCopy / TarnAsMove)?");
  AddCommand<DropCatalog>(grammar, "TarnDropCatalog <- 'DROP' 'CATALOG' TarnIfExists? TarnName");
}

}  // namespace tarn::sql
