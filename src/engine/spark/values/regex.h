#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct pcre2_real_code_8;
struct pcre2_real_match_data_8;

namespace tarn::spark {

// A regular expression in Java's syntax, and its latest match. PCRE2 runs the expression, since RE2
// has no lookaround, which even Java's $ needs. Copies share the compiled code, and each copy may
// be used by one thread.
class Regex {
 public:
  // Fails on syntax that is invalid, or whose meaning has not been compared with Java's.
  explicit Regex(std::string_view pattern);
  Regex(const Regex& other) : Regex(other.pattern_, other.code_) {}
  Regex& operator=(const Regex&) = delete;

  // A regular expression that matches what a pattern of LIKE does.
  static std::string FromLike(std::string_view pattern, std::string_view escape);

  // Finds the first match in `text`, or the match after the latest. `text` must outlive the match.
  bool Find(std::string_view text, size_t start = 0);
  bool FindNext();

  bool is_empty() const { return pattern_.empty(); }
  int group_count() const;
  // Returns nothing if the group took no part in the match.
  std::optional<std::string_view> Group(int number) const;
  size_t start() const;
  size_t end() const;

  // Appends `replacement`, in which $1 and ${name} stand for groups of the match.
  void AppendReplacement(std::string_view replacement, std::string& out) const;

 private:
  Regex(std::string_view pattern, std::shared_ptr<pcre2_real_code_8> code);

  std::string pattern_;
  std::shared_ptr<pcre2_real_code_8> code_;
  std::shared_ptr<pcre2_real_match_data_8> match_;
  std::string_view text_;
};

}  // namespace tarn::spark
