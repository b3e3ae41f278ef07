#include "engine/duck/types/convert.h"

#include "base/digits.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "encoding/variant/json_parser.h"
#include "engine/duck/query/sink.h"
#include "engine/duck/types/types.h"
#include "engine/duck/variant/vectors.h"
#include "format/table/schema/literal_text.h"

namespace tarn::duck {
namespace {

using table::TypeId;

bool IsInstant(TypeId type) {
  return type == TypeId::kTimestampTz || type == TypeId::kTimestampTzNs;
}

// pandas writes 4 as 4.0 in a column that has a missing value.
std::string_view WithoutZeroFraction(std::string_view number) {
  const size_t last = number.find_last_not_of('0');
  const bool has_zero_fraction =
      last != std::string_view::npos && number[last] == '.' && last + 1 < number.size();
  return has_zero_fraction ? number.substr(0, last) : number;
}

class Converter {
 public:
  Converter(ClientContext& context, const TimeZone* text_zone, const table::Type& type,
            std::string path)
      : context_(context),
        text_zone_(text_zone),
        type_(type),
        target_(ToDuck(type)),
        path_(std::move(path)) {}

  Vector Convert(Vector& source) const {
    const LogicalType& from = source.GetType();
    if (from == target_) return Vector::Ref(source);
    if (from.id() == LogicalTypeId::SQLNULL) return Nulls(target_, source.size());
    if (from.id() == LogicalTypeId::ARRAY) {
      Vector list = Cast(source, LogicalType::LIST(dd::ArrayType::GetChildType(from)));
      return Convert(list);
    }
    if (type_.id == TypeId::kStruct && dd::StructType::IsStruct(from)) return ToStruct(source);
    if (type_.is_nested() && from.id() == target_.id()) return ToCollection(source);
    if (type_.id == TypeId::kVariant) return ToVariant(source);
    if (IsVariant(from)) {
      Fail(sqlstate::kTypeMismatch,
           "Column '{0}' is {1}, but gets a VARIANT. Say how to convert it, as in {0}::{1}.", path_,
           TypeName(type_));
    }
    if (type_.id == TypeId::kString) return Cast(source, target_);
    if (from.id() == LogicalTypeId::VARCHAR && !type_.is_nested()) return FromText(source);
    return CastWithRoundTrip(source);
  }

 private:
  static Vector Nulls(const LogicalType& type, idx_t count) {
    return Vector(Value(type), dd::count_t(count));
  }

  [[noreturn]] void FailValue(const Vector& source, idx_t row) const {
    Fail(sqlstate::kBadCast, "Column '{}' is {}, and cannot hold the {} value '{}' without loss",
         path_, TypeName(type_), source.GetType().ToString(),
         Excerpt(source.GetValue(row).ToString()));
  }

  // Values that do not convert become null.
  Vector Cast(Vector& source, const LogicalType& type) const {
    Vector result = NewVector(type, source.size());
    std::string ignored;
    dd::VectorOperations::TryCast(context_, source, result, source.size(), &ignored);
    return result;
  }

  Vector ToVariant(Vector& source) const {
    Vector result = NewVector(target_, source.size());
    dd::VectorOperations::Cast(context_, source, result, source.size());
    return result;
  }

  // Casts `source`, and fails unless casting the result back gives the same values.
  Vector CastWithRoundTrip(Vector& source) const {
    const idx_t count = source.size();
    Vector result = Cast(source, target_);
    const Vector back = Cast(result, source.GetType());
    SelectionVector differing(count);
    if (dd::VectorOperations::DistinctFrom(source, back, nullptr, count, &differing, nullptr) > 0) {
      FailValue(source, differing.get_index(0));
    }
    return result;
  }

  Vector FromText(const Vector& source) const {
    Vector result = NewVector(target_, source.size());
    const TimeZone& zone = text_zone_ != nullptr ? *text_zone_ : TimeZone::OfSession(context_);
    for (const auto& text : source.Values<string_t>()) {
      if (!text.IsValid()) {
        FlatVector::SetNull(result, text.GetIndex(), true);
      } else if (!StoreText(result, text.GetIndex(), View(text.GetValue()), type_, zone) ||
                 (type_.id == TypeId::kDouble && IsRoundedByDouble(Trim(View(text.GetValue()))))) {
        FailValue(source, text.GetIndex());
      }
    }
    return result;
  }

  void ConvertChild(Vector& source, size_t child, Vector& target) const {
    const table::Field& field = type_.children[child];
    Vector converted =
        Converter(context_, text_zone_, field.type, path_ + "." + field.name).Convert(source);
    converted.Flatten();
    target.Reinterpret(converted);
  }

  Vector ToStruct(Vector& source) const {
    source.Flatten();
    const idx_t count = source.size();
    Vector result = NewVector(target_, count);
    auto& inputs = dd::StructVector::GetEntries(source);
    auto& outputs = dd::StructVector::GetEntries(result);
    std::vector<bool> filled(outputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::string& name =
          dd::StructType::GetChildName(source.GetType(), i).GetIdentifierName();
      const auto child = name.empty() ? std::optional(i) : table::FindField(type_.children, name);
      if (child && *child < outputs.size()) {
        ConvertChild(inputs[i], *child, outputs[*child]);
        filled[*child] = true;
      } else if (!dd::TypeVisitor::Contains(inputs[i].GetType(), LogicalTypeId::SQLNULL)) {
        Fail(sqlstate::kTypeMismatch, "Column '{}' is {}, and has no place for the field '{}'",
             path_, TypeName(type_), name);
      }
    }
    for (size_t child = 0; child < outputs.size(); ++child) {
      if (filled[child]) continue;
      Vector nulls = Nulls(LogicalType::SQLNULL, count);
      ConvertChild(nulls, child, outputs[child]);
    }
    FlatVector::CopyValidity(result, source, count);
    return result;
  }

  Vector ToCollection(const Vector& source) const {
    // Copying drops the elements of rows that were filtered out, which might not convert.
    const idx_t count = source.size();
    Vector compact(source.GetType(), std::max<idx_t>(count, 1));
    compact.Append(source, count);
    Vector result = NewVector(target_, count);
    std::copy_n(FlatVector::GetData<dd::list_entry_t>(compact), count,
                FlatVector::GetDataMutable<dd::list_entry_t>(result));
    FlatVector::CopyValidity(result, compact, count);
    const idx_t elements = dd::ListVector::GetListSize(compact);
    dd::ListVector::Reserve(result, elements);
    dd::ListVector::SetListSize(result, elements);
    if (elements == 0) return result;
    if (type_.id == TypeId::kList) {
      ConvertChild(dd::ListVector::GetChildMutable(compact), 0,
                   dd::ListVector::GetChildMutable(result));
    } else {
      ConvertChild(dd::MapVector::GetKeys(compact), 0, dd::MapVector::GetKeys(result));
      ConvertChild(dd::MapVector::GetValues(compact), 1, dd::MapVector::GetValues(result));
    }
    return result;
  }

  ClientContext& context_;
  const TimeZone* text_zone_;
  const table::Type& type_;
  LogicalType target_;
  std::string path_;
};

}  // namespace

std::optional<table::Literal> ToTemporalLiteral(const TimeZone& zone, Timestamp timestamp,
                                                TypeId type) {
  if (IsInstant(type) && !timestamp.has_offset) {
    // A parsed year has at most a few digits, so the microseconds fit in 64 bits.
    const auto local = static_cast<int64_t>(timestamp.nanos / kNanosPerMicro -
                                            (timestamp.nanos % kNanosPerMicro < 0 ? 1 : 0));
    const std::optional<int64_t> instant = zone.ToInstant(local);
    if (!instant) return std::nullopt;
    timestamp.nanos += Int128{*instant - local} * kNanosPerMicro;
  }
  return table::TimestampToLiteral(timestamp, type);
}

bool StoreText(Vector& vector, idx_t row, std::string_view text, const table::Type& type,
               const TimeZone& zone) {
  if (type.id == TypeId::kString || type.id == TypeId::kBinary) {
    FlatVector::GetDataMutable<string_t>(vector)[row] =
        dd::StringVector::AddStringOrBlob(vector, text.data(), text.size());
    return true;
  }
  if (type.id == TypeId::kVariant) {
    thread_local variant::JsonParser parser;
    thread_local variant::Builder builder;
    builder.Start();
    parser.Parse(text, variant::Depth(limits::kVariantDepth), builder);
    FlatVector::GetDataMutable<string_t>(vector)[row] =
        AddVariant(vector, builder.Finish(), builder.bytes());
    return true;
  }
  text = Trim(text);
  if (type.id == TypeId::kInt || type.id == TypeId::kLong) text = WithoutZeroFraction(text);
  const std::optional<Timestamp> timestamp =
      IsInstant(type.id) ? ParseTimestamp(text) : std::nullopt;
  const std::optional<table::Literal> literal =
      timestamp ? ToTemporalLiteral(zone, *timestamp, type.id) : table::ParseLiteral(text, type);
  if (literal) Store(vector, row, *literal);
  return literal.has_value();
}

void KeepNarrowIntegers(const LogicalType& written, table::Type& type) {
  if (written.id() == LogicalTypeId::TINYINT) type.width = 8;
  if (written.id() == LogicalTypeId::SMALLINT) type.width = 16;
  for (size_t i = 0; i < type.children.size(); ++i) {
    KeepNarrowIntegers(type.id == TypeId::kStruct ? dd::StructType::GetChildType(written, i)
                       : written.id() == LogicalTypeId::ARRAY ? dd::ArrayType::GetChildType(written)
                       : type.id == TypeId::kList             ? dd::ListType::GetChildType(written)
                       : i == 0                               ? dd::MapType::KeyType(written)
                                                              : dd::MapType::ValueType(written),
                       type.children[i].type);
  }
}

Vector Convert(ClientContext& context, Vector& source, const table::Field& field,
               const TimeZone* text_zone) {
  return Converter(context, text_zone, field.type, field.name).Convert(source);
}

Vector ConvertRows(ClientContext& context, Vector& source, const table::Field& field) {
  try {
    return Convert(context, source, field);
  } catch (const Error& error) {
    if (error.sqlstate().starts_with("22")) throw BadRow(error);
    throw;
  }
}

}  // namespace tarn::duck
