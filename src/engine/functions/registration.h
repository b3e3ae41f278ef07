#pragma once

#include "encoding/variant/json_parser.h"
#include "engine/duck/duckdb.h"

// The function with which each file of this folder registers itself, and helpers that the files
// share.
namespace tarn::functions {

void RegisterCastsToVariant(dd::ExtensionLoader& loader);
void RegisterCastsFromVariant(dd::ExtensionLoader& loader);
void RegisterExtraction(dd::ExtensionLoader& loader);
void RegisterJson(dd::ExtensionLoader& loader);
void AdaptJsonBuiltIns(dd::ExtensionLoader& loader);
void RepairContainment(dd::ExtensionLoader& loader);
void RegisterInspection(dd::ExtensionLoader& loader);
void RegisterConversion(dd::ExtensionLoader& loader);
void RegisterCopy(dd::ExtensionLoader& loader);
void RegisterRefusals(dd::DatabaseInstance& db);
void RegisterPushdown(dd::DatabaseInstance& db);

// Defines a fallible function whose first argument is a variant. Tarn checks that argument's type
// itself, because DuckDB would turn a string literal into a variant that holds the string.
dd::ScalarFunction VariantFunction(const char* name, Types others, const LogicalType& result,
                                   dd::scalar_function_t body,
                                   dd::bind_scalar_function_t bind = nullptr);

// A type pattern for each family of types. DuckDB looks casts up by pattern, and has no pattern
// that matches every type.
Types EveryType();

// One thread's state for a cast or a function.
struct CastState final : dd::FunctionLocalState {
  explicit CastState(ClientContext& context) : context(context) {}

  // Binds `cast` so that each thread gets a CastState, which `cast` retrieves with Of.
  static dd::BoundCastInfo Bind(dd::cast_function_t cast);
  static CastState& Of(dd::CastParameters& parameters) {
    return parameters.local_state->Cast<CastState>();
  }

  ClientContext& context;
  variant::Builder builder;
  variant::JsonParser parser;
};

// Re-encodes `variants` into `result`, and fully validates each variant.
void CopyAndValidate(ClientContext& context, const Vector& variants, Vector& result);

// Calls `amend` on each overload of a built-in DuckDB function.
void AmendBuiltIn(dd::ExtensionLoader& loader, const char* name,
                  void (*amend)(dd::ScalarFunction&));

// Calls a built-in DuckDB function of one argument on a vector of any size.
Vector CallBuiltIn(ClientContext& context, const char* name, const Vector& input,
                   const LogicalType& result);
// Like CallBuiltIn, for a call that is already bound.
Vector CallInChunks(ClientContext& context, const dd::Expression& call, const Vector& input);

}  // namespace tarn::functions
