#pragma once

#include "engine/duck/duckdb.h"
#include "engine/functions/coercion.h"

namespace tarn::functions {

// The bind data of variant_get and of kCastFunction: the path to look up in each variant, and how
// to convert the value found. A cast from a variant is an extraction with an empty path.
struct Extraction final : dd::FunctionData {
  Extraction(std::optional<variant::Path> path, Coercion coercion)
      : path(std::move(path)), coercion(std::move(coercion)) {}

  dd::unique_ptr<dd::FunctionData> Copy() const override {
    return dd::make_uniq<Extraction>(path, coercion);
  }
  bool Equals(const dd::FunctionData& other) const override {
    return path == other.Cast<Extraction>().path && coercion == other.Cast<Extraction>().coercion;
  }

  std::optional<variant::Path> path;  // Unset if the path is not a constant.
  Coercion coercion;
};

// The Extraction of `expr`, or null unless `expr` calls variant_get, try_variant_get or
// kCastFunction. The call's first argument is the variant.
const Extraction* ExtractionOf(const dd::Expression& expr);

// Builds a bound call of kCastFunction, which extracts `path` from `variants`.
BoundExpr Extract(ClientContext& context, BoundExpr variants, const variant::Path& path,
                  const Coercion& coercion);

// Applies `extraction` to `variants`, and fills `result`. If the extraction has no constant path,
// `paths` holds each row's path.
void RunExtraction(ClientContext& context, const Extraction& extraction, const Vector& variants,
                   const Vector* paths, Vector& result);

}  // namespace tarn::functions
