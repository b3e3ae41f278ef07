#include "engine/duck/types/transforms.h"

#include "base/error.h"
#include "base/numbers.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"

namespace tarn::duck {
namespace {

using table::Transform;
using table::TypeId;

constexpr const char* kFunction = "tarn_transform";

template <typename T, typename Visit>
void ForEachValue(const Vector& values, Vector& results, const Visit& visit) {
  for (const auto& value : values.Values<T>()) {
    if (value.IsValid()) {
      visit(value.GetIndex(), value.GetValue());
    } else {
      FlatVector::SetNull(results, value.GetIndex(), true);
    }
  }
}

void TransformIntegers(const Transform& transform, const table::Field& source, const Vector& values,
                       Vector& results) {
  const bool has_digits =
      source.type.id == TypeId::kDecimal && transform.kind == Transform::kTruncate;
  const Int128 too_low = has_digits ? -PowerOfTen(source.type.width) : Int128{INT64_MIN} - 1;
  const auto apply = [&](idx_t row, Int128 value) {
    const std::optional<Int128> result = transform.OfInteger(value, source.type.id);
    if (!result || *result <= too_low) {
      Fail(sqlstate::kOverflow, "The value {} of '{}' is out of range for the transform {}",
           values.GetValue(row).ToString(), source.name, transform.ToString());
    }
    StoreInteger(results, row, *result);
  };
  switch (values.GetType().InternalType()) {
    case dd::PhysicalType::INT16:
      return ForEachValue<int16_t>(values, results, apply);
    case dd::PhysicalType::INT32:
      return ForEachValue<int32_t>(values, results, apply);
    case dd::PhysicalType::INT64:
      return ForEachValue<int64_t>(values, results, apply);
    default:
      return ForEachValue<dd::hugeint_t>(
          values, results, [&](idx_t row, dd::hugeint_t value) { apply(row, ToInt128(value)); });
  }
}

// Returns a sort key, so that one result type serves every transform. Callers need only the order.
void SortKeyOfTransform(DataChunk& input, dd::ExpressionState&, Vector& keys) {
  const table::Field source = ToField("the sort order", input.data[0].GetType());
  const Transform transform = Transform::Parse(input.data[1].GetValue(0).ToString());
  if (!transform.Accepts(source.type.id)) {
    Fail(sqlstate::kUnsupported, "Rows cannot be sorted by the transform {}", transform.ToString());
  }
  dd::CreateSortKeyHelpers::CreateSortKeyWithValidity(
      ApplyTransform(transform, source, input.data[0]), keys,
      {dd::OrderType::ASCENDING, dd::OrderByNullType::NULLS_LAST});
}

}  // namespace

Vector ApplyTransform(const Transform& transform, const table::Field& source,
                      const Vector& values) {
  if (transform.kind == Transform::kIdentity) return Vector::Ref(values);
  const LogicalType type = ToDuck(transform.ResultType(source.type));
  if (transform.kind == Transform::kVoid) return Vector(Value(type), dd::count_t(values.size()));
  Vector results(type, values.size());
  FlatVector::SetSize(results, values.size());
  if (source.type.id == TypeId::kUuid) {
    ForEachValue<dd::hugeint_t>(values, results, [&](idx_t row, dd::hugeint_t value) {
      std::array<char, 16> bytes{};
      dd::UUID::ToBlob(value, dd::data_ptr_cast(bytes.data()));
      StoreInteger(results, row, transform.Bucket({bytes.data(), bytes.size()}));
    });
  } else if (values.GetType().InternalType() != dd::PhysicalType::VARCHAR) {
    TransformIntegers(transform, source, values, results);
  } else if (transform.kind == Transform::kBucket) {
    ForEachValue<string_t>(values, results, [&](idx_t row, const string_t& value) {
      StoreInteger(results, row, transform.Bucket(View(value)));
    });
  } else {
    ForEachValue<string_t>(values, results, [&](idx_t row, const string_t& value) {
      const std::string_view prefix = transform.Prefix(View(value), source.type.id);
      FlatVector::GetDataMutable<string_t>(results)[row] =
          dd::StringVector::AddStringOrBlob(results, prefix.data(), prefix.size());
    });
  }
  return results;
}

ParsedExpr TransformExpr(const Transform& transform, ParsedExpr values) {
  if (transform.kind == Transform::kIdentity) return values;
  return Call(kFunction, ListOf(std::move(values), Constant(Value(transform.ToString()))));
}

void RegisterTransforms(dd::ExtensionLoader& loader) {
  dd::ScalarFunction function(kFunction, {LogicalType::ANY, LogicalType::VARCHAR},
                              LogicalType::BLOB, SortKeyOfTransform);
  function.SetFallible();
  loader.RegisterFunction(std::move(function));
}

}  // namespace tarn::duck
