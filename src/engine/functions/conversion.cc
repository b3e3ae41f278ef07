#include "engine/duck/types/convert.h"
#include "engine/duck/types/types.h"
#include "engine/functions/functions.h"
#include "engine/functions/registration.h"

namespace tarn::functions {

void RegisterConversion(dd::ExtensionLoader& loader) {
  dd::ScalarFunction convert(
      kConvertFunction, {LogicalType::ANY, LogicalType::ANY, LogicalType::VARCHAR},
      LogicalType::ANY, [](DataChunk& input, dd::ExpressionState& state, Vector& result) {
        const table::Field column =
            duck::ToField(input.data[2].GetValue(0).ToString(), result.GetType());
        input.data[0].Flatten();
        result.Reference(duck::Convert(state.GetContext(), input.data[0], column));
      });
  convert.SetResolveTypesCallback([](dd::ResolveScalarFunctionTypesInput& input) {
    input.GetBoundFunction().SetReturnType(input.GetArgumentType(1));
  });
  convert.SetNullHandling(dd::FunctionNullHandling::SPECIAL_HANDLING);
  convert.SetFallible();
  loader.RegisterFunction(std::move(convert));
}

}  // namespace tarn::functions
