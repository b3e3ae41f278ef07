#include "engine/spark/kernel.h"

namespace tarn::spark {
namespace {

struct KernelData final : dd::FunctionData {
  KernelData(std::string name, LogicalType type, Kernel kernel)
      : name(std::move(name)), type(std::move(type)), kernel(std::move(kernel)) {}

  dd::unique_ptr<dd::FunctionData> Copy() const override {
    return dd::make_uniq<KernelData>(name, type, kernel);
  }
  bool Equals(const dd::FunctionData& other) const override {
    return name == other.Cast<KernelData>().name && type == other.Cast<KernelData>().type;
  }

  std::string name;
  LogicalType type;
  Kernel kernel;
};

void RunKernel(DataChunk& input, dd::ExpressionState& state, Vector& result) {
  Batch batch(input, result);
  state.expr.Cast<dd::BoundFunctionExpression>().BindInfo()->Cast<KernelData>().kernel(batch);
}

}  // namespace

Batch::Batch(DataChunk& input, Vector& result)
    : columns_(input.ColumnCount()), result_(result), size_(input.size()) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    Vector::RecursiveToUnifiedFormat(input.data[i], columns_[i]);
    has_nulls_ |= columns_[i].unified.validity.CanHaveNull();
  }
  FlatVector::SetSize(result, size_);
  out_ = result.GetType().IsNested() ? nullptr : FlatVector::GetDataMutable(result);
}

BoundExpr CallKernel(const std::string& name, const LogicalType& type,
                     dd::vector<BoundExpr> arguments, Kernel kernel) {
  Types types;
  for (const BoundExpr& argument : arguments) types.push_back(argument->GetReturnType());
  // The prefix keeps the optimiser from applying its rules for DuckDB's function of the same name.
  dd::ScalarFunction function(Identifier("spark_" + name), std::move(types), type, RunKernel);
  function.SetNullHandling(dd::FunctionNullHandling::SPECIAL_HANDLING);
  function.SetFallible();
  // The optimiser then skips the rewrites that copy a plan by serializing it.
  function.SetSerializeCallback([](auto&, auto, const auto&) {
    throw dd::NotImplementedException("A Spark function cannot be serialized");
  });
  function.SetDeserializeCallback([](auto&, auto&) { return dd::unique_ptr<dd::FunctionData>(); });
  return dd::make_uniq<dd::BoundFunctionExpression>(
      dd::BoundScalarFunction(function), std::move(arguments),
      dd::make_uniq<KernelData>(name, type, std::move(kernel)));
}

}  // namespace tarn::spark
