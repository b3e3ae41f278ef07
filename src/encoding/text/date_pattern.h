#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace tarn::text {

// Parses dates and times by a pattern of Java's DateTimeFormatter, with English names of months and
// days. The pattern may instead be epoch_seconds, epoch_millis, epoch_micros or epoch_nanos.
// Thread-safe.
class DatePattern {
 public:
  // Fails on an unknown letter, and on an ambiguous pattern, such as hh without AM or PM.
  explicit DatePattern(std::string pattern);

  // Returns nothing unless all of `text` matches. A time without a date falls on 1970-01-01.
  std::optional<Timestamp> Parse(std::string_view text) const;

  const std::string& text() const { return text_; }
  bool has_date() const { return Has("yuY") || nanos_per_unit_ > 0; }
  // Whether the pattern is one of the epoch_ names.
  bool is_epoch() const { return nanos_per_unit_ > 0; }

 private:
  // A run of one pattern letter, a bracket of an optional section, or a literal character.
  struct Token {
    char letter;  // The letter or the bracket, or 0 for a literal.
    int count;    // The length of the run, or the literal's character.
  };
  struct Parts;

  void Tokenize();
  bool Has(std::string_view letters) const;
  // Matches the tokens from `at` to the end of their section. If the section is optional, `at`
  // moves to its closing bracket whether or not the text matches.
  bool Match(size_t& at, Parts& parts) const;
  // Matches the single token at `at`.
  bool Take(size_t at, Parts& parts) const;

  std::string text_;
  std::vector<Token> tokens_;
  int64_t nanos_per_unit_ = 0;  // 0 unless the pattern is one of the epoch_ names.
};

}  // namespace tarn::text
