#pragma once

#include <map>

#include "base/json.h"
#include "format/table/schema/schema.h"

// Converts schemas to and from the JSON of a metaData action's "schemaString".
//
// Delta identifies a column by its physical name, and need not give it an id, but Tarn needs field
// ids. A field's id is its "tarn.id", which is stored for tables that have a flow state, or its
// column mapping id. Failing both, a synthetic id is assigned each time that the schema is read.
namespace tarn::delta {

// The "metadata" object of each struct field, by field id.
using Annotations = std::map<int, Json>;

// A schema, with the parts of its JSON that table::Schema cannot hold and that writers must keep.
struct AnnotatedSchema {
  table::Schema schema;
  Annotations annotations;
  // The JSON of each Spark user-defined type without its "sqlType", by field id. Tarn reads such a
  // field as its "sqlType".
  Annotations user_types;
  int last_id = 0;
  bool has_synthetic_ids = false;
};

// Parses a schema. Columns that the `later` schema, if given, still has take their ids from it.
// Synthetic ids are greater than `last_id`.
AnnotatedSchema SchemaFromJson(const Json& json, bool is_mapped, int last_id,
                               const table::Schema* later);

// `annotate` gives each struct field's "metadata".
Json SchemaToJson(const table::Schema& schema, const Annotations& user_types,
                  const std::function<Json(const table::Field&)>& annotate);

// Delta's name for a primitive type.
std::string TypeName(const table::Type& type);

}  // namespace tarn::delta
