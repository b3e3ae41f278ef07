#include "engine/functions/functions.h"

#include <duckdb/parser/parsed_data/create_type_info.hpp>
#include "base/error.h"
#include "base/limits.h"
#include "engine/duck/variant/vectors.h"
#include "engine/duck/workarounds/repairs.h"
#include "engine/functions/registration.h"

namespace tarn::functions {
namespace {

constexpr const char* kTypeName = "variant";

void CheckDepth(ClientContext&, dd::SetScope, Value& value) {
  if (!value.IsNull() && value.GetValue<int>() >= 1 &&
      value.GetValue<int>() <= limits::kMaxVariantDepth)
    return;
  Fail(sqlstate::kBadParameter, "{} must be from 1 to {}, not {}", duck::kDepthSetting,
       limits::kMaxVariantDepth, value.ToString());
}

}  // namespace

void Register(dd::ExtensionLoader& loader) {
  duck::CheckRepairs();
  RepairContainment(loader);

  dd::DatabaseInstance& db = loader.GetDatabaseInstance();
  // DuckDB creates the catalog entries of its built-in types at first use, so the name is still
  // free.
  loader.RegisterType(kTypeName, duck::VariantType());
  db.config.AddExtensionOption(duck::kDepthSetting, "How deep a VARIANT may nest",
                               LogicalType::INTEGER, Value::INTEGER(limits::kVariantDepth),
                               CheckDepth);
  RegisterCastsToVariant(loader);
  RegisterCastsFromVariant(loader);
  RegisterExtraction(loader);
  RegisterJson(loader);
  AdaptJsonBuiltIns(loader);
  RegisterInspection(loader);
  RegisterConversion(loader);
  RegisterRefusals(db);
  RegisterCopy(loader);
  RegisterPushdown(db);
}

// DuckDB searches the session's temporary catalog first, and would create an entry for its built-in
// VARIANT there too.
void ClaimTypeName(ClientContext& context) {
  dd::CreateTypeInfo info(kTypeName, duck::VariantType());
  info.temporary = true;

  const auto transaction = dd::CatalogTransaction::GetSystemTransaction(*context.db);
  dd::ClientData::Get(context)
      .temporary_objects->GetCatalog()
      .GetSchema(transaction, Identifier::DefaultSchema())
      .CreateType(transaction, info)
      ->internal = true;
}

}  // namespace tarn::functions
