#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "table/schema.h"

namespace tarn::files {

// Finds a column by name, in any case. Records mostly repeat one order, which is tried first.
class NameIndex {
 public:
  std::optional<size_t> Find(std::string_view name);
  size_t Add(std::string_view name);
  const std::string& name(size_t position) const { return names_[position]; }

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> positions_;
  size_t next_ = 0;
};

// What has been seen at one place in the records: a column, a field, or a list's elements.
class Shape {
 public:
  enum Kind : uint16_t {
    kBoolean = 1 << 0,
    kInteger = 1 << 1,
    kWideInteger = 1 << 2,  // too long for a double
    kHugeInteger = 1 << 3,  // too long for a bigint
    kFraction = 1 << 4,
    kDate = 1 << 5,
    kTimestamp = 1 << 6,
    kZonedTimestamp = 1 << 7,
    kNanoseconds = 1 << 8,
    kText = 1 << 9,
    kObject = 1 << 10,
    kArray = 1 << 11,
    kPadded = 1 << 12,  // text such as 007
  };

  // The kinds of a number, or 0 if `text` is none or would not print the same as one, like 007.
  static int OfNumber(std::string_view text);
  // Text, or an ISO date or timestamp.
  static int OfString(std::string_view text);

  void See(int kinds) { kinds_ |= kinds; }
  Shape& Field(std::string_view name);
  Shape& Element();
  void Merge(const Shape& other);

  // Fails if `field` is an integer and its values have leading zeros, which would be lost.
  void RefusePadded(const table::Field& field);

  // The fields of the narrowest types that lose nothing: `declared` first, with its own types,
  // then the others as they were first seen. Values that no one type holds make text if
  // `all_is_text`, and else an error.
  std::vector<table::Field> Fields(std::span<const table::Field> declared, bool all_is_text,
                                   const std::string& parent = "") const;

 private:
  table::Type Resolve(const table::Type& declared, bool all_is_text, const std::string& path) const;

  int kinds_ = 0;
  NameIndex names_;
  std::vector<Shape> fields_;
  std::vector<Shape> element_;  // none or one
};

}  // namespace tarn::files
