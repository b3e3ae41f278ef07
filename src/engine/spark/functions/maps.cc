// Functions of maps and structs.

#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"

namespace tarn::spark {
namespace {

Types MapParts(const Call& call, size_t position = 0) {
  call.Require(IsMap(call.type(position)));
  return PartsOf(call.type(position));
}

// Gives the map's keys and the second argument one type.
void UnifyWithKey(Call& call) {
  const Types parts = MapParts(call);
  const LogicalType key = call.Wider(parts[0], call.type(1), false);
  call.Require(key == parts[0] || (IsInteger(key) && IsInteger(parts[0])));
  call.CastTo(0, LogicalType::MAP(key, parts[1]));
  call.CastTo(1, key);
}

std::optional<Cell> FindEntry(const Cell& map, const Cell& key) {
  const bool is_text = IsString(key.type());
  const std::string wanted = is_text ? "" : SortKey(key);
  for (const Cell& entry : map.elements()) {
    if (is_text ? entry.field(0).text() == key.text() : SortKey(entry.field(0)) == wanted)
      return entry;
  }
  return std::nullopt;
}

BoundExpr BindNamedStruct(Call& call) {
  call.Require(call.size() % 2 == 0);
  for (size_t i = 0; i < call.size(); i += 2) call.Require(IsString(call.type(i)));
  BoundExprs fields;
  for (size_t i = 0; i < call.size(); i += 2) {
    fields.push_back(call.Take(i + 1));
    fields.back()->SetAlias(Identifier(call.ConstantText(i)));
  }
  call.arguments = std::move(fields);
  return call.BuiltIn("struct_pack");
}

// A field is named by its alias, its column, or else its position.
ParsedExpr LowerStruct(WrittenCall& call) {
  dd::vector<dd::FunctionArgument> fields;
  for (ParsedExpr& field : call.arguments) {
    const bool is_star = field->GetExpressionType() == dd::ExpressionType::OPERATOR_UNPACK;
    const std::string name =
        is_star ? "" : ColumnNameOf(*field).value_or(Format("col{}", fields.size() + 1));
    field->SetAlias(Identifier(name));
    fields.emplace_back(std::move(field));
  }
  return dd::make_uniq<dd::FunctionExpression>("struct_pack", std::move(fields));
}

void AddMapBuilders(const Topic& topic) {
  topic.Add("map", {0, Function::kAny}, [](Call& call) {
    call.Require(call.size() % 2 == 0);
    const LogicalType key = call.Unify(0, 2);
    return call.Map(MapTypeOf(call, key, call.Unify(1, 2)), [](Cells parts, Slot out) {
      MapBuilder map(out);
      for (size_t i = 0; i < parts.size(); i += 2) map.Add(parts[i]).Copy(parts[i + 1]);
    });
  });
  topic.Add("map_from_arrays", {2}, [](Call& call) {
    call.Require(IsArray(call.type(0)) && IsArray(call.type(1)));
    return call.Map(MapTypeOf(call, ElementOf(call.type(0)), ElementOf(call.type(1))),
                    [](Cell keys, Cell values, Slot out) {
                      if (keys.size() != values.size())
                        Fail(sqlstate::kBadParameter,
                             "map_from_arrays was given {} keys and {} values", keys.size(),
                             values.size());
                      MapBuilder map(out);
                      for (int64_t i = 0; i < keys.size(); ++i) map.Add(keys[i]).Copy(values[i]);
                    });
  });
  topic.Add("map_from_entries", {1}, [](Call& call) {
    call.Require(IsArray(call.type(0)) && IsStruct(ElementOf(call.type(0))));
    const Types parts = PartsOf(ElementOf(call.type(0)));
    call.Require(parts.size() == 2);
    return call.Map(MapTypeOf(call, parts[0], parts[1]), [](Cell entries, Slot out) {
      if (std::ranges::any_of(entries.elements(), &Cell::is_null)) return;
      MapBuilder map(out);
      for (const Cell& entry : entries.elements()) map.Add(entry.field(0)).Copy(entry.field(1));
    });
  });
  topic.Add("map_concat", {1, Function::kAny}, [](Call& call) {
    for (size_t i = 0; i < call.size(); ++i) MapParts(call, i);
    return call.Map(call.Unify(0, 1, false), [](Cells maps, Slot out) {
      if (std::ranges::any_of(maps, &Cell::is_null)) return;
      MapBuilder joined(out);
      for (const Cell& map : maps) {
        for (const Cell& entry : map.elements()) joined.Add(entry.field(0)).Copy(entry.field(1));
      }
    });
  });
}

}  // namespace

void AddMaps(const Topic& topic) {
  AddMapBuilders(topic);
  topic.Rewrite("struct", {1, Function::kAny}, LowerStruct);
  topic.Add("named_struct", {2, Function::kAny}, BindNamedStruct);
  topic.Add("map_keys map_values map_entries", {1}, [](Call& call) {
    MapParts(call);
    return call.BuiltIn(call.name);
  });
  topic.Add("map_contains_key", {2}, [](Call& call) {
    call.Require(!IsVoid(call.type(1)));
    UnifyWithKey(call);
    return call.Apply([](Cell map, Cell key) { return FindEntry(map, key).has_value(); });
  });
  topic.Internal("map_value", [](Call& call) {
    UnifyWithKey(call);
    return call.Map(MapParts(call)[1], [](Cell map, Cell key, Slot out) {
      if (const std::optional<Cell> entry = FindEntry(map, key)) out.Copy(entry->field(1));
    });
  });
}

}  // namespace tarn::spark
