#pragma once

#include <string>
#include <vector>

#include "engine/duck/duckdb.h"
#include "format/table/view.h"

// Temporary views, which belong to one session. DuckDB stores and binds them, so the names in a
// view's query are resolved each time that the view is read.
namespace tarn::sql {

// The view's full name in DuckDB's temporary catalog.
dd::QualifiedName TemporaryViewName(const std::string& name);
bool HasTemporaryView(ClientContext& context, const std::string& name);
// Returns the names in sorted order.
std::vector<std::string> ListTemporaryViews(ClientContext& context);

// The view must exist.
table::View LoadTemporaryView(ClientContext& context, const std::string& name);
// Both forms create the view or replace it.
void SaveTemporaryView(ClientContext& context, const std::string& name, const table::View& view);
void SaveTemporaryView(ClientContext& context, const std::string& name, QueryNodePtr query);
void DropTemporaryView(ClientContext& context, const std::string& name);

}  // namespace tarn::sql
