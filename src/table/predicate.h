#pragma once

#include <cstdint>
#include <vector>

#include "table/data_file.h"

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

  Op op = Op::kAnd;
  int field_id = 0;
  Literal value;
  std::vector<Predicate> children;
};

// False only if no row of `file` can satisfy `predicate`. As in SQL here, NaN is the greatest
// float.
bool MayMatch(const Predicate& predicate, const DataFile& file);

}  // namespace tarn::table
