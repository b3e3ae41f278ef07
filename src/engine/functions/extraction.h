#pragma once

#include "engine/duck/duckdb.h"
#include "engine/functions/coercion.h"

namespace tarn::functions {

// What a call of variant_get, or a cast from a variant, does.
struct Extraction final : dd::FunctionData {
  Extraction(std::optional<variant::Path> path, Coercion coercion)
      : path(std::move(path)), coercion(std::move(coercion)) {}

  dd::unique_ptr<dd::FunctionData> Copy() const override {
    return dd::make_uniq<Extraction>(path, coercion);
  }
  bool Equals(const dd::FunctionData& other) const override {
    return path == other.Cast<Extraction>().path && coercion == other.Cast<Extraction>().coercion;
  }

  std::optional<variant::Path> path;  // nothing if each row has its own
  Coercion coercion;
};

// Null unless `expr` is such a call, whose first argument is the variant.
const Extraction* ExtractionOf(const dd::Expression& expr);

// The call that does that to `variants`.
BoundExpr Extract(ClientContext& context, BoundExpr variants, const variant::Path& path,
                  const Coercion& coercion);

// Fills `result` from `variants`. `paths` is used if the extraction has no path.
void RunExtraction(ClientContext& context, const Extraction& extraction, const Vector& variants,
                   const Vector* paths, Vector& result);

}  // namespace tarn::functions
