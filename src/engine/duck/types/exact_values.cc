#include "engine/duck/types/exact_values.h"

#include <bit>
#include <cmath>
#include <duckdb/main/settings.hpp>

#include "engine/duck/variant/vectors.h"

namespace tarn::duck {
namespace {

constexpr idx_t kCollationSetting = dd::DefaultCollationSetting::SettingIndex;

std::string DefaultCollation(ClientContext& context) {
  return dd::Settings::Get<dd::DefaultCollationSetting>(context);
}

LogicalType WithBitsForFloats(const LogicalType& type) {
  return dd::TypeVisitor::VisitReplace(type, [](const LogicalType& part) -> LogicalType {
    if (!part.IsFloating()) return part;
    return part.id() == LogicalTypeId::FLOAT ? LogicalType::INTEGER : LogicalType::BIGINT;
  });
}

template <typename Float, typename Bits>
void StoreBits(const Vector& floats, Vector& result) {
  const Float* values = FlatVector::GetData<Float>(floats);
  const dd::ValidityMask& validity = FlatVector::Validity(floats);
  Bits* bits = FlatVector::GetDataMutable<Bits>(result);
  for (idx_t row = 0, count = floats.size(); row < count; ++row) {
    const bool is_number = validity.RowIsValid(row) && !std::isnan(values[row]);
    bits[row] =
        std::bit_cast<Bits>(is_number ? values[row] : std::numeric_limits<Float>::quiet_NaN());
  }
}

Vector FloatsAsBits(const Vector& values) {
  if (!HasFloat(values.GetType())) return Vector::Ref(values);
  const LogicalType type = WithBitsForFloats(values.GetType());
  values.Flatten();
  if (type.InternalType() == dd::PhysicalType::LIST)
    return WithElements(values, type, FloatsAsBits(dd::ListVector::GetChild(values)));
  Vector result = NewVector(type, values.size());
  FlatVector::CopyValidity(result, values, values.size());
  if (type.id() == LogicalTypeId::INTEGER) {
    StoreBits<float, int32_t>(values, result);
  } else if (type.id() == LogicalTypeId::BIGINT) {
    StoreBits<double, int64_t>(values, result);
  } else if (type.InternalType() == dd::PhysicalType::STRUCT) {
    auto& fields = dd::StructVector::GetEntries(result);
    for (size_t i = 0; i < fields.size(); ++i)
      fields[i].Reference(FloatsAsBits(dd::StructVector::GetEntries(values)[i]));
  } else {
    Fail(sqlstate::kTypeMismatch, "No table has a column of type {}", values.GetType().ToString());
  }
  return result;
}

dd::unique_ptr<dd::FunctionData> BindExact(dd::BindScalarFunctionInput& input) {
  const LogicalType type = WithBitsForFloats(
      ReplaceVariants(input.GetArguments()[0]->GetReturnType(), LogicalType::BLOB));
  input.GetBoundFunction().SetReturnType(
      dd::TypeVisitor::VisitReplace(type, [](const LogicalType& part) {
        return part == LogicalType::VARCHAR ? LogicalType::VARCHAR_COLLATION("binary") : part;
      }));
  return nullptr;
}

}  // namespace

Vector ExactValues(const Vector& values) { return FloatsAsBits(Comparable(values)); }

bool NeedsExactFunction(ClientContext& context, const LogicalType& type) {
  return HasVariant(type) || HasFloat(type) ||
         (dd::TypeVisitor::Contains(type, LogicalTypeId::VARCHAR) &&
          !DefaultCollation(context).empty());
}

bool HasFloat(const LogicalType& type) {
  return dd::TypeVisitor::Contains(type, [](const LogicalType& part) { return part.IsFloating(); });
}

void RegisterExactFunction(dd::ExtensionLoader& loader) {
  dd::ScalarFunction exact(
      kExactFunction, {LogicalType::ANY}, LogicalType::ANY,
      [](DataChunk& input, dd::ExpressionState&, Vector& result) {
        result.Reference(ExactValues(input.data[0]));
      },
      BindExact);
  exact.SetFallible();
  loader.RegisterFunction(std::move(exact));
}

BinaryCollation::BinaryCollation(ClientContext& context) : context_(context) {
  dd::LocalUserSettings& settings = context.config.user_settings;
  if (settings.IsSet(kCollationSetting)) session_collation_ = DefaultCollation(context);
  settings.SetUserSetting(kCollationSetting, Value(""));
}

BinaryCollation::~BinaryCollation() {
  dd::LocalUserSettings& settings = context_.config.user_settings;
  session_collation_ ? settings.SetUserSetting(kCollationSetting, Value(*session_collation_))
                     : settings.ClearSetting(kCollationSetting);
}

}  // namespace tarn::duck
