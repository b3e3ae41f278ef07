#include "pipeline/sources/tables/table_source.h"

#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "engine/duck/types/types.h"
#include "pipeline/views/view_inputs.h"
#include "sql/dispatch.h"
#include "sql/parser/provided_schema.h"

namespace tarn::pipeline {
namespace {

// Returns a text that changes whenever the relation does. A FileSource watches plain files.
std::string FingerprintOf(ClientContext& context, const Read& read) try {
  sql::BeginStatement(context);
  const sql::ResolvedRelation relation = ResolveRead(context, read);
  if (relation.view) return relation.view->Load(context).query.sql;
  if (relation.files) {
    storage::ObjectStore& store = duck::StoreOf(context);
    const storage::FileStatus schema =
        store.Stat(sql::SchemaFileOf(store, relation.files->location))
            .value_or(storage::FileStatus());
    return Format("{} {} {}", relation.files->revision, schema.size_bytes, schema.modified_ms);
  }
  if (!relation.table) return "";
  const table::Table& table = *relation.table;
  const table::Version* version = relation.tag ? table.FindRef(*relation.tag) : table.current();
  std::string text = Format("{} {}", table.uuid(), version != nullptr ? version->id : -1);
  // An Iceberg table's columns and properties can change without a new version.
  table::ForEachField(table.schema().fields, [&](const table::Field& field) {
    text += Format(" {} {} {}", field.id, field.name, duck::TypeName(field.type));
  });
  for (const auto& [key, value] : table.properties()) text += Format(" {}={}", key, value);
  return text;
} catch (const std::exception& exception) {
  return std::string(duck::Translate(exception).sqlstate());
}

}  // namespace

void TableSource::Poll(ClientContext& context) {
  const std::scoped_lock lock(mutex_);
  const std::string fingerprint = FingerprintOf(context, read_);
  if (std::exchange(fingerprint_, fingerprint) != fingerprint) Advance(latest() + 1);
}

}  // namespace tarn::pipeline
