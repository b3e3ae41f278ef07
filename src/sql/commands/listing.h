#pragma once

#include "sql/outcome.h"
#include "sql/resolver/resolved.h"

// Helpers for SHOW, DESCRIBE and other commands that return rows.
namespace tarn::sql {

using Row = dd::vector<Value>;

// Returns an outcome whose result is `rows`. A column that has no entry in `types` is text.
Outcome Listing(const std::vector<std::string>& names, const std::vector<Row>& rows,
                Types types = {});

// The full name of a table or a view, as SQL.
std::string FullNameToSql(const catalog::Catalog& catalog, const catalog::TableName& name);

// Returns `properties` without the keys that IsReserved.
table::Properties Unreserved(table::Properties properties, bool of_table);

// The properties that SHOW TBLPROPERTIES lists for a table or a view.
table::Properties ShownProperties(ClientContext& context, const ResolvedRelation& relation);

}  // namespace tarn::sql
