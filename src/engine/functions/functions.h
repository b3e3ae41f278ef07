#pragma once

#include "engine/duck/duckdb.h"

// VARIANT in SQL, and our changes to DuckDB's own functions. This is the only header of this folder
// that others use.
namespace tarn::functions {

// The type, its casts and functions, and the passes that check and speed up a query's use of it.
// Fails if our repairs do not apply to the loaded DuckDB.
void Register(dd::ExtensionLoader& loader);

// Has the type's name mean ours in a new session.
void ClaimTypeName(ClientContext& context);

// Any extraction, as in v:a.b::type, is kCastFunction(variant, path, NULL::type, is_cast,
// gives_null).
constexpr const char* kCastFunction = "tarn_variant_cast";

// kConvertFunction(value, NULL::type, column's name) gives the value as that type, or fails if that
// would lose anything.
constexpr const char* kConvertFunction = "tarn_convert";

// Has a COPY of a query write its variants as the format's own: annotated groups, or JSON.
void ExportVariants(ClientContext& context, dd::CopyInfo& copy);

}  // namespace tarn::functions
