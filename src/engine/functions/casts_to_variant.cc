#include "base/time.h"
#include "encoding/variant/json_parser.h"
#include "engine/duck/variant/primitives.h"
#include "engine/duck/variant/stored.h"
#include "engine/duck/variant/vectors.h"
#include "engine/functions/registration.h"

namespace tarn::functions {
namespace {

// Replaces each type within `whole` by the nearest type that the variant encoding has. Fails if
// some type has no counterpart.
LogicalType Encodable(const LogicalType& whole) {
  return dd::TypeVisitor::VisitReplace(whole, [&](const LogicalType& type) -> LogicalType {
    switch (type.id()) {
      case LogicalTypeId::UTINYINT:
      case LogicalTypeId::USMALLINT:
      case LogicalTypeId::UINTEGER:
        return LogicalType::BIGINT;
      case LogicalTypeId::UBIGINT:
      case LogicalTypeId::HUGEINT:
      case LogicalTypeId::UHUGEINT:
        return LogicalType::DECIMAL(variant::kDecimalDigits, 0);
      case LogicalTypeId::TIMESTAMP_SEC:
      case LogicalTypeId::TIMESTAMP_MS:
        return LogicalType::TIMESTAMP;
      case LogicalTypeId::ENUM:
        return LogicalType::VARCHAR;
      case LogicalTypeId::VARIANT:
        return duck::VariantType();
      case LogicalTypeId::ARRAY:
        return LogicalType::LIST(dd::ArrayType::GetChildType(type));
      case LogicalTypeId::MAP:
        return LogicalType::MAP(LogicalType::VARCHAR, dd::MapType::ValueType(type));
      case LogicalTypeId::LIST:
      case LogicalTypeId::STRUCT:
      case LogicalTypeId::TUPLE:
      case LogicalTypeId::SQLNULL:
        return type;
      default:
        if (duck::KindOf(type) || duck::IsVariant(type) || type.IsJSONType()) return type;
        Fail(sqlstate::kTypeMismatch, "A VARIANT cannot hold {}. Cast it to another type first.",
             type.ToString());
    }
  });
}

// Encodes the rows of a vector as variants. The vector's type must be a result of Encodable.
class VectorEncoder {
 public:
  explicit VectorEncoder(const Vector& vector) : vector_(&vector), type_(vector.GetType()) {
    vector.Flatten();
    if (duck::KindOf(type_)) primitive_.emplace(vector);
    if (type_.id() == LogicalTypeId::LIST) parts_.emplace_back(dd::ListVector::GetChild(vector));
    if (type_.id() == LogicalTypeId::MAP) parts_.emplace_back(dd::MapVector::GetValues(vector));
    if (!dd::StructType::IsStruct(type_)) return;
    for (const Vector& field : dd::StructVector::GetEntries(vector)) parts_.emplace_back(field);
  }

  void Encode(idx_t row, variant::Depth depth, CastState& state) const {
    variant::Builder& out = state.builder;
    if (FlatVector::IsNull(*vector_, row)) return out.Null();
    if (type_.IsTemporal()) RefuseUnbounded(row);
    if (primitive_) return primitive_->Encode(row, out);
    if (type_.IsJSONType()) return state.parser.Parse(TextAt(*vector_, row), depth, out);
    if (!type_.IsNested())
      return out.Copy(variant::Variant::FromJoined(TextAt(*vector_, row)), depth);

    const variant::Depth inside = depth.Inside();
    const variant::Builder::Mark mark = out.Begin();
    const bool is_object = type_.id() == LogicalTypeId::STRUCT || type_.id() == LogicalTypeId::MAP;
    if (dd::StructType::IsStruct(type_)) {
      for (size_t i = 0; i < parts_.size(); ++i) {
        is_object ? out.Key(dd::StructType::GetChildName(type_, i).GetIdentifierName())
                  : out.Element();
        parts_[i].Encode(row, inside, state);
      }
    } else {
      const auto [offset, length] = FlatVector::GetData<dd::list_entry_t>(*vector_)[row];
      for (idx_t element = offset; element < offset + length; ++element) {
        is_object ? out.Key(TextAt(dd::MapVector::GetKeys(*vector_), element)) : out.Element();
        parts_[0].Encode(element, inside, state);
      }
    }
    if (!is_object) return out.EndArray(mark);
    if (const auto repeated = out.EndObject(mark)) variant::FailRepeated(*repeated);
  }

 private:
  static std::string_view TextAt(const Vector& vector, idx_t row) {
    return View(FlatVector::GetData<string_t>(vector)[row]);
  }

  // DuckDB has infinite dates and the time 24:00, which a variant cannot hold.
  void RefuseUnbounded(idx_t row) const {
    const bool is_date = type_.id() == LogicalTypeId::DATE;
    const int64_t units = is_date ? FlatVector::GetDataUnsafe<int32_t>(*vector_)[row]
                                  : FlatVector::GetDataUnsafe<int64_t>(*vector_)[row];
    int64_t limit = is_date ? INT32_MAX : INT64_MAX;
    if (type_.id() == LogicalTypeId::TIME) limit = kNanosPerDay / kNanosPerMicro;
    if (units < limit && units > -limit) return;
    Fail(sqlstate::kOverflow, "A VARIANT cannot hold the value '{}'",
         vector_->GetValue(row).ToString());
  }

  const Vector* vector_;
  LogicalType type_;
  std::optional<duck::PrimitiveReader> primitive_;
  std::vector<VectorEncoder> parts_;
};

// With `gives_null`, a value that a variant cannot hold becomes null instead of failing.
void Encode(CastState& state, Vector& values, idx_t count, bool gives_null, Vector& result) {
  Vector encodable = duck::NewVector(Encodable(values.GetType()), count);
  dd::VectorOperations::Cast(state.context, values, encodable, count);
  const VectorEncoder source(encodable);
  const variant::Depth depth = duck::DepthLimit(state.context);
  FlatVector::SetSize(result, count);

  for (idx_t row = 0; row < count; ++row) {
    if (FlatVector::IsNull(encodable, row)) {
      FlatVector::SetNull(result, row, true);
      continue;
    }
    try {
      state.builder.Start();
      source.Encode(row, depth, state);
      FlatVector::GetDataMutable<string_t>(result)[row] =
          duck::AddVariant(result, state.builder.Finish(), state.builder.bytes());
    } catch (const Error& error) {
      if (!gives_null || error.sqlstate() == sqlstate::kLimit) throw;
      FlatVector::SetNull(result, row, true);
    }
  }
}

bool FromTyped(Vector& source, Vector& result, idx_t count, dd::CastParameters& parameters) {
  Encode(CastState::Of(parameters), source, count, parameters.error_message != nullptr, result);
  return true;
}

// Whether `type` is a struct of the blobs `metadata` and `value`, which is how the Hive metastore
// describes a variant.
bool IsEncoded(const LogicalType& type) {
  if (type.id() != LogicalTypeId::STRUCT || dd::StructType::GetChildCount(type) != 2) return false;
  return std::ranges::all_of(dd::StructType::GetChildTypes(type), [](const auto& field) {
    return (field.first == "metadata" || field.first == "value") &&
           field.second == LogicalType::BLOB;
  });
}

bool FromEncoded(Vector& source, Vector& result, idx_t count, dd::CastParameters& parameters) {
  CopyAndValidate(CastState::Of(parameters).context, duck::Unshred(Vector(source, 0, count)),
                  result);
  return true;
}

// Casts DuckDB's built-in VARIANT to Tarn's VARIANT.
bool FromDuckDbVariant(Vector& source, Vector& result, idx_t count,
                       dd::CastParameters& parameters) {
  const LogicalType encoded =
      LogicalType::STRUCT({{"metadata", LogicalType::BLOB}, {"value", LogicalType::BLOB}});
  const Vector theirs(source, 0, count);
  theirs.Flatten();
  Vector parts =
      CallBuiltIn(CastState::Of(parameters).context, "variant_to_parquet_variant", theirs, encoded);
  for (idx_t row = 0; row < count; ++row) {
    if (FlatVector::IsNull(theirs, row)) FlatVector::SetNull(parts, row, true);
  }
  return FromEncoded(parts, result, count, parameters);
}

}  // namespace

void RegisterCastsToVariant(dd::ExtensionLoader& loader) {
  constexpr int64_t kNever = -1;
  for (const LogicalType& source : EveryType()) {
    loader.RegisterCastFunction(
        source, duck::VariantType(),
        [](dd::BindCastInput&, const LogicalType& type, const LogicalType&) {
          if (type.id() == LogicalTypeId::VARIANT) return CastState::Bind(FromDuckDbVariant);
          Encodable(type);
          return CastState::Bind(IsEncoded(type) ? FromEncoded : FromTyped);
        },
        kNever);
  }

  dd::ScalarFunction to_object(
      "to_variant_object", {LogicalType::ANY}, duck::VariantType(),
      [](DataChunk& input, dd::ExpressionState& expression, Vector& result) {
        CastState state(expression.GetContext());
        Encode(state, input.data[0], input.size(), false, result);
      },
      [](dd::BindScalarFunctionInput& input) -> dd::unique_ptr<dd::FunctionData> {
        const LogicalType type = Encodable(input.GetArguments()[0]->GetReturnType());
        if (type.IsNested() || type.id() == LogicalTypeId::SQLNULL) return nullptr;
        Fail(sqlstate::kTypeMismatch,
             "to_variant_object takes a struct, a map or an array. For {}, use a cast.",
             type.ToString());
      });
  to_object.SetFallible();
  loader.RegisterFunction(std::move(to_object));
}

}  // namespace tarn::functions
