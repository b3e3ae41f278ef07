#include "engine/duck/io/scan_errors.h"

#include <duckdb/planner/expression_iterator.hpp>

#include "engine/duck/errors.h"
#include "engine/duck/io/file_system.h"

namespace tarn::duck {
namespace {

// The last exception that a filter threw on this thread. The exception is recorded rather than
// wrapped, because TRY looks at its type.
std::exception_ptr& LastFilterError() {
  thread_local std::exception_ptr error;
  return error;
}

}  // namespace

// Only the callbacks change, so the reader still recognizes the functions when it prunes row
// groups.
void WatchFilter(dd::Expression& filter) {
  dd::ExpressionIterator::EnumerateChildren(filter,
                                            [](dd::Expression& child) { WatchFilter(child); });
  if (filter.GetExpressionClass() != dd::ExpressionClass::BOUND_FUNCTION) return;
  dd::BoundScalarFunction& function = filter.Cast<dd::BoundFunctionExpression>().FunctionMutable();
  if (!function.HasFunctionCallback() || dd::BoundComparisonExpression::IsComparison(filter))
    return;
  function.SetFunctionCallback([callback = function.GetFunctionCallback()](
                                   DataChunk& input, dd::ExpressionState& state, Vector& result) {
    try {
      callback(input, state, result);
    } catch (...) {
      LastFilterError() = std::current_exception();
      throw;
    }
  });
}

void WatchFilters(dd::BaseFileReader& reader) {
  if (!reader.filters) return;
  for (auto& entry : *reader.filters)
    WatchFilter(*entry.Filter().Cast<dd::ExpressionFilter>().expr);
}

void FailScanning(const dd::TableFunctionInput& input, const std::exception& exception) {
  const auto& local = input.local_state->Cast<dd::MultiFileLocalState>();
  if (std::exchange(LastFilterError(), nullptr) == std::current_exception() ||
      local.job_state != dd::MultiFileJobState::DECODE)
    throw;
  FailReading(local.job->reader->GetFileName().substr(strlen(kStorePrefix)), exception);
}

}  // namespace tarn::duck
