#include "engine/duck/variant/vectors.h"

#include <duckdb/common/vector/array_vector.hpp>
#include "base/limits.h"
#include "encoding/variant/builder.h"
#include "encoding/variant/equality.h"
#include "encoding/variant/text.h"

namespace tarn::duck {
namespace {

using Append = void (*)(const variant::Variant&, variant::Depth, std::string&);

Vector Render(const Vector& values, const LogicalType& type, variant::Depth depth, Append append) {
  return MapVariants(values, ReplaceVariants(values.GetType(), type), [&](const Vector& variants) {
    Vector result = NewVector(type, variants.size());
    auto* out = FlatVector::GetDataMutable<string_t>(result);
    std::string text;
    for (const auto& entry : variants.Values<string_t>()) {
      if (!entry.IsValid()) {
        FlatVector::SetNull(result, entry.GetIndex(), true);
        continue;
      }
      text.clear();
      append(ViewVariant(entry.GetValue()), depth, text);
      out[entry.GetIndex()] = dd::StringVector::AddStringOrBlob(result, text.data(), text.size());
    }
    return result;
  });
}

}  // namespace

const LogicalType& VariantType() {
  static const LogicalType kType = LogicalType(LogicalTypeId::BLOB).WithAlias("VARIANT");
  return kType;
}

bool IsVariant(const LogicalType& type) {
  return type.id() == LogicalTypeId::BLOB && type == VariantType();
}

bool HasVariant(const LogicalType& type) { return dd::TypeVisitor::Contains(type, IsVariant); }

LogicalType ReplaceVariants(const LogicalType& type, const LogicalType& other) {
  const auto is_either = [](const LogicalType& part) {
    return IsVariant(part) || part.id() == LogicalTypeId::VARIANT;
  };
  if (!dd::TypeVisitor::Contains(type, is_either)) return type;
  return dd::TypeVisitor::VisitReplace(
      type, [&](const LogicalType& part) { return is_either(part) ? other : part; });
}

variant::Depth DepthLimit(ClientContext& context) {
  Value limit;
  context.TryGetCurrentSetting(kDepthSetting, limit);
  return variant::Depth(limit.IsNull() ? limits::kVariantDepth : limit.GetValue<int>());
}

string_t AddVariant(Vector& vector, std::string_view metadata, std::string_view value) {
  string_t joined = dd::StringVector::EmptyString(vector, metadata.size() + value.size());
  char* out = joined.GetDataWriteable();
  metadata.copy(out, metadata.size());
  value.copy(out + metadata.size(), value.size());
  joined.Finalize();
  return joined;
}

string_t AddNestedVariant(Vector& vector, const variant::Variant& part) {
  constexpr size_t kSmall = 256;
  const std::string_view value = part.value.bytes();
  if (!part.value.is_container()) return AddVariant(vector, variant::kNoKeys, value);
  if (part.metadata.bytes().size() <= kSmall + 4 * value.size()) {
    return AddVariant(vector, part.metadata.bytes(), value);
  }
  variant::Builder builder;
  builder.Start();
  builder.Copy(part, variant::Depth(limits::kMaxVariantDepth));
  return AddVariant(vector, builder.Finish(), builder.bytes());
}

Vector NewVector(const LogicalType& type, idx_t count) {
  Vector vector(type, std::max<idx_t>(count, 1));
  FlatVector::SetSize(vector, count);
  return vector;
}

Vector WithElements(const Vector& lists, const LogicalType& type, const Vector& elements) {
  Vector result = NewVector(type, lists.size());
  std::copy_n(FlatVector::GetData<dd::list_entry_t>(lists), lists.size(),
              FlatVector::GetDataMutable<dd::list_entry_t>(result));
  FlatVector::CopyValidity(result, lists, lists.size());
  dd::ListVector::Append(result, elements, elements.size());
  return result;
}

Vector MapVariants(const Vector& source, const LogicalType& target,
                   const std::function<Vector(const Vector&)>& convert) {
  if (source.GetType() == target) return Vector::Ref(source);
  if (IsVariant(source.GetType()) || IsVariant(target)) return convert(source);
  source.Flatten();
  if (target.InternalType() == dd::PhysicalType::LIST) {
    const Vector& elements = dd::ListVector::GetChild(source);
    return WithElements(source, target,
                        MapVariants(elements, dd::ListType::GetChildType(target), convert));
  }
  Vector result = NewVector(target, source.size());
  FlatVector::CopyValidity(result, source, source.size());
  if (target.id() == LogicalTypeId::ARRAY) {
    dd::ArrayVector::GetChildMutable(result).Reference(MapVariants(
        dd::ArrayVector::GetChild(source), dd::ArrayType::GetChildType(target), convert));
    return result;
  }
  auto& fields = dd::StructVector::GetEntries(result);
  for (size_t i = 0; i < fields.size(); ++i) {
    fields[i].Reference(
        MapVariants(dd::StructVector::GetEntries(source)[i], fields[i].GetType(), convert));
  }
  return result;
}

Vector Comparable(const Vector& values) {
  return Render(values, LogicalType::BLOB, variant::Depth(limits::kMaxVariantDepth),
                variant::AppendEqualityKey);
}

Vector Printable(const Vector& values, variant::Depth depth) {
  return Render(values, LogicalType::JSON(), depth, variant::AppendJson);
}

}  // namespace tarn::duck
