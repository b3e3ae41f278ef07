#pragma once

#include <optional>
#include <string>

#include "format/delta/metadata/protocol.h"
#include "format/delta/metadata/schema_json.h"
#include "format/table/table.h"

namespace tarn::delta {

constexpr const char* kMappingKey = "delta.columnMapping.mode";
constexpr const char* kShreddingSwitch = "delta.enableVariantShredding";
constexpr const char* kLastIdKey = "delta.columnMapping.maxColumnId";
constexpr const char* kPrimaryKeyKey = "tarn.primary-key";
constexpr const char* kOwnerKey = "tarn.owner";
constexpr const char* kRowIdColumnKey = "delta.rowTracking.materializedRowIdColumnName";
constexpr const char* kRowVersionColumnKey =
    "delta.rowTracking.materializedRowCommitVersionColumnName";
constexpr std::string_view kConstraintPrefix = "delta.constraints.";

// A table feature, and the table property that enables it.
struct FeatureSwitch {
  const char* property;
  const char* feature;
};

constexpr FeatureSwitch kAppendOnly{"delta.appendOnly", "appendOnly"};
constexpr FeatureSwitch kChangeFeed{"delta.enableChangeDataFeed", "changeDataFeed"};
constexpr FeatureSwitch kDeletionVectors{"delta.enableDeletionVectors", "deletionVectors"};
constexpr FeatureSwitch kCommitTimestamps{"delta.enableInCommitTimestamps", "inCommitTimestamp"};
constexpr FeatureSwitch kRowTracking{"delta.enableRowTracking", "rowTracking"};
constexpr FeatureSwitch kTypeWidening{"delta.enableTypeWidening", "typeWidening"};

// A parsed metaData action, with the protocol under which it was read.
struct DeltaMetadata : AnnotatedSchema {
  // When parsing an earlier version's action, pass the table's latest metadata as `current`, so
  // that a column has the same field id in both.
  static DeltaMetadata FromJson(const Json& action, const Protocol& protocol,
                                const DeltaMetadata* current = nullptr);

  std::optional<std::string> Property(const std::string& key) const;
  // Whether the protocol supports the feature and the property enables it.
  bool IsOn(const FeatureSwitch& option) const;
  bool is_mapped() const { return mapping != "none"; }

  Json action;
  Protocol protocol;
  std::string id;
  table::Properties properties;
  std::string mapping;  // The column mapping mode: "none", "name" or "id".
  table::PartitionSpecPtr spec;
};

}  // namespace tarn::delta
