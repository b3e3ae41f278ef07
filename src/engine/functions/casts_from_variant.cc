#include "engine/duck/variant/vectors.h"
#include "engine/functions/extraction.h"
#include "engine/functions/registration.h"

namespace tarn::functions {
namespace {

bool ToTyped(Vector& source, Vector& result, idx_t count, dd::CastParameters& parameters) {
  const Extraction whole(variant::Path(), {.type = result.GetType(),
                                           .is_cast = true,
                                           .gives_null = parameters.error_message != nullptr});
  RunExtraction(CastState::Of(parameters).context, whole, Vector(source, 0, count), nullptr,
                result);
  return true;
}

// Casts Tarn's VARIANT to DuckDB's built-in VARIANT.
bool ToDuckDbVariant(Vector& source, Vector& result, idx_t count, dd::CastParameters& parameters) {
  ClientContext& context = CastState::Of(parameters).context;
  // Validate the variants first, because DuckDB trusts the bytes that it is given.
  Vector checked = duck::NewVector(LogicalType::BLOB, count);
  CopyAndValidate(context, Vector(source, 0, count), checked);
  result.Reference(CallBuiltIn(context, "variant_bytes_to_variant", checked, result.GetType()));
  return true;
}

}  // namespace

void RegisterCastsFromVariant(dd::ExtensionLoader& loader) {
  constexpr int64_t kNever = -1;
  constexpr int64_t kLastResort = 1'000;
  for (const LogicalType& target : EveryType()) {
    // These casts are implicit, so that DuckDB's variant and JSON functions accept Tarn's VARIANT.
    const bool is_implicit = target.id() == LogicalTypeId::VARIANT || target.IsJSONType();
    loader.RegisterCastFunction(
        duck::VariantType(), target,
        [](dd::BindCastInput&, const LogicalType&, const LogicalType& type) {
          if (type.id() == LogicalTypeId::VARIANT) return CastState::Bind(ToDuckDbVariant);
          CheckTarget(type);
          return CastState::Bind(ToTyped);
        },
        is_implicit ? kLastResort : kNever);
  }
}

}  // namespace tarn::functions
