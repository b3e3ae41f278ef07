#include "pipeline/plan/plan.h"

#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/session/tables.h"
#include "sql/dispatch.h"
#include "sql/resolver/resolver.h"

namespace tarn::pipeline {
namespace {

catalog::Catalog& CatalogOf(ClientContext& context, const DeclaredNamespace& declared) {
  catalog::Catalog* catalog = engine::TablesOf(context).FindCatalog(declared.catalog);
  if (catalog == nullptr)
    Fail(sqlstate::kNoObject, "The catalog {} has been dropped", declared.catalog);
  return *catalog;
}

}  // namespace

void Plan::Configure(ClientContext& context) const {
  sql::BeginStatement(context);
  for (const DeclaredNamespace& declared : namespaces)
    engine::TablesOf(context).AssumeNamespace(CatalogOf(context, declared), declared.ns);
  sql::Use(context, home.catalog, home.ns);
  context.config.user_variables = variables;
  for (const auto& setting : settings) duck::Run(context, setting->Copy());
}

void Plan::CreateNamespaces(ClientContext& context) const {
  sql::BeginStatement(context);
  for (const DeclaredNamespace& declared : namespaces) {
    const sql::ResolvedNamespace target{.catalog = &CatalogOf(context, declared),
                                        .ns = declared.ns,
                                        .location = declared.declaration->name.location};
    sql::NamespaceSpec spec = declared.declaration->ns;
    if (spec.location) spec.location = declared.script->ResolvePath(*spec.location);
    duck::EnvironmentOf(context).script = declared.script->text;
    try {
      if (!target.Exists()) sql::CreateNamespace(context, target, spec);
    } catch (const std::exception& exception) {
      throw declared.script->ErrorInScript(context, exception);
    }
  }
}

}  // namespace tarn::pipeline
