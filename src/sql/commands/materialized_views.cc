// The statements on materialized views. CREATE also declares a view in a pipeline's file.

#include "sql/commands/materialized_views.h"

#include "engine/duck/environment.h"
#include "sql/commands/listing.h"
#include "sql/commands/registry.h"
#include "sql/declaration.h"

namespace tarn::sql {
namespace {

class CreateMaterializedView final : public CommandOn<UnresolvedIdentifier> {
 public:
  explicit CreateMaterializedView(const Syntax& syntax)
      : CommandOn({ParseName(syntax.Get("TarnName"))}),
        create_mode_(syntax),
        location_(syntax.location()) {
    declaration_->name = target().name;
    ParseDataset(syntax, *declaration_);
    if (!declaration_->query)
      syntax.Fail(sqlstate::kSyntax, "A materialized view needs AS and its query");
    declaration_->refresh_policy = syntax.Has("TarnIncremental")
                                       ? Declaration::RefreshPolicy::kIncremental
                                   : syntax.Has("TarnFull") ? Declaration::RefreshPolicy::kFull
                                                            : Declaration::RefreshPolicy::kAuto;
    syntax.transformer().PivotEntryCheck("materialized view");
  }

  std::shared_ptr<Declaration> Declare() const override { return declaration_; }

 private:
  Outcome Execute(ClientContext& context, const ResolvedIdentifier& name) const override {
    if (name.table.path)
      Fail(sqlstate::kBadName, "{} is a path, and a view needs a name", name.table.FullName());
    if (auto skipped = create_mode_.Check(name, catalog::EntryKind::kTable))
      return std::move(*skipped);
    const duck::Environment& environment = duck::EnvironmentOf(context);
    if (!environment.parameters.empty())
      Fail(sqlstate::kUnsupported,
           "A materialized view is stored as text, so it takes no parameters");
    return MaterializedViews::Of(context).Create(
        context, name.table, environment.script->substr(location_.offset, location_.length));
  }

  CreateMode create_mode_;
  dd::QueryLocation location_;
  std::shared_ptr<Declaration> declaration_ =
      std::make_shared<Declaration>(Declaration::kMaterializedView);
};

class RefreshMaterializedView final : public CommandOn<UnresolvedTable> {
 public:
  explicit RefreshMaterializedView(const Syntax& syntax)
      : CommandOn({.name = ParseName(syntax.Get("TarnName"))}), is_full_(syntax.Has("TarnFull")) {}

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& table) const override {
    table.entry();  // A path has no catalog, from which the view's names could start.
    return MaterializedViews::Of(context).Refresh(context, table, is_full_);
  }

  bool is_full_;
};

class ShowCreateMaterializedView final
    : public WithEffect<Effect::kNone, CommandOn<UnresolvedTable>> {
 public:
  explicit ShowCreateMaterializedView(const Syntax& syntax)
      : WithEffect(UnresolvedTable{.name = ParseName(syntax.Get("TarnName")),
                                   .for_view = "SHOW CREATE VIEW"}) {}

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& table) const override {
    return Listing({"createtab_stmt"},
                   {{Value(MaterializedViews::Of(context).TextOf(context, table))}});
  }
};

}  // namespace

const MaterializedViews& MaterializedViews::Of(ClientContext& context) {
  return duck::SessionState<MaterializedViews>(context);
}

void AddMaterializedViewCommands(Grammar& grammar) {
  grammar.Add("TarnMaterialized <- 'MATERIALIZED' 'VIEW'");
  grammar.Add("TarnOrRefresh <- 'OR' 'REFRESH'");
  grammar.Add("TarnIncremental <- 'INCREMENTAL'");
  grammar.Add("TarnFull <- 'FULL'");
  AddCommand<CreateMaterializedView>(
      grammar, R"(TarnCreateMaterialized <- 'CREATE' (OrReplace / TarnOrRefresh)? TarnMaterialized
          TarnIfNotExists? TarnName TarnTableSpec
          ('REFRESH' 'POLICY' ('AUTO' / TarnIncremental / TarnFull))? ('AS' TarnQuery)?)");
  AddCommand<RefreshMaterializedView>(
      grammar, "TarnRefreshMaterialized <- 'REFRESH' TarnMaterialized TarnName TarnFull?");
  AddCommand<ShowCreateMaterializedView>(
      grammar, "TarnShowCreateMaterialized <- 'SHOW' 'CREATE' TarnMaterialized TarnName");
}

}  // namespace tarn::sql
