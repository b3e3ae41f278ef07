#include "format/table/schema/alter.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "format/table/schema/evolution.h"

namespace tarn::table {
namespace {

// Widens each field, and makes it nullable, if the field with its id in `later` is so.
void Loosen(std::vector<Field>& fields, const std::map<int, Field>& later) {
  for (Field& field : fields) {
    if (const auto found = later.find(field.id); found != later.end()) {
      if (Widens(field.type, found->second.type)) field.type = found->second.type;
      field.required &= found->second.required;
    }
    Loosen(field.type.children, later);
  }
}

}  // namespace

SchemaEditor::SchemaEditor(const Table& table, Schema schema)
    : table_(table), schema_(std::move(schema)) {}

SchemaEditor::Slot SchemaEditor::Parent(const ColumnPath& path) {
  Slot slot{&schema_.fields};
  for (size_t i = 0; i + 1 < path.size(); ++i) {
    slot.position = GetField(*slot.siblings, path[i], i == 0 ? table_.name() : path[i - 1]);
    if (!slot.in_struct && slot.field().name == "key") {
      Fail(sqlstate::kUnsupported, "'{}' is in a map's key, which cannot change", Join(path, "."));
    }
    Type& type = slot.field().type;
    slot = {.siblings = &type.children, .in_struct = type.id == TypeId::kStruct};
  }
  return slot;
}

SchemaEditor::Slot SchemaEditor::Find(const ColumnPath& path) {
  Slot slot = Parent(path);
  slot.position =
      GetField(*slot.siblings, path.back(), path.size() == 1 ? table_.name() : path.end()[-2]);
  return slot;
}

SchemaEditor::Slot SchemaEditor::FindInStruct(const ColumnPath& path) {
  const Slot slot = Find(path);
  if (!slot.in_struct) {
    Fail(sqlstate::kUnsupported, "'{}' is part of a list or a map, not a field", Join(path, "."));
  }
  return slot;
}

bool SchemaEditor::Has(const ColumnPath& path) {
  return FindField(*Parent(path).siblings, path.back()).has_value();
}

void SchemaEditor::Add(const ColumnPath& path, Field field) {
  const Slot slot = Parent(path);
  const std::string name = Join(path, ".");
  if (!slot.in_struct) {
    Fail(sqlstate::kTypeMismatch, "'{}' cannot be added: '{}' is not a struct", name,
         path.end()[-2]);
  }
  if (Has(path)) Fail(sqlstate::kDuplicateColumn, "Column '{}' already exists", name);
  if (field.required && IsNull(field.initial_default)) {
    Fail(sqlstate::kNotNull, "Column '{}' is NOT NULL, so the rows already there need a DEFAULT",
         name);
  }
  field.name = path.back();

  slot.siblings->push_back(std::move(field));
}

void SchemaEditor::Drop(const ColumnPath& path) {
  const Slot slot = FindInStruct(path);
  if (slot.siblings->size() == 1) {
    Fail(sqlstate::kBadStatement,
         "'{}' cannot be dropped: it is the last column of its table or struct", Join(path, "."));
  }
  for (const int id : schema_.key_ids) {
    if (FindById({&slot.field(), 1}, id) != nullptr) {
      Fail(sqlstate::kBadStatement, "'{}' cannot be dropped: it is in the primary key",
           Join(path, "."));
    }
  }
  slot.siblings->erase(slot.siblings->begin() + slot.position);
  CheckLayoutFits(table_, schema_);
}

void SchemaEditor::Rename(const ColumnPath& path, const std::string& name) {
  const Slot slot = FindInStruct(path);
  if (FindField(*slot.siblings, name).value_or(slot.position) != slot.position) {
    Fail(sqlstate::kDuplicateColumn, "Column '{}' already exists", name);
  }
  slot.field().name = name;
}

void SchemaEditor::Move(const ColumnPath& path, const ColumnPosition& destination) {
  const Slot slot = FindInStruct(path);
  std::vector<Field>& fields = *slot.siblings;
  Field field = std::move(slot.field());
  fields.erase(fields.begin() + slot.position);
  const size_t position =
      destination.after ? GetField(fields, *destination.after, "the other columns") + 1 : 0;
  fields.insert(fields.begin() + position, std::move(field));
}

void SchemaEditor::Widen(const ColumnPath& path, const Type& type) {
  const Slot slot = Find(path);
  Field& field = slot.field();
  if (field.type == type) return;
  if (!Widens(field.type, type) || (!slot.in_struct && field.name == "key")) {
    Fail(sqlstate::kTypeMismatch,
         "Column '{}' cannot take that type. An INT can become a BIGINT, a FLOAT a DOUBLE, and a "
         "DECIMAL can gain precision at the same scale; a map's key cannot change.",
         Join(path, "."));
  }
  field.type = type;
}

void SchemaEditor::AllowNulls(const ColumnPath& path) {
  const Slot slot = Find(path);
  const auto holds = [&](int id) { return FindById({&slot.field(), 1}, id) != nullptr; };
  if (std::ranges::any_of(schema_.key_ids, holds) ||
      (!slot.in_struct && slot.field().name == "key")) {
    Fail(sqlstate::kBadStatement, "'{}' is a key, and cannot be null", Join(path, "."));
  }
  slot.field().required = false;
}

void SchemaEditor::SetComment(const ColumnPath& path, const std::string& comment) {
  FindInStruct(path).field().comment = comment;
}

void SchemaEditor::SetDefault(const ColumnPath& path, const Literal& value) {
  FindInStruct(path).field().write_default = value;
}

ColumnPath PathOf(const Schema& schema, int id) {
  ColumnPath path;
  const std::vector<Field>* fields = &schema.fields;
  for (const size_t position : PathTo(schema.fields, id)) {
    path.push_back((*fields)[position].name);
    fields = &(*fields)[position].type.children;
  }
  return path;
}

std::map<int, std::string> DottedPaths(const Schema& schema) {
  std::map<int, std::string> paths;
  for (const Field& column : schema.fields) paths[column.id] = column.name;
  ForEachField(schema.fields, [&](const Field& field) {
    for (const Field& child : field.type.children)
      paths[child.id] = paths[field.id] + "." + child.name;
  });
  return paths;
}

std::string DefaultPartitionName(const Schema& schema, const PartitionField& field, bool evolving) {
  std::string name = Join(PathOf(schema, field.source_id), ".");
  const Transform& transform = field.transform;
  if (transform.kind == Transform::kIdentity) return name;
  if (transform.width == 0) return Format("{}_{}", name, transform.ToString());
  name += transform.kind == Transform::kBucket ? "_bucket" : "_trunc";
  return evolving ? Format("{}_{}", name, transform.width) : name;
}

void CheckLayoutFits(const Table& table, const Schema& schema) {
  const auto check = [&](int id, const char* how) {
    const Field* field = FindById(table.schema().fields, id);
    if (field == nullptr || FindById(schema.fields, id) != nullptr) return;
    Fail(sqlstate::kBadStatement, "Column '{}' cannot be dropped while {} is {} by it", field->name,
         table.name(), how);
  };
  for (const PartitionField& field : table.spec()->fields) check(field.source_id, "partitioned");
  for (const SortField& field : table.sort_order().fields) check(field.source_id, "sorted");
}

Schema RestoredSchema(const Table& table, Schema old) {
  std::map<int, Field> later;
  ForEachField(table.schema().fields, [&](const Field& field) { later[field.id] = field; });
  Loosen(old.fields, later);
  std::erase_if(old.key_ids, [&](int id) {
    const Field* field = FindById(old.fields, id);
    return field == nullptr || !field->required;
  });
  CheckLayoutFits(table, old);
  return old;
}

}  // namespace tarn::table
