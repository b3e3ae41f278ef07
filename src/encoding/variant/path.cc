#include "encoding/variant/path.h"

#include <algorithm>

#include "base/limits.h"
#include "base/numbers.h"
#include "base/text.h"

namespace tarn::variant {
namespace {

class PathParser {
 public:
  // Any of `separators` ends a path.
  PathParser(std::string_view text, std::string_view separators)
      : text_(text),
        rest_(text),
        separators_(separators),
        key_ends_(".[" + std::string(separators)) {}

  std::vector<Path> ParseAll() {
    std::vector<Path> paths;
    do {
      rest_ = Trim(rest_);
      paths.push_back(Parse());
      rest_ = Trim(rest_);
    } while (Take(','));
    if (!rest_.empty()) FailExpected("a comma");
    return paths;
  }

  Path Parse() {
    Expect('$');
    Path path;
    while (!rest_.empty() && separators_.find(rest_[0]) == std::string_view::npos) {
      if (path.size() == limits::kMaxVariantDepth) FailExpected("fewer steps, and must end");
      if (Take('.')) {
        path.emplace_back(BareKey());
        continue;
      }
      if (!Take('[')) FailExpected("'.' or '['");
      path.push_back(rest_.starts_with('\'') || rest_.starts_with('"') ? QuotedKey() : Index());
      Expect(']');
    }
    return path;
  }

 private:
  [[noreturn]] void FailExpected(std::string_view wanted) const {
    Fail(sqlstate::kBadParameter,
         "The variant path '{}' needs {} at character {}. A path is as in $.a['b c'][0].",
         Excerpt(text_), wanted, text_.size() - rest_.size() + 1);
  }

  bool Take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void Expect(char c) {
    if (!Take(c)) FailExpected(Format("'{}'", c));
  }

  std::string BareKey() {
    const std::string_view key = rest_.substr(0, rest_.find_first_of(key_ends_));
    if (key.empty()) FailExpected("a key");
    rest_.remove_prefix(key.size());
    return std::string(key);
  }

  Step QuotedKey() {
    const char quote = rest_[0];
    rest_.remove_prefix(1);
    std::string key;
    for (; !Take(quote); rest_.remove_prefix(1)) {
      if (rest_.empty()) FailExpected("a closing quote");
      if (rest_.size() > 1 && (rest_[1] == quote || rest_[1] == '\\')) Take('\\');
      key += rest_[0];
    }
    return key;
  }

  Step Index() {
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    const std::optional<int64_t> index = ParseInteger(digits);
    if (!index || *index > INT32_MAX) FailExpected("an index from 0, or a key in quotes,");
    rest_.remove_prefix(digits.size());
    return static_cast<uint32_t>(*index);
  }

  std::string_view text_;
  std::string_view rest_;
  std::string_view separators_;
  std::string key_ends_;
};

// Returns the position of `key` in an object. Writers disagree on the order of non-ASCII keys, so
// binary search only chooses where a linear search starts.
[[gnu::noinline]] std::optional<uint32_t> Search(const VariantMetadata& metadata,
                                                 std::string_view bytes, std::string_view key) {
  constexpr uint32_t kFew = 16;
  const Container object{Value(bytes)};
  uint32_t low = 0;
  for (uint32_t high = object.size(); high - low > kFew;) {
    const uint32_t middle = low + (high - low) / 2;
    (metadata.Key(object.IdAt(middle)) <= key ? low : high) = middle;
  }
  for (uint32_t tried = 0, i = low; tried < object.size(); ++tried) {
    if (IsSameKey(metadata.Key(object.IdAt(i)), key)) return i;
    if (++i == object.size()) i = 0;
  }
  return std::nullopt;
}

// Advances `bytes` to the field or element that `step` names. Returns false if that is missing.
template <size_t kSizes>
[[gnu::always_inline]] inline bool Descend(const VariantMetadata& metadata, const Step& step,
                                           std::array<uint32_t, kSizes>& last_positions,
                                           std::string_view& bytes) {
  const auto* key = std::get_if<std::string>(&step);
  const Value outer(bytes);
  if (outer.kind() != (key != nullptr ? VariantKind::kObject : VariantKind::kArray)) return false;
  const Container container(outer);
  uint32_t& position = last_positions[container.size() % kSizes];
  if (key == nullptr) {
    position = std::get<uint32_t>(step);
    if (position >= container.size()) return false;
  } else if (position >= container.size() ||
             !IsSameKey(metadata.Key(container.IdAt(position)), *key)) {
    const std::optional<uint32_t> found = Search(metadata, bytes, *key);
    if (!found) return false;
    position = *found;
  }
  bytes = container.BytesFrom(position);
  return true;
}

}  // namespace

Path ParsePath(std::string_view text) { return PathParser(text, "").Parse(); }

std::vector<Path> ParsePaths(std::string_view text) {
  return PathParser(Trim(text), ", ").ParseAll();
}

std::string FormatPath(const Path& path) {
  std::string text = "$";
  for (const Step& step : path) {
    const auto* key = std::get_if<std::string>(&step);
    if (key == nullptr) {
      text += Format("[{}]", std::get<uint32_t>(step));
    } else if (!key->empty() && key->find_first_of(".[]'\"\\, ") == std::string::npos) {
      text += "." + *key;
    } else {
      text += "[\"";
      for (const char c : *key)
        text += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
      text += "\"]";
    }
  }
  return text;
}

std::string_view PathFinder::Locate(const VariantMetadata& metadata, std::string_view bytes) {
  if (bytes.empty()) FailMalformed("a value is cut short");
  Positions* last = last_positions_.data();
  for (const Step& step : path_) {
    // The two branches are the same on purpose. Most objects are small, and the first branch lets
    // the compiler specialize Descend for their one-byte ids and offsets.
    if (bytes[0] == kObjectType) {
      if (!Descend(metadata, step, *last, bytes)) return {};
    } else if (!Descend(metadata, step, *last, bytes)) {
      return {};
    }
    ++last;
  }
  return bytes;
}

}  // namespace tarn::variant
