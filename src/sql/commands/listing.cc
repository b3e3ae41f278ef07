#include "sql/commands/listing.h"

#include "base/text.h"
#include "engine/duck/query/query.h"
#include "sql/parser/names.h"
#include "sql/parser/options.h"

namespace tarn::sql {

Outcome Listing(const std::vector<std::string>& names, const std::vector<Row>& rows, Types types) {
  types.resize(names.size(), LogicalType::VARCHAR);
  return {.rows = duck::Statement(duck::Rows(names, types, rows))};
}

table::Properties Unreserved(table::Properties properties, bool of_table) {
  std::erase_if(properties,
                [&](const auto& property) { return IsReserved(property.first, of_table); });
  return properties;
}

std::string FullNameToSql(const catalog::Catalog& catalog, const catalog::TableName& name) {
  std::string text = Quoted(catalog.name());
  for (const std::string& part : Split(name.ns, '.'))
    text += "." + (part == catalog::kDefaultNamespace ? part : Quoted(part));
  return text + "." + Quoted(name.name);
}

table::Properties ShownProperties(ClientContext& context, const ResolvedRelation& relation) {
  if (relation.view) return Unreserved(relation.view->Load(context).properties, true);
  if (relation.files) return relation.files->schema.properties;
  table::Properties properties = relation.table->description().protocol;
  properties.merge(Unreserved(relation.table->properties(), true));
  return properties;
}

}  // namespace tarn::sql
