#pragma once

#include <string>
#include <vector>

#include "engine/duck/duckdb.h"
#include "format/table/view.h"

// A session's own views. DuckDB keeps and binds them, so their names resolve when they are read.
namespace tarn::sql {

dd::QualifiedName TemporaryViewName(const std::string& name);
bool HasTemporaryView(ClientContext& context, const std::string& name);
// Sorted.
std::vector<std::string> ListTemporaryViews(ClientContext& context);

table::View LoadTemporaryView(ClientContext& context, const std::string& name);
void SaveTemporaryView(ClientContext& context, const std::string& name, const table::View& view);
void SaveTemporaryView(ClientContext& context, const std::string& name, QueryNodePtr query);
void DropTemporaryView(ClientContext& context, const std::string& name);

}  // namespace tarn::sql
