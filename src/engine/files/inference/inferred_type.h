#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "format/table/schema/schema.h"

namespace tarn::files {

// Finds a column by name, in any case. Records mostly repeat one order, which is tried first.
class NameIndex {
 public:
  std::optional<size_t> Find(std::string_view name);
  size_t Add(std::string_view name);

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> positions_;
  size_t next_ = 0;
};

// What has been seen at one place in the records: a column, a field, or a list's elements.
class InferredType {
 public:
  enum Kind : uint32_t {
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
    kPadded = 1 << 12,        // text such as 007
    kLocalNumber = 1 << 13,   // text such as 1.234,5
    kLocalDate = 1 << 14,     // text such as 1/2/2026
    kLocalTime = 1 << 15,     // with a time of day
    kLongFraction = 1 << 16,  // a double would print with other digits
    kCode = 1 << 17,          // text such as 12E3, which may be a number
    kNonFinite = 1 << 18,     // NaN or an infinity
    kBareNan = 1 << 19,  // JSON's NaN without quotes, which Python writes for a gap of any type
    kDistant = 1 << 20,  // a date outside the range of nanosecond timestamps
  };

  // The first value of some sort, for a message.
  struct Example {
    explicit operator bool() const { return !text.empty(); }
    // As in "'a.csv', line 7".
    std::string Place() const;

    std::string text;
    int64_t line = 0;  // 0 if it is not known
    std::string file;
    uint64_t rank = 0;
  };

  // Tells a column of text from one of numbers or dates that has a stray word, such as n/a.
  struct Census {
    int64_t typed = 0;
    int64_t texts = 0;
    Example first_text;
    bool texts_differ = false;  // then the counting stops
  };

  // The kinds of a number, or 0 if `text` is none or would not print the same as one, like 007.
  static int OfNumber(std::string_view text);
  // The same in a format where anything may be text.
  static int OfNumberInText(std::string_view text);
  // Text, or an ISO date or timestamp.
  static int OfString(std::string_view text);

  void See(int kinds) { kinds_ |= kinds; }
  // Notes the number's digits as well as its `kinds`.
  void SeeNumber(int kinds, std::string_view text, int64_t line = 0);
  // Notes a number if a DOUBLE column would round it.
  void SeeIfRounded(std::string_view number, int64_t line);
  // For a file that declares it.
  void See(const table::Type& type);
  int kinds() const { return kinds_; }
  InferredType& Field(std::string_view name);
  // Null if no file has it.
  const InferredType* Find(std::string_view name);
  InferredType& Element();
  // `rank` is the place in the files of what `other` saw, and settles the order of fields.
  void Merge(const InferredType& other, uint64_t rank, const std::string& file);
  // The type that holds the values of those `kinds`. Nothing if they disagree.
  std::optional<table::Type> TypeFor(int kinds) const;

  // Has nothing be seen where `fields` have variants, which take anything.
  void SkipVariants(std::span<const table::Field> fields);
  bool is_skipped() const { return is_skipped_; }

  // Fails if a table's `field` would lose leading zeros or digits of the values that were seen.
  void RefuseLoss(const table::Field& field);

  // The fields of the narrowest types that lose nothing: `declared` first, with its own types,
  // then the others as they were first seen. Values that no one type holds make text if
  // `all_is_text`, and else a variant.
  std::vector<table::Field> Fields(std::span<const table::Field> declared, bool all_is_text) const;

  uint32_t date_spellings = UINT32_MAX;  // a bit for each that fits all the dates
  Census census;

 private:
  table::Type Resolve(const table::Type& declared, bool all_is_text) const;
  void Widen(const table::Type& type);

  std::optional<table::Type> TypeForNumbers(int kinds) const;
  void RefuseLoss(const table::Type& type, const std::string& column);

  void SkipVariants(const table::Type& type);

  int kinds_ = 0;
  int64_t whole_digits_ = 0;  // the most that a number has before its point
  int64_t scale_ = 0;         // the most after it
  Example rounded_;           // a number that no double equals
  bool is_skipped_ = false;
  std::optional<table::Type> type_;  // that files declare, unless it is a struct or a list
  std::string name_;                 // of a field, as it is first spelt
  std::pair<uint64_t, size_t> rank_{UINT64_MAX, 0};
  NameIndex names_;
  std::vector<InferredType> fields_;
  std::vector<InferredType> element_;  // none or one
};

}  // namespace tarn::files
