#pragma once

#include "engine/spark/values/calendar.h"

namespace tarn::spark {

// A pattern of Java's DateTimeFormatter, such as yyyy-MM-dd'T'HH:mm, exactly as strict as Spark
// makes it. text::DatePattern, by contrast, is for files: it is lenient about widths, and refuses
// patterns that lose information. Thread-safe.
class TimePattern {
 public:
  enum Use : uint8_t { kPrint, kRead };

  // Fails if Spark would, or if the pattern has a letter that Tarn does not support.
  TimePattern(std::string_view pattern, Use use);

  std::string Print(int64_t instant, const Zone& zone) const;
  // Returns nothing unless all of `text` matches and is a valid time.
  std::optional<WrittenTimestamp> Read(std::string_view text, const Zone& session) const;

 private:
  // A run of one letter, a bracket of an optional section, or a literal character.
  struct Token {
    // Whether the token is a number of a fixed width, or 0.
    int FixedWidth() const;
    bool is_number() const;

    char letter;  // 0 for a literal.
    int count;    // The length of the run, or the literal's character.
  };
  class Reader;

  static void PrintToken(const Token& token, int64_t local, int64_t offset, std::string& text);

  std::vector<Token> tokens_;
};

}  // namespace tarn::spark
