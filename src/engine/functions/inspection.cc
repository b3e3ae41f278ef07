// Functions that inspect a variant: is_variant_null, schema_of_variant, schema_of_variant_agg and
// variant_explode.

#include <duckdb/function/table_macro_function.hpp>
#include <duckdb/parser/parsed_data/create_macro_info.hpp>

#include "encoding/variant/schema.h"
#include "engine/duck/query/query.h"
#include "engine/duck/variant/vectors.h"
#include "engine/functions/registration.h"

namespace tarn::functions {
namespace {

using variant::VariantKind;

constexpr const char* kEntries = "tarn_variant_entries";

void IsVariantNull(DataChunk& input, dd::ExpressionState&, Vector& result) {
  FlatVector::SetSize(result, input.size());
  auto* out = FlatVector::GetDataMutable<bool>(result);
  for (const auto& entry : input.data[0].Values<string_t>()) {
    out[entry.GetIndex()] =
        entry.IsValid() && duck::ViewVariant(entry.GetValue()).value.kind() == VariantKind::kNull;
  }
}

void SchemaOfVariant(DataChunk& input, dd::ExpressionState& state, Vector& result) {
  const variant::Depth depth = duck::DepthLimit(state.GetContext());
  dd::UnaryExecutor::Execute<string_t, string_t>(
      input.data[0], result, [&](const string_t& joined) {
        variant::VariantSchema schema;
        schema.Add(duck::ViewVariant(joined), depth);
        return dd::StringVector::AddString(result, schema.ToString());
      });
}

struct DepthData final : dd::FunctionData {
  explicit DepthData(variant::Depth depth) : depth(depth) {}
  dd::unique_ptr<dd::FunctionData> Copy() const override { return dd::make_uniq<DepthData>(depth); }
  bool Equals(const dd::FunctionData&) const override { return true; }

  variant::Depth depth;
};

// DuckDB moves aggregate states as plain bytes, so a state holds only a pointer to its schema.
dd::AggregateFunction SchemaOfVariants() {
  using State = variant::VariantSchema*;
  static constexpr auto kAt = [](const auto& states, idx_t i) -> variant::VariantSchema& {
    return **states[i].GetValue();
  };
  dd::AggregateFunction function(
      "schema_of_variant_agg", {duck::VariantType()}, LogicalType::VARCHAR,
      [](dd::AggregateStateInput&) -> idx_t { return sizeof(State); },
      [](dd::AggregateStateInput&, dd::data_ptr_t* states, idx_t count) {
        for (const dd::data_ptr_t state : std::span(states, count))
          *reinterpret_cast<State*>(state) = new variant::VariantSchema();
      },
      [](Vector* inputs, dd::AggregateInputData& data, idx_t, Vector& states, idx_t count) {
        const auto schemas = states.Values<State*>();
        const auto variants = inputs[0].Values<string_t>();
        for (idx_t i = 0; i < count; ++i) {
          if (!variants[i].IsValid()) continue;
          kAt(schemas, i)
              .Add(duck::ViewVariant(variants[i].GetValue()),
                   data.bind_data->Cast<DepthData>().depth);
        }
      },
      [](Vector& sources, Vector& targets, dd::AggregateInputData&, idx_t count) {
        const auto from = sources.Values<State*>();
        const auto to = targets.Values<State*>();
        for (idx_t i = 0; i < count; ++i) kAt(to, i).Merge(kAt(from, i));
      },
      [](Vector& states, dd::AggregateFinalizeInputData&, Vector& result, idx_t count,
         idx_t offset) {
        const auto schemas = states.Values<State*>();
        for (idx_t i = 0; i < count; ++i) {
          FlatVector::GetDataMutable<string_t>(result)[offset + i] =
              dd::StringVector::AddString(result, kAt(schemas, i).ToString());
        }
      },
      dd::FunctionNullHandling::SPECIAL_HANDLING, nullptr,
      [](dd::BindAggregateFunctionInput& input) -> dd::unique_ptr<dd::FunctionData> {
        return dd::make_uniq<DepthData>(duck::DepthLimit(input.GetClientContext()));
      },
      [](Vector& states, dd::AggregateInputData&, idx_t count) {
        const auto schemas = states.Values<State*>();
        for (idx_t i = 0; i < count; ++i) delete &kAt(schemas, i);
      });
  return function;
}

// Lists the fields of an object, or the elements of an array. Any other value gives an empty list.
void Entries(DataChunk& input, dd::ExpressionState&, Vector& result) {
  FlatVector::SetSize(result, input.size());
  for (const auto& entry : input.data[0].Values<string_t>()) {
    const idx_t first = dd::ListVector::GetListSize(result);
    dd::list_entry_t& list = FlatVector::GetDataMutable<dd::list_entry_t>(result)[entry.GetIndex()];
    list = {first, 0};
    if (!entry.IsValid()) continue;
    const variant::Variant whole = duck::ViewVariant(entry.GetValue());
    if (!whole.value.is_container()) continue;
    const variant::Container container(whole.value);
    list.length = container.size();
    dd::ListVector::Reserve(result, first + list.length);
    dd::ListVector::SetListSize(result, first + list.length);
    auto& fields = dd::StructVector::GetEntries(dd::ListVector::GetChildMutable(result));
    container.ForEach([&](uint32_t i, const variant::Value& part) {
      FlatVector::GetDataMutable<int32_t>(fields[0])[first + i] = static_cast<int32_t>(i);
      FlatVector::GetDataMutable<string_t>(fields[2])[first + i] =
          duck::AddNestedVariant(fields[2], {whole.metadata, part});
      if (whole.value.kind() == VariantKind::kArray)
        return FlatVector::SetNull(fields[1], first + i, true);
      const std::string_view key = variant::CheckedText(whole.metadata.Key(container.IdAt(i)));
      FlatVector::GetDataMutable<string_t>(fields[1])[first + i] =
          dd::StringVector::AddStringOrBlob(fields[1], key.data(), key.size());
    });
  }
}

// variant_explode is a table macro, so that it can be used in a lateral join.
void RegisterExplode(dd::ExtensionLoader& loader) {
  using duck::ListOf;
  const LogicalType entry = LogicalType::STRUCT({{"pos", LogicalType::INTEGER},
                                                 {"key", LogicalType::VARCHAR},
                                                 {"value", duck::VariantType()}});
  loader.RegisterFunction(VariantFunction(kEntries, {}, LogicalType::LIST(entry), Entries));

  duck::ParsedExprs arguments = ListOf(duck::Call(kEntries, ListOf(duck::Column("input"))),
                                       duck::Named(duck::Constant(Value(true)), "recursive"));
  auto macro = dd::make_uniq<dd::TableMacroFunction>(duck::Select(
      ListOf(dd::make_uniq<dd::FunctionExpression>("unnest", std::move(arguments))), nullptr));
  macro->parameters.push_back(duck::Column("input"));
  macro->types.emplace_back(LogicalTypeId::UNKNOWN);
  dd::CreateMacroInfo info(dd::CatalogType::TABLE_MACRO_ENTRY);
  info.SetQualifiedName(
      {Identifier::SystemCatalog(), Identifier::DefaultSchema(), "variant_explode"});
  info.internal = true;
  info.macros.push_back(std::move(macro));
  loader.RegisterFunction(info);
}

}  // namespace

void RegisterInspection(dd::ExtensionLoader& loader) {
  dd::ScalarFunction is_null =
      VariantFunction("is_variant_null", {}, LogicalType::BOOLEAN, IsVariantNull);
  is_null.SetNullHandling(dd::FunctionNullHandling::SPECIAL_HANDLING);
  loader.RegisterFunction(std::move(is_null));
  loader.RegisterFunction(
      VariantFunction("schema_of_variant", {}, LogicalType::VARCHAR, SchemaOfVariant));
  loader.RegisterFunction(SchemaOfVariants());
  RegisterExplode(loader);
}

}  // namespace tarn::functions
