#include "engine/functions/coercion.h"

#include "base/text.h"
#include "base/time.h"
#include "encoding/variant/text.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::functions {
namespace {

using variant::VariantKind;

bool IsNumber(const variant::Value& value) {
  return value.is_integer() || value.is_decimal() || value.is_real();
}

// Whether variant_get allows a conversion that PrimitiveWriter leaves to DuckDB's cast: rounding to
// a decimal, the rarer integer types, and timestamps in the session's zone.
bool StrictCastApplies(const variant::Value& value, const LogicalType& type) {
  const bool is_text = value.kind() == VariantKind::kString;
  if (type.id() == LogicalTypeId::DECIMAL) return is_text || value.is_real();
  if (type.IsIntegral()) return !duck::KindOf(type) && (value.is_integer() || value.is_decimal());
  const bool is_timestamp =
      type.id() == LogicalTypeId::TIMESTAMP_TZ || type.id() == LogicalTypeId::TIMESTAMP_TZ_NS ||
      type.id() == LogicalTypeId::TIMESTAMP || type.id() == LogicalTypeId::TIMESTAMP_NS;
  return is_timestamp && is_text && ParseTimestamp(Trim(value.AsBytes()));
}

[[noreturn]] void FailToConvert(const variant::Variant& variant, const LogicalType& type,
                                const variant::Path& path, bool is_cast, variant::Depth depth) {
  const variant::Value& value = variant.value;
  std::string text;
  variant::AppendJson(variant, depth, text);
  const bool is_float_to_integer = value.is_real() && type.IsIntegral() && !is_cast;
  const bool overflows =
      (IsNumber(value) && type.IsNumeric() && !is_float_to_integer) ||
      duck::TypeOf(value) == type ||
      (value.kind() == VariantKind::kTimestamp && type == LogicalType::TIMESTAMP_NS) ||
      (value.kind() == VariantKind::kTimestampTz && type.id() == LogicalTypeId::TIMESTAMP_TZ_NS);
  std::string hint;
  if (!is_cast && (is_float_to_integer ||
                   (value.kind() == VariantKind::kString && type.id() == LogicalTypeId::DATE))) {
    hint = Format(". A cast is looser: use ::{}", Lower(type.ToString()));
  }
  Fail(overflows ? sqlstate::kOverflow : sqlstate::kBadCast,
       "The variant {}{} is {}, which {} {}{}", Excerpt(text),
       path.empty() ? "" : " at " + variant::FormatPath(path), variant::Describe(value.kind()),
       overflows ? "does not fit" : "cannot be read as", type.ToString(), hint);
}

}  // namespace

void CheckTarget(const LogicalType& type) {
  dd::TypeVisitor::Contains(type, [&](const LogicalType& part) {
    const LogicalTypeId id = part.id();
    if ((id == LogicalTypeId::MAP && dd::MapType::KeyType(part).id() != LogicalTypeId::VARCHAR) ||
        id == LogicalTypeId::ARRAY || id == LogicalTypeId::UNION || id == LogicalTypeId::TUPLE ||
        id == LogicalTypeId::VARIANT) {
      Fail(sqlstate::kTypeMismatch, "A VARIANT cannot be read as {}", type.ToString());
    }
    return false;
  });
}

Coercer::Coercer(ClientContext& context, const Coercion& coercion, Vector& out)
    : context_(context),
      coercion_(coercion),
      out_(out),
      writer_(out),
      depth_(duck::DepthLimit(context)) {}

void Coercer::StoreOther(const variant::Variant& variant, idx_t row, const variant::Path& path) {
  failure_.reset();
  if (Convert(variant, out_, row)) return;
  if (!coercion_.gives_null) {
    FailToConvert(failure_.value().first, failure_.value().second, path, coercion_.is_cast, depth_);
  }
  FlatVector::SetNull(out_, row, true);
}

// Sets the row even if the conversion fails, since an enclosing list may still refer to the row.
bool Coercer::Convert(const variant::Variant& variant, Vector& out, idx_t row) {
  const LogicalType& type = out.GetType();
  const variant::Value& value = variant.value;
  if (duck::IsVariant(type)) {
    FlatVector::GetDataMutable<string_t>(out)[row] = duck::AddNestedVariant(out, variant);
    return true;
  }
  if (type.IsJSONType() ||
      (type.id() == LogicalTypeId::VARCHAR && value.kind() != VariantKind::kNull)) {
    std::string text;
    (type.IsJSONType() ? variant::AppendJson : variant::AppendText)(variant, depth_, text);
    FlatVector::GetDataMutable<string_t>(out)[row] = dd::StringVector::AddStringOrBlob(out, text);
    return true;
  }
  bool is_done = false;
  if (type.id() == LogicalTypeId::STRUCT) {
    is_done = value.kind() == VariantKind::kObject && ToStruct(variant, out, row);
  } else if (type.IsNested()) {
    const VariantKind wanted =
        type.id() == LogicalTypeId::MAP ? VariantKind::kObject : VariantKind::kArray;
    is_done = value.kind() == wanted && ToCollection(variant, out, row);
  } else if (!value.is_container() && value.kind() != VariantKind::kNull) {
    is_done =
        duck::PrimitiveWriter(out).Store(value, row) ||
        ((coercion_.is_cast || StrictCastApplies(value, type)) && ThroughCast(value, out, row));
  }
  if (is_done) return true;
  FlatVector::SetNull(out, row, true);
  if (value.kind() == VariantKind::kNull) return true;
  if (!failure_) failure_.emplace(variant, type);
  return false;
}

bool Coercer::ToStruct(const variant::Variant& variant, Vector& out, idx_t row) {
  auto& fields = dd::StructVector::GetEntries(out);
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string& key = dd::StructType::GetChildName(out.GetType(), i).GetIdentifierName();
    const std::optional<variant::Value> field =
        variant::PathFinder({key}).Find(variant.metadata, variant.value);
    if (!field) FlatVector::SetNull(fields[i], row, true);
    if (field && !Convert({variant.metadata, *field}, fields[i], row)) return false;
  }
  return true;
}

bool Coercer::ToCollection(const variant::Variant& variant, Vector& out, idx_t row) {
  const bool is_map = variant.value.kind() == VariantKind::kObject;
  const variant::Container container(variant.value);
  const idx_t first = dd::ListVector::GetListSize(out);
  dd::ListVector::Reserve(out, first + container.size());
  dd::ListVector::SetListSize(out, first + container.size());
  FlatVector::GetDataMutable<dd::list_entry_t>(out)[row] = {first, container.size()};
  Vector& values = is_map ? dd::MapVector::GetValues(out) : dd::ListVector::GetChildMutable(out);
  bool is_done = true;
  container.ForEach([&](uint32_t i, const variant::Value& part) {
    if (is_map) {
      const std::string_view key = variant::CheckedText(variant.metadata.Key(container.IdAt(i)));
      Vector& keys = dd::MapVector::GetKeys(out);
      FlatVector::GetDataMutable<string_t>(keys)[first + i] =
          dd::StringVector::AddStringOrBlob(keys, key.data(), key.size());
    }
    is_done &= Convert({variant.metadata, part}, values, first + i);
  });
  return is_done;
}

bool Coercer::ThroughCast(const variant::Value& value, Vector& out, idx_t row) {
  // JSON stores dates and timestamps as strings, so these cases are common enough for fast paths.
  if (value.kind() == VariantKind::kString && out.GetType().id() == LogicalTypeId::DATE) {
    if (const auto timestamp = ParseTimestamp(value.AsBytes()); timestamp && !timestamp->has_time) {
      FlatVector::GetDataMutableUnsafe<int32_t>(out)[row] =
          static_cast<int32_t>(timestamp->nanos / kNanosPerDay);
      return true;
    }
  }
  if (value.kind() == VariantKind::kString && out.GetType().id() == LogicalTypeId::TIMESTAMP) {
    if (const auto timestamp = ParseTimestamp(value.AsBytes());
        timestamp && timestamp->has_offset && timestamp->nanos >= 0) {
      if (zone_ == nullptr) zone_ = &duck::TimeZone::OfSession(context_);
      FlatVector::GetDataMutableUnsafe<int64_t>(out)[row] =
          zone_->ToLocal(static_cast<int64_t>(timestamp->nanos / kNanosPerMicro)).value();
      return true;
    }
  }
  Vector own = duck::NewVector(duck::TypeOf(value), 1);
  if (!duck::PrimitiveWriter(own).Store(value, 0)) return false;
  std::string ignored;
  const auto cast = own.GetValue(0).TryCastAs(context_, out.GetType(), &ignored);
  if (!cast || cast->IsNull()) return false;
  out.SetValue(row, *cast);
  return true;
}

}  // namespace tarn::functions
