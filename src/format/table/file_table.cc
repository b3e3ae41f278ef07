#include "format/table/file_table.h"

#include "base/json.h"

namespace tarn::table {
namespace {

constexpr int kVersion = 1;

void CheckVersion(const Json& document) {
  const int version = GetOptional<int>(document, "version").value_or(kVersion);
  if (version != kVersion)
    Fail(sqlstate::kUnsupported, "its version is {}, and Tarn knows {}", version, kVersion);
}

ProvidedSchema SchemaOf(const Json& document) {
  const Json& json = Member(document, "schema");
  ProvidedSchema schema{.properties = StringMap(json, "properties")};
  for (const Json& column : ArrayMember(json, "columns")) {
    schema.columns.push_back({.name = Get<std::string>(column, "name"),
                              .type = Get<std::string>(column, "type"),
                              .required = GetOptional<std::string>(column, "mode") == "REQUIRED",
                              .properties = StringMap(column, "properties")});
  }
  return schema;
}

Json ToJson(const ProvidedSchema& schema) {
  Json json = {{"columns", Json::array()}};
  for (const ProvidedSchema::Column& column : schema.columns) {
    Json entry = {{"name", column.name},
                  {"type", column.type},
                  {"mode", column.required ? "REQUIRED" : "OPTIONAL"}};
    if (!column.properties.empty()) entry["properties"] = column.properties;
    json["columns"].push_back(std::move(entry));
  }
  if (!schema.properties.empty()) json["properties"] = schema.properties;
  return json;
}

}  // namespace

ProvidedSchema ProvidedSchema::Parse(std::string_view text) {
  const Json document = ParseJson(text);
  CheckVersion(document);
  return SchemaOf(document);
}

std::string ProvidedSchema::ToText(const std::string& table_name) const {
  Json document = {{"table", table_name}, {"schema", ToJson(*this)}, {"version", kVersion}};
  if (table_name.empty()) document.erase("table");
  return document.dump(2);
}

FileTable FileTable::Parse(const std::string& text) {
  const Json document = ParseJson(text);
  CheckVersion(document);
  return {.format = Get<std::string>(document, "format"),
          .location = Get<std::string>(document, "location"),
          .options = StringMap(document, "options"),
          .schema = SchemaOf(document),
          .comment = GetOptional<std::string>(document, "comment"),
          .owner = Get<std::string>(document, "owner"),
          .revision = text};
}

std::string FileTable::ToText() const {
  Json document = {{"version", kVersion}, {"format", format},         {"location", location},
                   {"options", options},  {"schema", ToJson(schema)}, {"owner", owner}};
  if (comment) document["comment"] = *comment;
  return document.dump();
}

}  // namespace tarn::table
