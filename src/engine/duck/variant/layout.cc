#include "engine/duck/variant/layout.h"

#include "base/ids.h"
#include "engine/duck/types/types.h"
#include "engine/duck/variant/shredder.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::duck {
namespace {

using parquet::Node;
using table::Field;
using table::TypeId;

using Samples = std::map<int, std::vector<std::string>>;

// Samples up to `wanted` variants from one vector. Every chunk contributes a few, so that the
// sample represents all of the rows.
void Sample(const Field& field, const Vector& vector, size_t wanted, Samples& samples) {
  constexpr size_t kLongest = size_t{1} << 20;
  if (!field.type.has_variant()) return;
  if (field.type.id == TypeId::kStruct) {
    for (size_t i = 0; i < field.type.children.size(); ++i) {
      Sample(field.type.children[i], dd::StructVector::GetEntries(vector)[i], wanted, samples);
    }
  } else if (field.type.is_nested()) {
    const bool is_map = field.type.id == TypeId::kMap;
    Sample(field.type.children.back(),
           is_map ? dd::MapVector::GetValues(vector) : dd::ListVector::GetChild(vector), wanted,
           samples);
  } else {
    // Take consecutive rows, since a fixed stride could coincide with a pattern in the data.
    for (idx_t row = 0; row < vector.size() && wanted > 0; ++row) {
      const string_t& joined = FlatVector::GetData<string_t>(vector)[row];
      if (FlatVector::IsNull(vector, row) || joined.GetSize() > kLongest) continue;
      samples[field.id].emplace_back(View(joined));
      --wanted;
    }
  }
}

// The number of sibling columns that DuckDB writes for `field`.
size_t CountParts(const Field& field) {
  if (field.type.id == TypeId::kVariant) return 2;
  const bool is_collection = field.type.id == TypeId::kList || field.type.id == TypeId::kMap;
  return is_collection ? CountParts(field.type.children.back()) : 1;
}

// Moves the `value` column, and the `typed_value` column if `schema` has one, from the front of
// `nodes` into `group`.
void GroupShredded(const ShreddingSchema& schema, std::span<Node>& nodes, Node& group) {
  const auto take = [&](const char* name) -> Node& {
    Node& node = group.children.emplace_back(std::move(nodes.front()));
    nodes = nodes.subspan(1);
    node.SetName(name);
    return node;
  };
  take("value");
  if (!schema.is_shredded()) return;
  Node& typed = take("typed_value");
  std::vector<Node> flat = std::exchange(typed.children, {});
  std::span<Node> inner = flat;
  for (const ShreddingSchema& field : schema.fields) {
    GroupShredded(field, inner, typed.children.emplace_back(Node::Group(field.key, true)));
  }
}

Node GroupVariant(const ShreddingSchema& schema, Node metadata, Node rest) {
  Node group = Node::Group("", false);
  group.SetVariant(true);
  metadata.SetName("metadata");
  metadata.SetRequired();
  group.children.push_back(std::move(metadata));
  if (!schema.is_shredded()) rest.SetRequired();
  std::span<Node> nodes = schema.is_shredded() ? rest.children : std::span(&rest, 1);
  GroupShredded(schema, nodes, group);
  return group;
}

}  // namespace

FileLayout::FileLayout(std::vector<Field> fields, const table::Shredding& shredding,
                       const dd::ColumnDataCollection& first_rows)
    : fields_(std::move(fields)) {
  constexpr size_t kSampled = 2'048;
  Samples samples;
  if (shredding.is_on()) {
    for (const DataChunk& rows : first_rows.Chunks()) {
      for (size_t i = 0; i < fields_.size(); ++i) {
        Sample(fields_[i], rows.data[i], 1 + kSampled / first_rows.ChunkCount(), samples);
      }
    }
  }
  table::ForEachField(fields_, [&](const Field& field) {
    if (field.type.id == TypeId::kVariant)
      schemas_[field.id] = ChooseShreddingSchema(shredding, samples[field.id]);
  });
  columns_ = SplitFields(fields_);
}

dd::child_list_t<LogicalType> FileLayout::SplitFields(std::span<const Field> fields) const {
  dd::child_list_t<LogicalType> columns;
  for (const Field& field : fields) {
    for (const LogicalType& type : SplitType(field)) {
      columns.emplace_back(field.type.has_variant() ? RandomUuid() : field.name, type);
    }
  }
  return columns;
}

Types FileLayout::SplitType(const Field& field) const {
  const table::Type& type = field.type;
  if (!type.has_variant()) return {ToDuck(type)};
  if (type.id == TypeId::kVariant) return {LogicalType::BLOB, ShreddedType(schemas_.at(field.id))};
  if (type.id == TypeId::kStruct) return {LogicalType::STRUCT(SplitFields(type.children))};
  Types parts = SplitType(type.children.back());
  for (size_t i = 0; i < parts.size(); ++i) {
    const bool has_keys = type.id == TypeId::kMap && i == 0;
    parts[i] = has_keys ? LogicalType::MAP(ToDuck(type.children[0].type), parts[i])
                        : LogicalType::LIST(parts[i]);
  }
  return parts;
}

void FileLayout::Split(const DataChunk& rows, DataChunk& split) const {
  for (size_t i = 0; i < fields_.size(); ++i) {
    for (const Vector& part : SplitVector(fields_[i], rows.data[i])) {
      split.data.emplace_back(columns_[split.data.size()].second, nullptr, 0).Reinterpret(part);
    }
  }
  split.CheckCardinality(rows.size());
}

std::vector<Vector> FileLayout::SplitVector(const Field& field, const Vector& vector) const {
  const table::Type& type = field.type;
  // Only the order of a struct's fields matters here.
  const auto structs = [](std::span<const Vector> children) {
    dd::child_list_t<LogicalType> types;
    for (const Vector& child : children)
      types.emplace_back(Format("c{}", types.size()), child.GetType());
    Vector result = NewVector(LogicalType::STRUCT(std::move(types)), children[0].size());
    for (size_t i = 0; i < children.size(); ++i)
      dd::StructVector::GetEntries(result)[i].Reference(children[i]);
    return result;
  };
  std::vector<Vector> parts;
  if (!type.has_variant()) {
    parts.push_back(Vector::Ref(vector));
  } else if (type.id == TypeId::kVariant) {
    auto [metadata, rest] = Shred(vector, schemas_.at(field.id));
    parts.push_back(std::move(metadata));
    parts.push_back(std::move(rest));
  } else if (type.id == TypeId::kStruct) {
    std::vector<Vector> children;
    for (size_t i = 0; i < type.children.size(); ++i) {
      std::ranges::move(SplitVector(type.children[i], dd::StructVector::GetEntries(vector)[i]),
                        std::back_inserter(children));
    }
    FlatVector::CopyValidity(parts.emplace_back(structs(children)), vector, vector.size());
  } else {
    const bool is_map = type.id == TypeId::kMap;
    const Vector& values =
        is_map ? dd::MapVector::GetValues(vector) : dd::ListVector::GetChild(vector);
    for (Vector& part : SplitVector(type.children.back(), values)) {
      const bool has_keys = is_map && parts.empty();
      const Vector elements =
          has_keys
              ? structs(std::array{Vector::Ref(dd::MapVector::GetKeys(vector)), std::move(part)})
              : std::move(part);
      parts.push_back(WithElements(vector, LogicalType::LIST(elements.GetType()), elements));
    }
  }
  return parts;
}

void FileLayout::Regroup(Node& root) const {
  root.children = RegroupFields(fields_, root.children);
}

std::vector<Node> FileLayout::RegroupFields(std::span<const Field> fields,
                                            std::span<Node> parts) const {
  std::vector<Node> nodes;
  for (const Field& field : fields) {
    nodes.emplace_back(RegroupField(field, parts.first(CountParts(field)))).SetName(field.name);
    parts = parts.subspan(CountParts(field));
  }
  return nodes;
}

Node FileLayout::RegroupField(const Field& field, std::span<Node> parts) const {
  const table::Type& type = field.type;
  Node node = type.id == TypeId::kVariant ? GroupVariant(schemas_.at(field.id), parts[0], parts[1])
                                          : parts[0];
  if (type.id == TypeId::kStruct) {
    node.children = RegroupFields(type.children, parts[0].children);
  } else if (type.is_nested()) {
    std::vector<Node> inner;
    if (type.id == TypeId::kMap) inner.push_back(parts[0].children[0].children[0]);
    for (const Node& part : parts) inner.push_back(part.children[0].children.back());
    node.children[0].children = RegroupFields(type.children, inner);
  }
  if (const std::optional<int> id = field.ParquetId()) node.SetFieldId(*id);
  return node;
}

}  // namespace tarn::duck
