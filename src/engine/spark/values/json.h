#pragma once

#include <deque>

#include "engine/duck/duckdb.h"

// JSON as Spark has it from Jackson. No other parser will do, since a text that Spark accepts must
// not become a null here: Jackson takes single quotes and control characters, and ignores whatever
// follows the first value.
namespace tarn::spark {

// One value of a document. Its members or elements follow it in the document's array.
struct JsonNode {
  enum Kind : uint8_t { kNull, kBoolean, kInteger, kFraction, kString, kArray, kObject };

  // Calls `visit` on each member or element.
  void ForEach(const auto& visit) const {
    for (const JsonNode* child = this + 1; child < this + size; child += child->size) visit(*child);
  }

  Kind kind;
  std::string_view key;   // Set for a member of an object.
  std::string_view text;  // A string's characters, or any other scalar as it was written.
  size_t size;            // Counts this node and all the nodes within it.
};

// Parses documents one at a time, and reuses its memory.
class JsonReader {
 public:
  enum Mode : uint8_t {
    kStandard,
    kPaths,    // As get_json_object: with single quotes, and control characters in strings.
    kSchemas,  // As from_json: with single quotes, NaN and Infinity.
  };

  explicit JsonReader(Mode mode) : mode_(mode) {}

  // Returns the first value of `text`, or null if that is malformed. The value lasts until the next
  // call, and points into `text`.
  const JsonNode* Read(std::string_view text);
  // The text after the value that Read returned.
  std::string_view rest() const { return rest_; }

 private:
  void SkipSpace();
  bool Take(char c);
  bool ReadValue(std::string_view key, int depth);
  bool ReadChildren(char close, int depth);
  std::optional<std::string_view> ReadString();
  bool ReadEscape(std::string& text);
  std::optional<JsonNode::Kind> ReadWord(bool is_root);

  Mode mode_;
  std::string_view rest_;
  std::vector<JsonNode> nodes_;
  std::deque<std::string> unescaped_;
};

// Appends a string in quotes. Jackson escapes the characters above U+FFFF when it writes bytes, as
// for get_json_object, but not when it writes characters, as for to_json.
void AppendQuoted(std::string_view text, std::string& out, bool escapes_pairs = false);

// Appends a finite number, or else its name in quotes.
template <typename T>
void AppendJsonReal(T number, std::string& out);

// Appends a value without spaces, as Jackson copies it.
void AppendCopy(const JsonNode& node, std::string& out, bool escapes_pairs = true);

}  // namespace tarn::spark
