#include "engine/functions/registration.h"

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>

#include "base/error.h"
#include "base/text.h"
#include "engine/duck/errors.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::functions {

namespace {

void TakeVariant(dd::ResolveScalarFunctionTypesInput& input) {
  const dd::Expression& argument = input.GetArgument(0);
  const LogicalType& type = argument.GetReturnType();
  if (type.id() == LogicalTypeId::UNKNOWN) throw dd::ParameterNotResolvedException();
  if (!duck::IsVariant(type) && type.id() != LogicalTypeId::VARIANT &&
      type.id() != LogicalTypeId::SQLNULL) {
    duck::FailAt(argument.GetQueryLocation(),
                 Error(sqlstate::kTypeMismatch,
                       Format("A VARIANT is needed here, but {} is {}. {} makes one.",
                              Excerpt(argument.GetName().GetIdentifierName()), type.ToString(),
                              type.id() == LogicalTypeId::VARCHAR ? "parse_json" : "A cast")));
  }
  input.GetBoundFunction().GetArguments()[0] = duck::VariantType();
}

}  // namespace

dd::ScalarFunction VariantFunction(const char* name, Types others, const LogicalType& result,
                                   dd::scalar_function_t body, dd::bind_scalar_function_t bind) {
  others.insert(others.begin(), LogicalType::ANY);
  dd::ScalarFunction function(name, std::move(others), result, std::move(body), bind);
  function.SetResolveTypesCallback(TakeVariant);
  function.SetFallible();
  return function;
}

Types EveryType() {
  const LogicalType any = LogicalType::ANY;
  Types types = {LogicalType::LIST(any),     LogicalType::ARRAY(any, dd::optional_idx()),
                 LogicalType::MAP(any, any), LogicalType::STRUCT({{"any", any}}),
                 LogicalType::TUPLE({any}),  LogicalType::UNION({{"any", any}}),
                 LogicalType::JSON(),        LogicalType::VARIANT(),
                 LogicalTypeId::DECIMAL,     LogicalTypeId::ENUM};
  for (const LogicalType& type : LogicalType::AllTypes()) {
    if (!type.IsNested() && type.IsComplete()) types.push_back(type);
  }
  return types;
}

dd::BoundCastInfo CastState::Bind(dd::cast_function_t cast) {
  return {cast, nullptr,
          [](dd::CastLocalStateParameters& parameters) -> dd::unique_ptr<dd::FunctionLocalState> {
            return dd::make_uniq<CastState>(*parameters.context);
          }};
}

void CopyAndValidate(ClientContext& context, const Vector& variants, Vector& result) {
  variant::Builder builder;
  const variant::Depth depth = duck::DepthLimit(context);
  dd::UnaryExecutor::Execute<string_t, string_t>(variants, result, [&](const string_t& joined) {
    builder.Start();
    builder.Copy(duck::ViewVariant(joined), depth);
    return duck::AddVariant(result, builder.Finish(), builder.bytes());
  });
}

void AmendBuiltIn(dd::ExtensionLoader& loader, const char* name,
                  void (*amend)(dd::ScalarFunction&)) {
  loader.GetFunction(name).functions.ApplyToFunctions(amend);
}

Vector CallBuiltIn(ClientContext& context, const char* name, const Vector& input,
                   const LogicalType& result) {
  dd::BoundScalarFunction function(
      *dd::ExtensionLoader(*context.db, "tarn").GetFunction(name).functions.functions[0]);
  function.SetReturnType(result);
  dd::vector<BoundExpr> arguments;
  arguments.push_back(dd::make_uniq<dd::BoundReferenceExpression>(input.GetType(), 0));
  const dd::BoundFunctionExpression call(std::move(function), std::move(arguments), nullptr);
  return CallInChunks(context, call, input);
}

Vector CallInChunks(ClientContext& context, const dd::Expression& call, const Vector& input) {
  dd::ExpressionExecutor executor(context, call);
  const LogicalType& result = call.GetReturnType();
  Vector all(result, std::max<idx_t>(input.size(), 1));
  for (idx_t first = 0; first < input.size(); first += STANDARD_VECTOR_SIZE) {
    const idx_t count = std::min<idx_t>(STANDARD_VECTOR_SIZE, input.size() - first);
    DataChunk chunk;
    chunk.data.emplace_back(input, first, first + count);
    chunk.CheckCardinality(count);
    Vector part(result);
    executor.ExecuteExpression(chunk, part);
    all.Append(part, count);
  }
  return all;
}

}  // namespace tarn::functions
