#include "format/delta/metadata/metadata.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/options.h"
#include "base/text.h"

namespace tarn::delta {
namespace {

table::PartitionSpecPtr ReadSpec(const Json& action, const table::Schema& schema) {
  auto spec = std::make_shared<table::PartitionSpec>();
  for (const Json& name : ArrayMember(action, "partitionColumns")) {
    const auto position =
        table::FindField(schema.fields, As<std::string>(name, "partitionColumns"));
    if (!position || schema.fields[*position].type.id >= table::TypeId::kVariant) {
      Fail(sqlstate::kCorrupt, "it is partitioned by {}, which is not a column of a primitive type",
           Excerpt(name.dump()));
    }
    const table::Field& column = schema.fields[*position];
    spec->fields.push_back(
        {.source_id = column.id, .name = column.name, .id = column.id, .type = column.type});
  }
  return spec;
}

// The field ids of the primary key, from its comma-separated column names. Empty if another engine
// has since renamed a key column, or made it nullable.
std::vector<int> ReadKey(const std::string& names, const table::Schema& schema) {
  std::vector<int> ids;
  for (const std::string& name : Split(names, ',')) {
    const auto position = table::FindField(schema.fields, name);
    if (!position || !schema.fields[*position].required) return {};
    ids.push_back(schema.fields[*position].id);
  }
  return ids;
}

}  // namespace

DeltaMetadata DeltaMetadata::FromJson(const Json& action, const Protocol& protocol,
                                      const DeltaMetadata* current) {
  DeltaMetadata metadata{
      .action = action, .protocol = protocol, .id = Get<std::string>(action, "id")};
  if (const Json* format = FindMember(action, "format")) {
    const std::string provider = GetOptional<std::string>(*format, "provider").value_or("parquet");
    if (provider != "parquet")
      Fail(sqlstate::kUnsupported, "its files are {}, not Parquet", Excerpt(provider));
  }
  metadata.properties = StringMap(action, "configuration");
  metadata.mapping = protocol.Has("columnMapping")
                         ? Lower(metadata.Property(kMappingKey).value_or("none"))
                         : "none";
  if (metadata.is_mapped() && metadata.mapping != "name" && metadata.mapping != "id") {
    Fail(sqlstate::kUnsupported, "the column mapping mode '{}' is not supported",
         Excerpt(metadata.mapping));
  }
  const int64_t mapped_ids = ParseInteger(metadata.Property(kLastIdKey).value_or("")).value_or(0);
  const auto last_id = static_cast<int>(
      std::clamp<int64_t>(mapped_ids, current != nullptr ? current->last_id : 0, 1 << 29));
  static_cast<AnnotatedSchema&>(metadata) =
      SchemaFromJson(ParseJson(Get<std::string>(action, "schemaString")), metadata.is_mapped(),
                     last_id, current != nullptr ? &current->schema : nullptr);
  metadata.spec = ReadSpec(action, metadata.schema);
  if (const auto key = metadata.Property(kPrimaryKeyKey))
    metadata.schema.key_ids = ReadKey(*key, metadata.schema);
  return metadata;
}

std::optional<std::string> DeltaMetadata::Property(const std::string& key) const {
  return FindText(properties, key);
}

bool DeltaMetadata::IsOn(const FeatureSwitch& option) const {
  return protocol.Has(option.feature) &&
         EqualsFolded(Property(option.property).value_or(""), "true");
}

}  // namespace tarn::delta
