#pragma once

#include "sql/outcome.h"
#include "sql/resolver/resolved.h"

// What the commands that show things share.
namespace tarn::sql {

using Row = dd::vector<Value>;

// An outcome that consists of these rows. With no `types`, every column is text.
Outcome Listing(const std::vector<std::string>& names, const std::vector<Row>& rows,
                Types types = {});

// The full name of a table or a view, as SQL.
std::string SpellName(const catalog::Catalog& catalog, const catalog::TableName& name);

// The properties that are not reserved.
table::Properties Unreserved(table::Properties properties, bool of_table);

// What SHOW TBLPROPERTIES gives for a table or a view.
table::Properties ShownProperties(ClientContext& context, const ResolvedRelation& relation);

}  // namespace tarn::sql
