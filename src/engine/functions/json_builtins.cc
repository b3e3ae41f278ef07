// DuckDB's JSON functions and casts would treat a variant as a plain blob. This file makes them
// write and read a variant's JSON text instead, and read timestamps in the session's zone.

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/function/cast/cast_function_set.hpp>

#include "base/ids.h"
#include "base/numbers.h"
#include "engine/duck/variant/vectors.h"
#include "engine/duck/workarounds/timestamp_casts.h"
#include "engine/functions/registration.h"

namespace tarn::functions {
namespace {

LogicalType WithJson(const LogicalType& type) {
  return duck::ReplaceVariants(type, LogicalType::JSON());
}

// DuckDB would parse a variant's JSON text again, and round its decimals to doubles. So DuckDB is
// given a unique placeholder string for each variant, and the placeholders are then replaced in
// DuckDB's output.
class Placeholders {
 public:
  explicit Placeholders(ClientContext& context) : depth_(duck::DepthLimit(context)) {}

  // Returns `values` with each variant replaced by a placeholder.
  Vector Insert(const Vector& values) {
    return duck::MapVariants(values, WithJson(values.GetType()), [&](const Vector& variants) {
      Vector result = duck::NewVector(LogicalType::JSON(), variants.size());
      const Vector texts = duck::Printable(variants, depth_);
      for (const auto& text : texts.Values<string_t>()) {
        if (!text.IsValid()) {
          FlatVector::SetNull(result, text.GetIndex(), true);
          continue;
        }
        FlatVector::GetDataMutable<string_t>(result)[text.GetIndex()] =
            dd::StringVector::AddString(result, Format("{}{}\"", prefix_, texts_.size()));
        texts_.emplace_back(View(text.GetValue()));
      }
      return result;
    });
  }

  // Copies the JSON in `made` to `result`, with each placeholder replaced by its variant's text.
  void Replace(const Vector& made, Vector& result) const {
    std::string whole;
    dd::UnaryExecutor::Execute<string_t, string_t>(made, result, [&](const string_t& json) {
      whole.clear();
      std::string_view rest = View(json);
      for (size_t start = 0; (start = rest.find(prefix_)) != std::string_view::npos;) {
        whole += rest.substr(0, start);
        rest.remove_prefix(start + prefix_.size());
        const size_t digits = rest.find('"');
        whole += texts_.at(ParseInteger(rest.substr(0, digits)).value());
        rest.remove_prefix(digits + 1);
      }
      return dd::StringVector::AddString(result, whole.append(rest));
    });
  }

 private:
  variant::Depth depth_;
  std::string prefix_ = '"' + RandomUuid();
  std::vector<std::string> texts_;
};

void AcceptVariantArguments(dd::ScalarFunction& function) {
  function.SetFallible();
  function.SetFunctionCallback([make_json = function.GetFunctionCallback()](
                                   DataChunk& input, dd::ExpressionState& state, Vector& result) {
    if (std::ranges::none_of(input.data, duck::HasVariant, &Vector::GetType))
      return make_json(input, state, result);
    Placeholders placeholders(state.GetContext());
    DataChunk arguments;
    for (const Vector& argument : input.data)
      arguments.data.push_back(placeholders.Insert(argument));
    arguments.CheckCardinality(input.size());
    Vector made = duck::NewVector(LogicalType::JSON(), input.size());
    make_json(arguments, state, made);
    placeholders.Replace(made, result);
  });
}

void AllowVariantResult(dd::ScalarFunction& function) {
  function.SetFunctionCallback([from_json = function.GetFunctionCallback()](
                                   DataChunk& input, dd::ExpressionState& state, Vector& result) {
    const duck::SessionTimestamps timestamps(state.GetContext());
    if (!duck::HasVariant(result.GetType())) return from_json(input, state, result);
    Vector texts = duck::NewVector(WithJson(result.GetType()), input.size());
    from_json(input, state, texts);
    dd::VectorOperations::Cast(state.GetContext(), texts, result, input.size());
  });
}

// Casts by calling to_json, because DuckDB's cast of a list of JSON values prints a null as SQL's
// NULL.
bool CastNestedToJson(Vector& source, Vector& result, idx_t count, dd::CastParameters& parameters) {
  ClientContext& context = CastState::Of(parameters).context;
  dd::vector<BoundExpr> arguments;
  arguments.push_back(dd::make_uniq<dd::BoundReferenceExpression>(source.GetType(), 0));
  const BoundExpr call = dd::FunctionBinder(context).BindScalarFunction(
      dd::ExtensionLoader(*context.db, "tarn").GetFunction("to_json").functions.functions[0],
      std::move(arguments));
  result.Reference(CallInChunks(context, *call, Vector(source, 0, count)));
  return true;
}

bool CastJsonToNested(Vector& source, Vector& result, idx_t count, dd::CastParameters& parameters) {
  ClientContext& context = CastState::Of(parameters).context;
  Vector texts = duck::NewVector(WithJson(result.GetType()), count);
  const auto cast = [&](Vector& from, Vector& to) {
    return dd::VectorOperations::TryCast(context, from, to, count, parameters.error_message);
  };
  const bool is_whole = cast(source, texts);
  return cast(texts, result) && is_whole;
}

bool CastJsonInSession(Vector& source, Vector& result, idx_t count,
                       dd::CastParameters& parameters) {
  const duck::SessionTimestamps timestamps(CastState::Of(parameters).context);
  return dd::VectorOperations::TryCast(timestamps.context, source, result, count,
                                       parameters.error_message);
}

dd::BoundCastInfo BindCast(dd::BindCastInput& input, const LogicalType& source,
                           const LogicalType& target) {
  const auto applies = [](const LogicalType& json, const LogicalType& nested) {
    return json.IsJSONType() && nested.IsNested() && duck::HasVariant(nested);
  };
  const bool is_list_of_json =
      source.id() == LogicalTypeId::LIST && dd::ListType::GetChildType(source).IsJSONType();
  if (applies(target, source) || (is_list_of_json && target.IsJSONType()))
    return CastState::Bind(CastNestedToJson);
  if (applies(source, target)) return CastState::Bind(CastJsonToNested);
  if (source.IsJSONType() && input.context && duck::SessionTimestamps::Current() == nullptr &&
      dd::TypeVisitor::Contains(target, duck::IsTimestamp))
    return CastState::Bind(CastJsonInSession);
  return {nullptr};
}

// A registered cast cannot be replaced, so Tarn's cast binder must take precedence in DuckDB's list
// of binders, which is private. C++ lets an explicit instantiation name a private member.
dd::vector<dd::BindCastFunction>& BindersOf(dd::CastFunctionSet& casts);
template <auto kBinders>
struct BinderAccess {
  friend dd::vector<dd::BindCastFunction>& BindersOf(dd::CastFunctionSet& casts) {
    return casts.*kBinders;
  }
};
template struct BinderAccess<&dd::CastFunctionSet::registered_bind_functions>;

// json_execute_serialized_sql runs its query on a new connection, which lacks the session's
// catalogs, access rights and transaction.
void RefuseSerializedSql(dd::TableFunction& function) {
  if (function.bind_replace != nullptr) return;  // A server has already disabled the function.
  function.bind_replace = [](ClientContext&, dd::TableFunctionBindInput&) -> TableRefPtr {
    Fail(sqlstate::kUnsupported,
         "json_execute_serialized_sql is not supported. Write query(json_deserialize_sql(...)).");
  };
}

}  // namespace

void AdaptJsonBuiltIns(dd::ExtensionLoader& loader) {
  for (const char* name :
       {"array_to_json", "json_array", "json_object", "json_quote", "row_to_json", "to_json"})
    AmendBuiltIn(loader, name, AcceptVariantArguments);
  for (const char* name :
       {"from_json", "from_json_strict", "json_transform", "json_transform_strict"})
    AmendBuiltIn(loader, name, AllowVariantResult);
  loader.GetTableFunction("json_execute_serialized_sql")
      .functions.ApplyToFunctions(RefuseSerializedSql);
  // DuckDB asks the last binder first.
  BindersOf(dd::CastFunctionSet::Get(loader.GetDatabaseInstance())).emplace_back(BindCast);
}

}  // namespace tarn::functions
