#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "format/table/files/data_file.h"

namespace tarn::table {

// A condition on rows, used only to skip files. The default one is true for every row, which is
// also how to stand for a condition that cannot be expressed.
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
  TypeId type = TypeId::kUnknown;  // the field's; without it, partitions are not considered
  std::vector<Predicate> children;
};

// True of the rows that satisfy either.
Predicate Union(Predicate a, const Predicate& b);

// False only if no row of `file` can satisfy `predicate`. As in SQL here, NaN is the greatest
// float.
bool MayMatch(const Predicate& predicate, const DataFile& file);

// The values that one partition field has in a group of files.
struct PartitionRange {
  ColumnStats stats;
  bool all_null = false;
};

bool MayHold(std::span<const PartitionRange> ranges, const Partition& partition);

// Whether such a group may have a row that satisfies `predicate`, given a range for each field of
// `spec`.

bool MayMatch(const Predicate& predicate, const PartitionSpec& spec,
              std::span<const PartitionRange> ranges);

}  // namespace tarn::table
