#include "sql/resolver/scope.h"

#include "base/error.h"
#include "base/limits.h"
#include "engine/duck/environment.h"

namespace tarn::sql {

Scope& Scope::Of(ClientContext& context) { return duck::SessionState<Scope>(context); }

Scope::InView::InView(ClientContext& context, const std::string& name, Home home,
                      bool is_being_defined)
    : scope_(Of(context)) {
  if (std::ranges::count(scope_.views_, name, &Frame::name) > 0) {
    scope_.has_blamed_view = true;
    Fail(sqlstate::kBadView, "View {} would read itself", name);
  }
  if (scope_.views_.size() == limits::kViewDepth) {
    scope_.has_blamed_view = true;
    Fail(sqlstate::kLimit, "Views nest deeper than {} levels at {}", limits::kViewDepth, name);
  }
  scope_.views_.push_back({name, std::move(home), is_being_defined});
}

void Use(ClientContext& context, const std::string& catalog, const std::string& ns) {
  // DuckDB's search path is what current_schema() and similar functions report.
  context.client_data->catalog_search_path->Set(
      dd::CatalogSearchEntry(Identifier(catalog), Identifier(ns)),
      dd::CatalogSetPathType::SET_DIRECTLY);
  Scope::Of(context).current_ = {catalog, ns};
}

}  // namespace tarn::sql
