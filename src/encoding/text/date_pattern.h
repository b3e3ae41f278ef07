#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace tarn::text {

// A pattern of Java's DateTimeFormatter, with English names; or epoch_seconds, epoch_millis,
// epoch_micros or epoch_nanos. Thread-safe.
class DatePattern {
 public:
  // Fails on a letter that it does not know, and on a pattern that leaves a value in doubt.
  explicit DatePattern(std::string pattern);

  // Without a date, the moment is on the first day of 1970.
  std::optional<Timestamp> Parse(std::string_view text) const;

  const std::string& text() const { return text_; }
  bool has_date() const { return Has("yuY") || nanos_per_unit_ > 0; }
  bool is_count() const { return nanos_per_unit_ > 0; }

 private:
  struct Token {
    char letter;  // or a bracket, or 0 for a literal
    int count;    // of the letter; the literal's character
  };
  struct Parts;

  void Tokenize();
  bool Has(std::string_view letters) const;
  // Up to the end of the section that `at` is in, to which it moves in any case.
  bool Match(size_t& at, Parts& parts) const;
  bool Take(size_t at, Parts& parts) const;

  std::string text_;
  std::vector<Token> tokens_;
  int64_t nanos_per_unit_ = 0;
};

}  // namespace tarn::text
