// Functions that convert between variants and JSON text: parse_json, try_parse_json and
// variant_to_json.

#include "engine/duck/variant/vectors.h"
#include "engine/functions/registration.h"

namespace tarn::functions {
namespace {

template <bool kGivesNull>
void ParseJson(DataChunk& input, dd::ExpressionState& expression, Vector& result) {
  auto& state = dd::ExecuteFunctionState::GetFunctionState(expression)->Cast<CastState>();
  const variant::Depth depth = duck::DepthLimit(state.context);
  FlatVector::SetSize(result, input.size());
  auto* out = FlatVector::GetDataMutable<string_t>(result);
  for (const auto& text : input.data[0].Values<string_t>()) {
    try {
      if (text.IsValid()) {
        state.builder.Start();
        state.parser.Parse(View(text.GetValue()), depth, state.builder);
        out[text.GetIndex()] =
            duck::AddVariant(result, state.builder.Finish(), state.builder.bytes());
        continue;
      }
    } catch (const Error& error) {
      if (!kGivesNull || error.sqlstate() != sqlstate::kBadJson) throw;
    }
    FlatVector::SetNull(result, text.GetIndex(), true);
  }
}

void RegisterParser(dd::ExtensionLoader& loader, const char* name,
                    const dd::scalar_function_t& body) {
  dd::ScalarFunction function(name, {LogicalType::VARCHAR}, duck::VariantType(), body);
  function.SetInitStateCallback([](dd::ExpressionState& state, const dd::BoundFunctionExpression&,
                                   dd::FunctionData*) -> dd::unique_ptr<dd::FunctionLocalState> {
    return dd::make_uniq<CastState>(state.GetContext());
  });
  function.SetFallible();
  loader.RegisterFunction(std::move(function));
}

}  // namespace

void RegisterJson(dd::ExtensionLoader& loader) {
  RegisterParser(loader, "parse_json", ParseJson<false>);
  RegisterParser(loader, "try_parse_json", ParseJson<true>);
  loader.RegisterFunction(VariantFunction(
      "variant_to_json", {}, LogicalType::VARCHAR,
      [](DataChunk& input, dd::ExpressionState& state, Vector& result) {
        result.Reinterpret(duck::Printable(input.data[0], duck::DepthLimit(state.GetContext())));
      }));
}

}  // namespace tarn::functions
