#include "table/evolution.h"

#include <algorithm>

namespace tarn::table {
namespace {

// `type` without the struct fields that have no type; nothing if that leaves nothing.
std::optional<Type> TypedPart(const Type& type) {
  if (type.id == TypeId::kUnknown) return std::nullopt;
  Type part{type.id, type.width, type.scale};
  for (const Field& child : type.children) {
    if (auto child_type = TypedPart(child.type)) {
      part.children.push_back({0, child.name, std::move(*child_type), child.required});
    } else if (type.id != TypeId::kStruct) {
      return std::nullopt;
    }
  }
  if (type.is_nested() && part.children.empty()) return std::nullopt;
  return part;
}

void Widen(Type& target, const Type& source) {
  if ((target.id == TypeId::kInt && source.id == TypeId::kLong) ||
      (target.id == TypeId::kFloat && source.id == TypeId::kDouble)) {
    target.id = source.id;
  }
  if (target.id != source.id) return;
  if (target.id == TypeId::kDecimal && target.scale == source.scale) {
    target.width = std::max(target.width, source.width);
  } else if (target.id == TypeId::kStruct) {
    Absorb(target.children, source.children);
  } else if (target.is_nested()) {
    // Only the element or the value: changing a map's key could make two keys equal.
    Widen(target.children.back().type, source.children.back().type);
  }
}

}  // namespace

void Absorb(std::vector<Field>& target, std::span<const Field> source) {
  for (const Field& field : source) {
    if (const auto position = FindField(target, field.name)) {
      Widen(target[*position].type, field.type);
    } else if (auto type = TypedPart(field.type)) {
      target.push_back({0, field.name, std::move(*type)});
    }
  }
}

}  // namespace tarn::table
