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

// A feature that a table property switches on.
struct Switch {
  const char* property;
  const char* feature;
};

constexpr Switch kAppendOnly{"delta.appendOnly", "appendOnly"};
constexpr Switch kChangeFeed{"delta.enableChangeDataFeed", "changeDataFeed"};
constexpr Switch kDeletionVectors{"delta.enableDeletionVectors", "deletionVectors"};
constexpr Switch kCommitTimestamps{"delta.enableInCommitTimestamps", "inCommitTimestamp"};
constexpr Switch kRowTracking{"delta.enableRowTracking", "rowTracking"};
constexpr Switch kTypeWidening{"delta.enableTypeWidening", "typeWidening"};

// A metaData action, as a protocol has it read.
struct Metadata : AnnotatedSchema {
  // `current` is the table's newest, if this is an earlier one.
  static Metadata FromJson(const Json& action, const Protocol& protocol,
                           const Metadata* current = nullptr);

  std::optional<std::string> Property(const std::string& key) const;
  bool IsOn(const Switch& option) const;
  bool is_mapped() const { return mapping != "none"; }

  Json action;
  Protocol protocol;
  std::string id;
  table::Properties properties;
  std::string mapping;  // "none", "name" or "id"
  table::PartitionSpecPtr spec;
};

}  // namespace tarn::delta
