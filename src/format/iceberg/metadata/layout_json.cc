#include "format/iceberg/metadata/layout_json.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "format/table/counters.h"
#include "format/table/schema/alter.h"

namespace tarn::iceberg {
namespace {

using table::PartitionField;
using table::Transform;

constexpr int kFirstPartitionId = 1000;

// A transform of several columns has no "source-id". Tarn knows no such transform.
std::pair<int, Transform> SourceAndTransform(const Json& field) {
  const auto source = GetOptional<int>(field, "source-id");
  if (!source) return {0, {Transform::kUnknown}};
  return {*source, Transform::Parse(Get<std::string>(field, "transform"))};
}

}  // namespace

table::PartitionSpec SpecFromJson(int id, const Json& fields, const FindColumn& find_column) {
  table::PartitionSpec spec{id};
  for (const Json& json : fields) {
    const auto [source_id, transform] = SourceAndTransform(json);
    const table::Field* source = find_column(source_id);
    const int implied_id = kFirstPartitionId + static_cast<int>(spec.fields.size());
    spec.fields.push_back(
        {.source_id = source_id,
         .transform = transform,
         .name = Get<std::string>(json, "name"),
         .id = GetOptional<int>(json, "field-id").value_or(implied_id),
         .type = transform.ResultType(source != nullptr ? source->type : table::Type())});
  }
  return spec;
}

Json SpecFieldsToJson(const std::vector<PartitionField>& fields) {
  Json json = Json::array();
  for (const PartitionField& field : fields) {
    json.push_back({{"name", field.name},
                    {"transform", field.transform.ToString()},
                    {"source-id", field.source_id},
                    {"field-id", field.id}});
  }
  return json;
}

table::SortOrder SortOrderFromJson(const Json& json) {
  table::SortOrder order{Get<int>(json, "order-id")};
  for (const Json& field : ArrayMember(json, "fields")) {
    const auto [source_id, transform] = SourceAndTransform(field);
    order.fields.push_back({.source_id = source_id,
                            .transform = transform,
                            .descending = Get<std::string>(field, "direction") == "desc",
                            .nulls_first = Get<std::string>(field, "null-order") == "nulls-first"});
  }
  return order;
}

void SetPartitioning(Json& document, const table::Schema& schema,
                     std::vector<PartitionField> fields) {
  std::vector<PartitionField> known;
  int spec_id = 0;
  for (const Json& spec : ArrayMember(document, "partition-specs")) {
    const auto none = [](int) { return nullptr; };
    std::ranges::copy(SpecFromJson(0, ArrayMember(spec, "fields"), none).fields,
                      std::back_inserter(known));
    spec_id = std::max(spec_id, table::IdAfter(Get<int>(spec, "spec-id"), "spec-id"));
  }
  int last_id = GetOptional<int>(document, "last-partition-id").value_or(kFirstPartitionId - 1);
  for (const PartitionField& field : known) last_id = std::max(last_id, field.id);
  for (PartitionField& field : fields) {
    if (field.id != 0) continue;
    const auto same = [&](const PartitionField& other) {
      return other.source_id == field.source_id && other.transform == field.transform;
    };
    if (std::ranges::count_if(fields, same) > 1) {
      Fail(sqlstate::kDuplicateColumn, "The partition field {} of '{}' is given twice",
           field.transform.ToString(), Join(table::PathOf(schema, field.source_id), "."));
    }
    const auto old = std::ranges::find_if(known, [&](const PartitionField& other) {
      return same(other) && (field.name.empty() || field.name == other.name);
    });
    if (old != known.end()) {
      field = *old;
      continue;
    }
    field.id = last_id = table::IdAfter(last_id, "last-partition-id");
    if (field.name.empty()) field.name = table::DefaultPartitionName(schema, field, spec_id > 0);
    while (std::ranges::count(known, field.name, &PartitionField::name) > 0) {
      field.name += Format("_{}", field.id);
    }
    known.push_back(field);
  }
  document["last-partition-id"] = last_id;
  const Json json = SpecFieldsToJson(fields);
  for (const Json& spec : ArrayMember(document, "partition-specs")) {
    // Unlike Json, nlohmann::json ignores the order of keys when it compares.
    if (nlohmann::json(ArrayMember(spec, "fields")) != nlohmann::json(json)) continue;
    document["default-spec-id"] = Get<int>(spec, "spec-id");
    return;
  }
  document["partition-specs"].push_back({{"spec-id", spec_id}, {"fields", json}});
  document["default-spec-id"] = spec_id;
}

void RenameClashingPartitionFields(Json& document, const table::Schema& schema) {
  for (Json& spec : document["partition-specs"]) {
    for (Json& field : spec["fields"]) {
      const auto [source_id, transform] = SourceAndTransform(field);
      const auto clashes = [&](const table::Field& column) {
        const bool may_share_name =
            column.id == source_id &&
            (transform.kind == Transform::kIdentity || transform.kind == Transform::kVoid);
        return field["name"] == column.name && !may_share_name;
      };
      while (std::ranges::any_of(schema.fields, clashes)) {
        field["name"] =
            Format("{}_{}", Get<std::string>(field, "name"), Get<int>(field, "field-id"));
      }
    }
  }
}

}  // namespace tarn::iceberg
