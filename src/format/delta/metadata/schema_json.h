#pragma once

#include <map>

#include "base/json.h"
#include "format/table/schema/schema.h"

// A Delta column is known by its name in the files, and need have no id. Ours are those of column
// mapping, those that were saved as "tarn.id" for a flow's sake, or else made up at each reading.
namespace tarn::delta {

// The "metadata" of each struct field, by id.
using Annotations = std::map<int, Json>;

struct AnnotatedSchema {
  table::Schema schema;
  Annotations annotations;
  // For each field of one of Spark's user-defined types, by id, that type without its "sqlType". We
  // read the field as that plain type.
  Annotations user_types;
  int last_id = 0;
  bool has_made_up_ids = false;
};

// Columns that `later` still has take their ids from it. No id up to `last_id` is made up.
AnnotatedSchema SchemaFromJson(const Json& json, bool is_mapped, int last_id,
                               const table::Schema* later);

// `annotate` gives each struct field's "metadata".
Json SchemaToJson(const table::Schema& schema, const Annotations& user_types,
                  const std::function<Json(const table::Field&)>& annotate);

// For a primitive type.
std::string TypeName(const table::Type& type);

}  // namespace tarn::delta
