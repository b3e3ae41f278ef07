#include "support/variants.h"

#include "base/text.h"
#include "encoding/parquet/footer.h"
#include "encoding/variant/json_parser.h"
#include "encoding/variant/text.h"

namespace tarn::test {
namespace {

constexpr int kDepth = 100;

bool DropAnnotations(parquet::Node& node) {
  if (node.is_variant()) node.SetVariant(false);
  for (parquet::Node& child : node.children) DropAnnotations(child);
  return true;
}

}  // namespace

std::string Encoded(const std::string& json) {
  variant::Builder builder;
  builder.Start();
  variant::JsonParser().Parse(json, variant::Depth(kDepth), builder);
  return std::string(builder.Finish()).append(builder.bytes());
}

std::string JsonOf(const std::string& joined) {
  std::string text;
  AppendJson(variant::Variant::FromJoined(joined), variant::Depth(kDepth), text);
  return text;
}

nlohmann::json Typed(const variant::Variant& variant) {
  const Lines names = Split(
      "null boolean boolean int8 int16 int32 int64 double decimal4 decimal8 decimal16 date "
      "timestamptz timestampntz float binary string time timestamptz_nanos timestampntz_nanos uuid "
      "object array",
      ' ');
  const variant::Value& value = variant.value;
  nlohmann::json shown;
  if (value.is_container()) {
    const bool is_object = value.kind() == variant::VariantKind::kObject;
    shown = is_object ? nlohmann::json::object() : nlohmann::json::array();
    const variant::Container parts(value);
    parts.ForEach([&](uint32_t i, const variant::Value& part) {
      (is_object ? shown[variant.metadata.Key(parts.IdAt(i))] : shown[i]) =
          Typed({variant.metadata, part});
    });
  } else if (value.is_real()) {
    shown = value.AsReal();
  } else {
    std::string text;
    AppendJson(variant, variant::Depth(0), text);
    shown = value.is_decimal() ? nlohmann::json(text) : nlohmann::json::parse(text);
  }
  return {{"type", names.at(static_cast<size_t>(value.kind()))}, {"value", shown}};
}

Json RowsAsStored(Workspace& workspace, const std::string& query) {
  workspace.Run(Format("COPY ({}) TO 'stored.parquet'", query));
  std::string file = ReadFile("stored.parquet");
  parquet::AmendTail(file, DropAnnotations);
  WriteFile("plain.parquet", file);
  Json rows = Json::array();
  for (Result result = workspace.Run("SELECT p FROM 'plain.parquet' p"); result.Next();)
    rows.push_back(ParseJson(result.Json(0)));
  return rows;
}

std::string JoinedParts(const Json& parts) {
  return Unescape(parts.at("metadata").get<std::string>()) +
         Unescape(parts.at("value").get<std::string>());
}

}  // namespace tarn::test
