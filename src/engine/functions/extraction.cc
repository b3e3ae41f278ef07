#include "engine/functions/extraction.h"

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include "base/text.h"
#include "engine/duck/variant/vectors.h"
#include "engine/functions/functions.h"
#include "engine/functions/registration.h"

namespace tarn::functions {
namespace {

void Execute(DataChunk& input, dd::ExpressionState& state, Vector& result) {
  const auto& extraction =
      state.expr.Cast<dd::BoundFunctionExpression>().BindInfo()->Cast<Extraction>();
  RunExtraction(state.GetContext(), extraction, input.data[0], &input.data[1], result);
}

dd::unique_ptr<dd::FunctionData> Bind(dd::BindScalarFunctionInput& input, Coercion coercion) {
  CheckTarget(coercion.type);
  input.GetBoundFunction().SetReturnType(coercion.type);
  const auto text = input.TryGetConstant(1);
  std::optional<variant::Path> path;
  if (text && !text->IsNull()) path = variant::ParsePath(text->ToString());
  return dd::make_uniq<Extraction>(std::move(path), std::move(coercion));
}

LogicalType NamedType(dd::BindScalarFunctionInput& input) {
  if (input.GetArguments().size() < 3) return duck::VariantType();
  const auto name = input.TryGetConstant(2);
  if (!name || name->IsNull()) {
    Fail(sqlstate::kBadParameter,
         "The type in variant_get must be a constant string, as in 'bigint'");
  }
  ClientContext& context = input.GetClientContext();
  ParsedExpr cast;
  try {
    cast = dd::Parser(context).ParseSingleExpression("NULL::" + name->ToString());
  } catch (const dd::ParserException&) {
    cast.reset();
  }
  if (!cast || cast->GetExpressionClass() != dd::ExpressionClass::CAST ||
      cast->Cast<dd::CastExpression>().Child().GetExpressionClass() !=
          dd::ExpressionClass::CONSTANT) {
    Fail(sqlstate::kBadParameter, "'{}' is not a type", Excerpt(name->ToString()));
  }
  LogicalType type = LogicalType::UNBOUND(cast->Cast<dd::CastExpression>().TargetType().Copy());
  dd::Binder::CreateBinder(context)->BindLogicalType(type);
  return type;
}

template <bool kGivesNull>
void RegisterGet(dd::ExtensionLoader& loader, const char* name) {
  dd::ScalarFunctionSet overloads(name);
  for (const size_t texts : {1, 2}) {
    dd::ScalarFunction function = VariantFunction(
        name, Types(texts, LogicalType::VARCHAR), LogicalType::ANY, Execute,
        [](dd::BindScalarFunctionInput& input) {
          return Bind(input,
                      {.type = NamedType(input), .is_cast = false, .gives_null = kGivesNull});
        });
    // With default null handling, a null argument would make the result an untyped null.
    function.SetNullHandling(dd::FunctionNullHandling::SPECIAL_HANDLING);
    overloads.AddFunction(std::move(function));
  }
  loader.RegisterFunction(std::move(overloads));
}

}  // namespace

const Extraction* ExtractionOf(const dd::Expression& expr) {
  if (expr.GetExpressionClass() != dd::ExpressionClass::BOUND_FUNCTION) return nullptr;
  return dynamic_cast<const Extraction*>(expr.Cast<dd::BoundFunctionExpression>().BindInfo().get());
}

BoundExpr Extract(ClientContext& context, BoundExpr variants, const variant::Path& path,
                  const Coercion& coercion) {
  // Pass everything as arguments, because copying a plan keeps a call's arguments but not its bind
  // data.
  dd::vector<BoundExpr> arguments;
  arguments.push_back(std::move(variants));
  for (const Value& constant : {Value(variant::FormatPath(path)), Value(coercion.type),
                                Value(coercion.is_cast), Value(coercion.gives_null)}) {
    arguments.push_back(dd::make_uniq<dd::BoundConstantExpression>(constant));
  }
  const auto& function =
      dd::ExtensionLoader(*context.db, "tarn").GetFunction(kCastFunction).functions.functions[0];
  return dd::FunctionBinder(context).BindScalarFunction(function, std::move(arguments));
}

void RunExtraction(ClientContext& context, const Extraction& extraction, const Vector& variants,
                   const Vector* paths, Vector& result) {
  FlatVector::SetSize(result, variants.size());
  Coercer coercer(context, extraction.coercion, result);
  variant::Path path = extraction.path.value_or(variant::Path());
  variant::PathFinder finder(path);
  std::string path_text = "$";
  if (!extraction.path) paths->Flatten();
  for (const auto& entry : variants.Values<string_t>()) {
    const idx_t row = entry.GetIndex();
    const bool has_path = extraction.path || !FlatVector::IsNull(*paths, row);
    if (has_path && !extraction.path &&
        View(FlatVector::GetData<string_t>(*paths)[row]) != path_text) {
      path_text = View(FlatVector::GetData<string_t>(*paths)[row]);
      path = variant::ParsePath(path_text);
      finder = variant::PathFinder(path);
    }
    if (has_path && entry.IsValid()) {
      const variant::Variant whole = duck::ViewVariant(entry.GetValue());
      if (const std::optional<variant::Value> part = finder.Find(whole.metadata, whole.value)) {
        coercer.Store({whole.metadata, *part}, row, path);
        continue;
      }
    }
    FlatVector::SetNull(result, row, true);
  }
}

void RegisterExtraction(dd::ExtensionLoader& loader) {
  RegisterGet<false>(loader, "variant_get");
  RegisterGet<true>(loader, "try_variant_get");
  dd::ScalarFunction general = VariantFunction(
      kCastFunction,
      {LogicalType::VARCHAR, LogicalType::ANY, LogicalType::BOOLEAN, LogicalType::BOOLEAN},
      LogicalType::ANY, Execute, [](dd::BindScalarFunctionInput& input) {
        return Bind(input, {.type = input.GetArguments()[2]->GetReturnType(),
                            .is_cast = input.GetNonNullConstant(3).GetValue<bool>(),
                            .gives_null = input.GetNonNullConstant(4).GetValue<bool>()});
      });
  general.SetNullHandling(dd::FunctionNullHandling::SPECIAL_HANDLING);
  loader.RegisterFunction(std::move(general));
}

}  // namespace tarn::functions
