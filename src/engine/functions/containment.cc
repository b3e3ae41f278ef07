// Fixes `contains` and its aliases. An empty list or map contains nothing, not even a null, but
// DuckDB 2.0.0 returns null when such a collection is searched for a null.

#include "engine/functions/registration.h"

namespace tarn::functions {
namespace {

void AnswerForEmpty(const Vector& lists, const Vector& sought, Vector& result) {
  const auto validity = sought.Validity();
  if (!validity.CanHaveNull()) return;
  result.Flatten();
  for (const auto& list : lists.Values<dd::list_entry_t>()) {
    if (!list.IsValid() || list.GetValue().length > 0) continue;
    FlatVector::GetDataMutable<bool>(result)[list.GetIndex()] = false;
    FlatVector::ValidityMutable(result).SetValid(list.GetIndex());
  }
}

}  // namespace

void RepairContainment(dd::ExtensionLoader& loader) {
  for (const char* name :
       {"array_contains", "array_has", "contains", "list_contains", "list_has", "map_contains"}) {
    AmendBuiltIn(loader, name, [](dd::ScalarFunction& function) {
      const LogicalTypeId searched = function.GetSignature().GetParameter(0).GetType().id();
      if (searched != LogicalTypeId::LIST && searched != LogicalTypeId::MAP) return;
      function.SetNullHandling(dd::FunctionNullHandling::SPECIAL_HANDLING);
      function.SetFunctionCallback(
          [search = function.GetFunctionCallback()](DataChunk& input, dd::ExpressionState& state,
                                                    Vector& result) {
            search(input, state, result);
            AnswerForEmpty(input.data[0], input.data[1], result);
          });
    });
  }
}

}  // namespace tarn::functions
