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

// An Iceberg partition transform: a function from a column's value to a partition value.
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
    kUnknown,  // A reader cannot prune by it, and a writer cannot compute it.
  };

  // Parses text such as "day" or "bucket[16]". Text that names no transform gives kUnknown.
  static Transform Parse(std::string_view text);
  std::string ToString() const;

  bool Accepts(TypeId source) const;
  Type ResultType(const Type& source) const;

  // These apply the transform, which must accept the source type. OfInteger is for any type that is
  // held as an integer, Bucket and Prefix are for strings and bytes, and Of is for any value.
  // Nothing is returned if the result does not fit its type.
  std::optional<Int128> OfInteger(Int128 value, TypeId source) const;
  int Bucket(std::string_view bytes) const;
  std::string_view Prefix(std::string_view bytes, TypeId source) const;
  std::optional<Literal> Of(const Literal& value, TypeId source) const;

  bool operator==(const Transform&) const = default;

  Kind kind = kIdentity;
  int width = 0;  // The number of buckets, or the width to truncate to.
};

// One field of a partition spec: a transform of the column whose field id is `source_id`.
struct PartitionField {
  int source_id = 0;
  Transform transform;
  // The name, the id and the type may be unset until the field is part of a table.
  std::string name;
  int id = 0;
  Type type;  // The type of the partition values.
};

// One way of partitioning a table. Files keep the spec under which they were written.
struct PartitionSpec {
  int id = 0;
  std::vector<PartitionField> fields;

  // False if the spec has no fields, or only void transforms.
  bool is_partitioned() const;
};

using PartitionSpecPtr = std::shared_ptr<const PartitionSpec>;

// A value for each field of a spec.
using Partition = std::vector<Literal>;

// A map key for a partition. Two keys are equal exactly when the spec ids and the values are equal.
// `spec` may be null.
std::string PartitionKey(const PartitionSpec* spec, const Partition& partition);

// One key of a sort order: a transform of the column whose field id is `source_id`.
struct SortField {
  int source_id = 0;
  Transform transform;
  bool descending = false;
  bool nulls_first = true;
};

// The order in which a table asks writers to put the rows of each file. It has no fields if the
// table is unsorted.
struct SortOrder {
  int id = 0;
  std::vector<SortField> fields;
};

}  // namespace tarn::table
