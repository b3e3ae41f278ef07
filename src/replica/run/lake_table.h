#pragma once

#include "catalog/catalog.h"
#include "replica/schema/mapping.h"

// Finds, creates and alters the lake's tables of a replica. Nothing here touches their rows.
namespace tarn::replica {

catalog::Catalog& CatalogOf(ClientContext& context, const Definition& definition);

// Returns the name that the source's table has in the lake. Namespaces that exist keep their
// spelling.
catalog::TableName LakeNameOf(catalog::Catalog& catalog, const Definition& definition,
                              std::string_view default_schema,
                              const connector::SourceTable& source);

// Returns null if there is no such table. Fails if the name is taken by anything that this replica,
// or an earlier replica in its namespace, did not create.
table::TablePtr LoadOwnTable(ClientContext& context, const Definition& definition,
                             const catalog::TableName& name);

// Returns an empty table that its first commit creates.
table::TablePtr StageTable(ClientContext& context, const Definition& definition,
                           const catalog::TableName& name, const Shape& shape,
                           const table::Properties& more_properties);
// Creates the namespace that the table belongs in, unless it exists.
void CreateNamespaceOf(ClientContext& context, const Definition& definition,
                       const catalog::TableName& name);
void CreateTable(ClientContext& context, const Definition& definition,
                 const catalog::TableName& name, const Shape& shape);

// Fails if the table differs from its declaration in a way that only a new table could fix.
void CheckTableFits(const table::Table& table, const cdc::State& stored,
                    const Definition& definition, const Shape& shape);

// Gives the table the declared properties, and those that `schema` needs. Returns whether that took
// a commit, after which the table must be loaded again.
bool UpdateProperties(ClientContext& context, const table::TablePtr& table,
                      const Definition& definition, const table::Schema& schema);

}  // namespace tarn::replica
