#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "format/table/files/data_file.h"

namespace tarn::table {

// A condition on rows, used only to skip files. The default predicate is true of every row, so it
// also stands for a condition that cannot be expressed.
struct Predicate {
  enum class Op : uint8_t {
    kAnd,
    kOr,
    kIsNull,
    kNotNull,
    kEqual,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
  };

  static Predicate False() { return {Op::kOr}; }
  bool is_false() const { return op == Op::kOr && children.empty(); }

  Op op = Op::kAnd;
  int field_id = 0;
  Literal value;
  TypeId type = TypeId::kUnknown;  // The field's type. If unknown, partitions are not pruned.
  std::vector<Predicate> children;
};

// The predicate `a` OR `b`.
Predicate Union(Predicate a, const Predicate& b);

// False only if no row of `file` can satisfy `predicate`. As in Tarn's SQL, NaN is greater than
// every other float.
bool MayMatch(const Predicate& predicate, const DataFile& file);

// The range of one partition field's values in a group of files, such as an Iceberg manifest.
struct PartitionRange {
  ColumnStats stats;
  bool all_null = false;
};

// Whether a group of files with those `ranges` may have a file of `partition`.
bool MayHold(std::span<const PartitionRange> ranges, const Partition& partition);

// Whether a group of files may have a row that satisfies `predicate`. `ranges` has the group's
// range for each field of `spec`.
bool MayMatch(const Predicate& predicate, const PartitionSpec& spec,
              std::span<const PartitionRange> ranges);

}  // namespace tarn::table
