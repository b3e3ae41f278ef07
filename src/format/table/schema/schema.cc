#include "format/table/schema/schema.h"

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "base/numbers.h"
#include "base/text.h"
#include "format/table/counters.h"

namespace tarn::table {
namespace {

void CheckFields(std::span<const Field> fields, const std::string& parent, int depth) {
  if (depth > limits::kTypeDepth) {
    Fail(sqlstate::kLimit, "Column '{}' nests deeper than {} levels", Excerpt(parent),
         limits::kTypeDepth);
  }
  std::set<std::string> seen;
  for (const Field& field : fields) {
    const std::string path = parent.empty() ? field.name : parent + "." + field.name;
    if (field.name.empty()) Fail(sqlstate::kBadName, "Every column and field needs a name");
    if (!seen.insert(Lower(field.name)).second) {
      Fail(sqlstate::kDuplicateColumn, "Column '{}' is given twice", path);
    }
    if (field.type.id == TypeId::kUnknown ||
        (field.type.is_nested() && field.type.children.empty())) {
      Fail(sqlstate::kTypeMismatch, "Column '{}' has no type. Give it one with CAST.", path);
    }
    if (field.type.id == TypeId::kMap && field.type.children[0].type.has_variant()) {
      Fail(sqlstate::kTypeMismatch, "Column '{}' is a map, whose key cannot be a VARIANT", path);
    }
    CheckFields(field.type.children, path, depth + 1);
  }
}

}  // namespace

bool Type::has_variant() const {
  return id == TypeId::kVariant ||
         std::ranges::any_of(children, [](const Field& child) { return child.type.has_variant(); });
}

std::vector<std::string> Names(std::span<const Field> fields) {
  std::vector<std::string> names;
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

std::optional<size_t> FindField(std::span<const Field> fields, std::string_view name) {
  return FindName(Names(fields), name);
}

size_t GetField(std::span<const Field> fields, std::string_view name, std::string_view owner) {
  if (const auto position = FindField(fields, name)) return *position;
  Fail(sqlstate::kNoColumn, "There is no column '{}' in {}.{}", name, owner,
       Suggest(Names(fields), name));
}

const Field* FindById(std::span<const Field> fields, int id) {
  for (const Field& field : fields) {
    if (field.id == id) return &field;
    if (const Field* inner = FindById(field.type.children, id)) return inner;
  }
  return nullptr;
}

std::vector<size_t> PathTo(std::span<const Field> fields, int id) {
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].id == id) return {i};
    if (fields[i].type.id != TypeId::kStruct) continue;
    if (std::vector<size_t> path = PathTo(fields[i].type.children, id); !path.empty()) {
      path.insert(path.begin(), i);
      return path;
    }
  }
  return {};
}

std::vector<Field> Prune(std::span<const Field> fields, const std::set<int>& ids) {
  std::vector<Field> kept;
  for (Field field : fields) {
    if (!ids.contains(field.id)) {
      if (field.type.id != TypeId::kStruct) continue;
      field.type.children = Prune(field.type.children, ids);
      if (field.type.children.empty()) continue;
    }
    kept.push_back(std::move(field));
  }
  return kept;
}

void ForEachField(std::span<const Field> fields, const std::function<void(const Field&)>& visit) {
  for (const Field& field : fields) {
    visit(field);
    ForEachField(field.type.children, visit);
  }
}

void EditEachField(std::span<Field> fields, const std::function<void(Field&)>& edit) {
  for (Field& field : fields) {
    edit(field);
    EditEachField(field.type.children, edit);
  }
}

std::optional<Type> ParseDecimalType(std::string_view text) {
  constexpr std::string_view kPrefix = "decimal(";
  if (!text.starts_with(kPrefix) || !text.ends_with(')')) return std::nullopt;
  const auto parts = Split(text.substr(kPrefix.size(), text.size() - kPrefix.size() - 1), ',');
  if (parts.size() != 2) return std::nullopt;
  const int64_t precision = ParseInteger(Trim(parts[0])).value_or(0);
  const int64_t scale = ParseInteger(Trim(parts[1])).value_or(-1);
  if (precision < 1 || precision > 38 || scale < 0 || scale > precision) return std::nullopt;
  return Type{.id = TypeId::kDecimal,
              .width = static_cast<int>(precision),
              .scale = static_cast<int>(scale)};
}

void AssignIds(std::span<Field> fields, int& last_id) {
  ForEachField(fields, [&](const Field& field) { last_id = std::max(last_id, field.id); });
  for (Field& field : fields) {
    if (field.id == 0) field.id = last_id = IdAfter(last_id, "last column id");
  }
  for (Field& field : fields) AssignIds(field.type.children, last_id);
}

void SetPrimaryKey(Schema& schema, std::span<const size_t> positions) {
  schema.key_ids.clear();
  for (const size_t position : positions) {
    Field& field = schema.fields[position];
    CheckKeyType(field);
    if (std::ranges::count(schema.key_ids, field.id) > 0) {
      Fail(sqlstate::kDuplicateColumn, "Key column '{}' is given twice", field.name);
    }
    field.required = true;
    schema.key_ids.push_back(field.id);
  }
}

void CheckKeyType(const Field& field) {
  if (field.type.id == TypeId::kVariant) {
    Fail(sqlstate::kTypeMismatch,
         "Column '{0}' cannot be a key, because it is a VARIANT. Use a typed value from it, as in "
         "{0}:id::BIGINT.",
         field.name);
  }
  if (field.type.is_nested() || field.type.is_float()) {
    Fail(sqlstate::kTypeMismatch,
         "Column '{}' cannot be a key, because it is {}. Cast it to an exact, plain type.",
         field.name, field.type.is_float() ? "floating-point" : "nested");
  }
}

void CheckSchema(const Schema& schema) {
  if (schema.fields.empty()) Fail(sqlstate::kBadStatement, "A table needs at least one column");
  CheckFields(schema.fields, "", 1);
}

}  // namespace tarn::table
