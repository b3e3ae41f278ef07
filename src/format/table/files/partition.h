#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/table/schema/schema.h"

// How rows are grouped into files and ordered within them. A format that has fewer transforms than
// Iceberg refuses the others.
namespace tarn::table {

struct Transform {
  enum Kind : uint8_t {
    kIdentity,
    kBucket,
    kTruncate,
    kYear,
    kMonth,
    kDay,
    kHour,
    kVoid,
    kUnknown,  // says nothing to a reader, and cannot be written
  };

  // Reads "day" or "bucket[16]".
  static Transform Parse(std::string_view text);
  std::string ToString() const;

  bool Accepts(TypeId source) const;
  Type ResultType(const Type& source) const;

  // For a source that it accepts. Nothing if the result does not fit its type.
  std::optional<Int128> OfInteger(Int128 value, TypeId source) const;
  int Bucket(std::string_view bytes) const;
  std::string_view Prefix(std::string_view bytes, TypeId source) const;
  std::optional<Literal> Of(const Literal& value, TypeId source) const;

  bool operator==(const Transform&) const = default;

  Kind kind = kIdentity;
  int width = 0;  // the number of buckets, or what to truncate to
};

struct PartitionField {
  int source_id = 0;
  Transform transform;
  std::string name;  // empty, like the rest, until the field is part of a table
  int id = 0;
  Type type;  // of its values
};

struct PartitionSpec {
  int id = 0;
  std::vector<PartitionField> fields;

  bool is_partitioned() const;
};

using PartitionSpecPtr = std::shared_ptr<const PartitionSpec>;

// A value for each field of a spec.
using Partition = std::vector<Literal>;

// Bytes that are equal exactly when the specs and the partitions are. `spec` may be null.
std::string PartitionKey(const PartitionSpec* spec, const Partition& partition);

struct SortField {
  int source_id = 0;
  Transform transform;
  bool descending = false;
  bool nulls_first = true;
};

struct SortOrder {
  int id = 0;
  std::vector<SortField> fields;
};

}  // namespace tarn::table
