#pragma once

#include "encoding/variant/json_parser.h"
#include "engine/duck/duckdb.h"

// What each file of this folder adds to a database, and what their functions share.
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

// A function whose first argument is a variant, and that may fail. DuckDB would take a string
// literal for a variant that holds that string, so we check the argument's type ourselves.
dd::ScalarFunction OnVariant(const char* name, Types others, const LogicalType& result,
                             dd::scalar_function_t body, dd::bind_scalar_function_t bind = nullptr);

// A pattern for each kind of type. DuckDB looks a cast up by those, and has none for any type.
Types EveryType();

// One thread's state for a cast or a function.
struct CastState final : dd::FunctionLocalState {
  explicit CastState(ClientContext& context) : context(context) {}

  // A cast that gets one.
  static dd::BoundCastInfo Bind(dd::cast_function_t cast);
  static CastState& Of(dd::CastParameters& parameters) {
    return parameters.local_state->Cast<CastState>();
  }

  ClientContext& context;
  variant::Builder builder;
  variant::JsonParser parser;
};

// Copies `variants`, and checks all of each on the way.
void Rebuild(ClientContext& context, const Vector& variants, Vector& result);

// Has `amend` change each overload of one of DuckDB's functions.
void AmendBuiltIn(dd::ExtensionLoader& loader, const char* name,
                  void (*amend)(dd::ScalarFunction&));

// Calls one of DuckDB's functions, of one argument, on a vector of any size.
Vector CallBuiltIn(ClientContext& context, const char* name, const Vector& input,
                   const LogicalType& result);
// The same for a call that is already bound.
Vector CallInChunks(ClientContext& context, const dd::Expression& call, const Vector& input);

}  // namespace tarn::functions
