// Functions of variants. Tarn's own functions find the value, so that a scan reads only the
// shredded fields that a path needs. Spark's casts then convert it.

#include "base/text.h"
#include "encoding/variant/json_parser.h"
#include "engine/duck/variant/vectors.h"
#include "engine/spark/dialect.h"
#include "engine/spark/function_table.h"
#include "engine/spark/values/json.h"

namespace tarn::spark {
namespace {

void RequireVariant(Call& call) {
  call.Require(duck::IsVariant(call.type(0)) || IsVoid(call.type(0)));
  call.CastTo(0, duck::VariantType());
}

BoundExpr BindVariantGet(Call& call) {
  RequireVariant(call);
  // In Tarn's paths a backslash is an escape, and in Spark's it is not.
  if (const std::string path = call.ConstantText(1); path.find('\\') != std::string::npos)
    Fail(sqlstate::kUnsupported,
         "The Spark dialect does not support a backslash in a variant's path");
  const LogicalType type =
      call.size() == 3 ? ParseType(call.context, call.ConstantText(2)) : duck::VariantType();
  call.arguments.resize(2);
  return Cast(call.context, call.BuiltIn("variant_get"), type,
              call.name.starts_with("try_") ? Converter::kGiveNull : Converter::kFail);
}

// Returns false if the text is not JSON.
bool ParseVariant(Text text, variant::Depth depth, const Slot& out) try {
  thread_local variant::JsonParser parser;
  thread_local variant::Builder builder;
  builder.Start();
  parser.Parse(text, depth, builder);
  const Text metadata = builder.Finish();
  out.SetVariant(metadata, builder.bytes());
  return true;
} catch (const Error& error) {
  if (error.sqlstate() != sqlstate::kBadJson) throw;
  return false;
}

BoundExpr BindParseJson(Call& call) {
  call.Require(IsString(call.type(0)) || IsVoid(call.type(0)));
  return call.Apply(
      [depth = duck::DepthLimit(call.context), is_try = call.name.starts_with("try_"),
       reader = JsonReader(JsonReader::kStandard)](Text text, Slot out) mutable {
        if (ParseVariant(text, depth, out)) return;
        // Spark ignores whatever follows the first value.
        if (reader.Read(text) != nullptr &&
            ParseVariant({text.begin(), reader.rest().begin()}, depth, out))
          return;
        if (!is_try)
          Fail(sqlstate::kBadJson, "'{}' is not JSON. try_parse_json would give NULL.",
               Excerpt(text));
      },
      duck::VariantType());
}

}  // namespace

void AddVariants(const Topic& topic) {
  topic.Add("parse_json try_parse_json", {1}, BindParseJson);
  topic.Add("variant_get try_variant_get", {2, 3}, BindVariantGet);
  topic.Add("is_variant_null", {1}, [](Call& call) {
    RequireVariant(call);
    return call.BuiltIn(call.name);
  });
  topic.Add("to_variant_object", {1}, [](Call& call) {
    call.Require(call.type(0).IsNested() && CanCast(duck::VariantType(), call.type(0)));
    return call.BuiltIn(call.name);
  });
}

}  // namespace tarn::spark
