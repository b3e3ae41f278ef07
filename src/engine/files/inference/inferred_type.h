#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "format/table/schema/schema.h"

namespace tarn::files {

// Finds a column's index by name, ignoring case. Records mostly repeat one order of names, so Find
// first tries the name that follows its last result. Not thread-safe, even for Find.
class NameIndex {
 public:
  std::optional<size_t> Find(std::string_view name);
  size_t Add(std::string_view name);

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> positions_;
  size_t next_ = 0;
};

// What schema inference has seen of one column, struct field or list element, from which a type is
// then chosen. Nested values form a tree, whose root stands for the whole record. Each thread fills
// a separate tree, and the trees are then merged.
class InferredType {
 public:
  // The kinds of value, as bits of a set.
  enum Kind : uint32_t {
    kBoolean = 1 << 0,
    kInteger = 1 << 1,
    kWideInteger = 1 << 2,  // Too long for a double.
    kHugeInteger = 1 << 3,  // Too long for a bigint.
    kFraction = 1 << 4,
    kDate = 1 << 5,
    kTimestamp = 1 << 6,
    kZonedTimestamp = 1 << 7,
    kNanoseconds = 1 << 8,
    kText = 1 << 9,
    kObject = 1 << 10,
    kArray = 1 << 11,
    kPadded = 1 << 12,        // Text such as 007.
    kLocalNumber = 1 << 13,   // Text such as 1.234,5.
    kLocalDate = 1 << 14,     // Text such as 1/2/2026.
    kLocalTime = 1 << 15,     // A kLocalDate that has a time of day.
    kLongFraction = 1 << 16,  // A fraction that a double would print with other digits.
    kCode = 1 << 17,          // Text such as 12E3, which may be a code or a number.
    kNonFinite = 1 << 18,     // NaN or an infinity.
    // NaN without quotes in JSON, which Python writes for a missing value of any type.
    kBareNan = 1 << 19,
    // A date outside the range of nanosecond timestamps.
    kOutsideNanosRange = 1 << 20,
  };

  // The first value of some kind, and where it was found, for a message.
  struct Example {
    explicit operator bool() const { return !text.empty(); }
    // As in "'a.csv', line 7".
    std::string Location() const;

    std::string text;
    int64_t line = 0;  // 0 if the line is unknown.
    std::string file;
    uint64_t rank = 0;
  };

  // Counts that tell a column of text from a column of numbers or dates with a stray word, such as
  // n/a.
  struct ValueCounts {
    int64_t typed = 0;  // Numbers and dates.
    int64_t texts = 0;
    Example first_text;
    bool texts_differ = false;  // Counting stops once two different texts have been seen.
  };

  // The kinds of the number in `text`. Returns 0 if `text` is not a number, or would print
  // differently as a number, as 007 would.
  static int OfNumber(std::string_view text);
  // Like OfNumber, for formats such as CSV in which any value may be text.
  static int OfNumberInText(std::string_view text);
  // The kinds of a string, which is either text or an ISO date or timestamp.
  static int OfString(std::string_view text);

  // Records that a value of these kinds was seen.
  void See(int kinds) { kinds_ |= kinds; }
  // Records the number's count of digits as well as its `kinds`.
  void SeeNumber(int kinds, std::string_view text, int64_t line = 0);
  // Keeps `number` as an example if it is the first that a DOUBLE column would round.
  void SeeIfRounded(std::string_view number, int64_t line);
  // Records a type that a file declares.
  void See(const table::Type& type);
  int kinds() const { return kinds_; }
  // The field called `name`, which is added if it is new. Adding a field invalidates references to
  // the other fields.
  InferredType& Field(std::string_view name);
  // The field called `name`, or null if no file has that field.
  const InferredType* Find(std::string_view name);
  InferredType& Element();
  // Adds what `other` saw in `file`. `rank` says where in the files that was, and decides the order
  // of fields.
  void Merge(const InferredType& other, uint64_t rank, const std::string& file);
  // The type that holds values of all these `kinds`, or nothing if no one type does.
  std::optional<table::Type> TypeFor(int kinds) const;

  // Turns inference off wherever `fields` have a variant, because a variant holds any value.
  void SkipVariants(std::span<const table::Field> fields);
  bool is_skipped() const { return is_skipped_; }

  // Fails if a table's `field` would lose leading zeros or digits of the values that were seen.
  void CheckLossless(const table::Field& field);

  // The fields, with the narrowest types that lose nothing. The `declared` fields come first and
  // keep their types, and the rest follow in the order in which they were first seen. Values that
  // no one type holds become text if `all_is_text` is set, and a variant otherwise.
  std::vector<table::Field> Fields(std::span<const table::Field> declared, bool all_is_text) const;

  // A bit for each of the known date formats that fits every date seen.
  uint32_t date_formats = UINT32_MAX;
  ValueCounts counts;

 private:
  table::Type Resolve(const table::Type& declared, bool all_is_text) const;
  void Widen(const table::Type& type);

  std::optional<table::Type> TypeForNumbers(int kinds) const;
  void CheckLossless(const table::Type& type, const std::string& column);

  void SkipVariants(const table::Type& type);

  int kinds_ = 0;
  int64_t whole_digits_ = 0;  // The most digits that a number has before its point.
  int64_t scale_ = 0;         // The most digits that a number has after its point.
  Example rounded_;           // A number that no double equals.
  bool is_skipped_ = false;
  // The type that files declare, unless that is a struct or a list.
  std::optional<table::Type> type_;
  std::string name_;                                 // The field's name, as it was first spelt.
  std::pair<uint64_t, size_t> rank_{UINT64_MAX, 0};  // Where the field was first seen.
  NameIndex names_;
  std::vector<InferredType> fields_;
  std::vector<InferredType> element_;  // Has one item if a list was seen.
};

}  // namespace tarn::files
