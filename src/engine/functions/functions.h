#pragma once

#include "engine/duck/duckdb.h"

// The VARIANT type in SQL, and Tarn's changes to DuckDB's built-in functions. Code outside this
// folder includes only this header.
namespace tarn::functions {

// Registers the VARIANT type, its casts and functions, and the planner passes that check and
// optimise queries that use variants. Fails if Tarn's workarounds do not apply to the loaded
// DuckDB.
void Register(dd::ExtensionLoader& loader);

// Makes the type name VARIANT refer to Tarn's type, rather than DuckDB's, in a new session.
void ClaimTypeName(ClientContext& context);

// The function to which an extraction such as v:a.b::type is rewritten. Its arguments are (variant,
// path, NULL::type, is_cast, gives_null).
constexpr const char* kCastFunction = "tarn_variant_cast";

// The function that converts a value to a type, and fails if the conversion would lose anything.
// Its arguments are (value, NULL::type, column name).
constexpr const char* kConvertFunction = "tarn_convert";

// Rewrites the COPY of a query so that variants are written in the format's native form: annotated
// groups in Parquet, and JSON in other formats.
void ExportVariants(ClientContext& context, dd::CopyInfo& copy);

}  // namespace tarn::functions
