// Functions that give rows. Each is bound to an array of structs, which the query then unnests.

#include "base/text.h"
#include "engine/duck/variant/vectors.h"
#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"
#include "engine/spark/values/json.h"

namespace tarn::spark {
namespace {

using Columns = dd::child_list_t<LogicalType>;

LogicalType RowsOf(Columns columns) {
  return LogicalType::LIST(LogicalType::STRUCT(std::move(columns)));
}

BoundExpr BindExplode(Call& call) {
  const bool is_map = IsMap(call.type(0));
  call.Require(is_map || IsArray(call.type(0)));
  const Types parts = PartsOf(call.type(0));
  Columns columns =
      is_map ? Columns{{"key", parts[0]}, {"value", parts[1]}} : Columns{{"col", parts[0]}};
  const size_t first = call.name.starts_with("pos") ? 1 : 0;
  if (first == 1) columns.emplace(columns.begin(), "pos", LogicalType::INTEGER);
  return call.Map(RowsOf(columns), [=](Cell collection, Slot out) {
    out.StartList();
    for (int64_t i = 0; i < collection.size(); ++i) {
      const Slot row = out.Append().StartStruct();
      if (first == 1) row.Field(0).SetInteger(i);
      row.Field(first).Copy(is_map ? collection[i].field(0) : collection[i]);
      if (is_map) row.Field(first + 1).Copy(collection[i].field(1));
    }
  });
}

BoundExpr BindStack(Call& call) {
  call.Require(call.type(0).id() == LogicalTypeId::INTEGER);
  const int64_t rows = call.Constant(0, LogicalType::INTEGER).GetValue<int32_t>();
  call.Require(rows > 0);
  const size_t width = (call.size() - 2) / rows + 1;
  Columns columns;
  for (size_t i = 0; i < width; ++i) {
    LogicalType type = LogicalType::SQLNULL;
    for (size_t j = i + 1; j < call.size(); j += width) {
      call.Require(IsVoid(type) || IsVoid(call.type(j)) || type == call.type(j));
      if (IsVoid(type)) type = call.type(j);
    }
    columns.emplace_back(Identifier(Format("col{}", i)), type);
  }
  return call.Map(RowsOf(columns), [=](int32_t, Cells values, Slot out) {
    out.StartList();
    for (size_t next = 0; next < rows * width; next += width) {
      const Slot row = out.Append().StartStruct();
      for (size_t i = 0; i < width && next + i < values.size(); ++i)
        row.Field(i).Copy(values[next + i]);
    }
  });
}

BoundExpr BindJsonTuple(Call& call) {
  Columns columns;
  for (size_t i = 0; i < call.size(); ++i) {
    call.Require(IsString(call.type(i)));
    if (i > 0) columns.emplace_back(Identifier(Format("c{}", i - 1)), LogicalType::VARCHAR);
  }
  return call.Map(RowsOf(columns), [reader = JsonReader(JsonReader::kPaths)](
                                       std::optional<Text> json, Cells keys, Slot out) mutable {
    out.StartList();
    const Slot row = out.Append().StartStruct();
    const JsonNode* root = json ? reader.Read(*json) : nullptr;
    if (root == nullptr || root->kind != JsonNode::kObject) return;
    root->ForEach([&](const JsonNode& member) {
      for (size_t i = 0; i < keys.size() && member.kind != JsonNode::kNull; ++i) {
        if (keys[i].is_null() || keys[i].text() != member.key) continue;
        std::string copy;
        if (member.kind != JsonNode::kString) AppendCopy(member, copy);
        row.Field(i).SetText(member.kind == JsonNode::kString ? member.text : copy);
      }
    });
  });
}

}  // namespace

void AddGenerators(const Topic& topic) {
  topic.Add("explode posexplode", {1}, BindExplode);
  topic.Add("inline", {1}, [](Call& call) {
    call.Require(IsArray(call.type(0)) && IsStruct(ElementOf(call.type(0))));
    return call.Take(0);
  });
  topic.Add("stack", {2, Function::kAny}, BindStack);
  topic.Add("json_tuple", {2, Function::kAny}, BindJsonTuple);
  topic.Add("variant_explode", {1}, [](Call& call) {
    call.Require(duck::IsVariant(call.type(0)));
    return call.BuiltIn("tarn_variant_entries");
  });
  topic.Rewrite("explode_outer posexplode_outer inline_outer variant_explode_outer", {1},
                [](WrittenCall& call) {
                  return Deferred("outer", Deferred(call.name.substr(0, call.name.rfind('_')),
                                                    std::move(call.arguments)));
                });
  // Gives one row of nulls in place of none.
  topic.Internal("outer", [](Call& call) {
    return call.Map(call.type(0), [](std::optional<Cell> rows, Slot out) {
      if (rows && rows->size() > 0) return out.Copy(*rows);
      out.StartList();
      out.Append();
    });
  });
  // Checks that the rows have as many columns as the second argument says that the user has named.
  topic.Internal("named_rows", [](Call& call) {
    const size_t count = PartsOf(ElementOf(call.type(0))).size();
    const auto named = call.Constant(1, LogicalType::INTEGER).GetValue<uint32_t>();
    if (named == count) return call.Take(0);
    Fail(sqlstate::kSyntax, "This generator gives {}, but the query names {}",
         Count(count, "column"), named);
  });
}

}  // namespace tarn::spark
