#pragma once

#include <string>

#include "sql/resolver/resolved.h"

// Binding the queries of views.
namespace tarn::sql {

QueryNodePtr ParseViewQuery(ClientContext& context, const std::string& sql);

// A type that no table has is recorded as a string. Only other engines go by a view's types.
table::Field ViewColumn(const std::string& name, const LogicalType& type);

// Gives `view` a new query, which was parsed from `sql`, and that query's columns. Its names
// resolve in the session's current namespace from now on.
void DefineView(ClientContext& context, const ResolvedView& target, const dd::QueryNode& query,
                const std::string& sql, table::View& view);

// The rows of a stored view.
TableRefPtr ViewRef(ClientContext& context, const ResolvedView& target, const std::string& alias);

void RegisterViews(dd::ExtensionLoader& loader);

}  // namespace tarn::sql
