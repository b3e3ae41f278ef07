#include "format/table/schema/evolution.h"

#include <algorithm>

namespace tarn::table {
namespace {

// `type` without the struct fields whose type is unknown. Nothing if no typed part remains.
std::optional<Type> TypedPart(const Type& type) {
  if (type.id == TypeId::kUnknown) return std::nullopt;
  Type part{type.id, type.width, type.scale};
  for (const Field& child : type.children) {
    if (auto child_type = TypedPart(child.type)) {
      part.children.push_back(
          {.name = child.name, .type = std::move(*child_type), .required = child.required});
    } else if (type.id != TypeId::kStruct) {
      return std::nullopt;
    }
  }
  if (type.is_nested() && part.children.empty()) return std::nullopt;
  return part;
}

void Widen(Type& target, const Type& source) {
  // A narrow integer column is not widened here. A source may be typed INT however small its values
  // are, so only the values can show that they do not fit.
  if (target.id == TypeId::kInt && source.id == TypeId::kInt) return;
  if (Widens(target, source)) target = source;
  if (target.id != source.id) return;
  if (target.id == TypeId::kStruct) {
    MergeSchema(target.children, source.children);
  } else if (target.is_nested()) {
    // Widen only a list's element or a map's value: changing a map's key could make two keys equal.
    Widen(target.children.back().type, source.children.back().type);
  }
}

}  // namespace

bool Widens(const Type& from, const Type& to) {
  if (from.id == TypeId::kDecimal) {
    return to.id == from.id && to.scale == from.scale && to.width > from.width;
  }
  if (from.id == TypeId::kInt && to.id == from.id)
    return from.width > 0 && (to.width == 0 || to.width > from.width);
  return (from.id == TypeId::kInt && to.id == TypeId::kLong) ||
         (from.id == TypeId::kFloat && to.id == TypeId::kDouble);
}

void MergeSchema(std::vector<Field>& target, std::span<const Field> source) {
  for (const Field& field : source) {
    if (const auto position = FindField(target, field.name)) {
      Widen(target[*position].type, field.type);
    } else if (auto type = TypedPart(field.type)) {
      target.push_back({.name = field.name, .type = std::move(*type)});
    }
  }
}

}  // namespace tarn::table
