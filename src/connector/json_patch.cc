#include "connector/json_patch.h"

#include <algorithm>
#include <span>

#include "base/json.h"
#include "base/text.h"

namespace tarn::connector {
namespace {

// An element of an array, or a member of an object. A parser would change the digits of numbers, so
// both parts stay text.
struct JsonItem {
  std::string_view key;  // Quoted. Empty in an array.
  std::string_view value;
};

[[noreturn]] void FailUnfitPatch() {
  Fail(sqlstate::kMustCopy, "The log edits a part of a JSON value that the value lacks");
}

std::vector<JsonItem> SplitContainer(std::string_view text) {
  std::vector<JsonItem> items;
  std::string_view key;
  size_t start = 1;
  for (size_t i = 0, depth = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i) i += text[i] == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      ++depth;
    } else if (depth == 1 && (c == ':' || c == ',' || c == ']' || c == '}')) {
      const std::string_view piece = Trim(text.substr(start, i - start));
      start = i + 1;
      if (c == ':') key = piece;
      if (c != ':' && !piece.empty()) items.push_back({.key = key, .value = piece});
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  return items;
}

std::string JoinContainer(std::span<const JsonItem> items, bool is_object) {
  std::string text = is_object ? "{" : "[";
  for (const JsonItem& item : items) {
    if (&item != items.data()) text += ", ";
    if (is_object) text.append(item.key).append(": ");
    text += item.value;
  }
  return text + (is_object ? '}' : ']');
}

// Returns the index of the item that `step` names, or else where MySQL would put it: a shorter key
// comes first.
std::pair<size_t, bool> FindItem(std::span<const JsonItem> items, const Json& step) {
  if (!step.is_string()) {
    const auto given = As<int64_t>(step, "index");
    const int64_t index = given < 0 ? given + std::ssize(items) : given;
    return {std::clamp<int64_t>(index, 0, std::ssize(items)),
            index >= 0 && index < std::ssize(items)};
  }
  const auto wanted = As<std::string>(step, "key");
  size_t smaller = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    const auto key = As<std::string>(ParseJson(items[i].key), "key");
    if (key == wanted) return {i, true};
    smaller += std::pair(key.size(), key) < std::pair(wanted.size(), wanted) ? 1 : 0;
  }
  return {smaller, false};
}

std::string EditJson(std::string_view text, std::string_view verb, std::span<const Json> path,
                     std::string_view value) {
  if (path.empty()) return std::string(value);
  const bool is_object = path[0].is_string();
  if (!text.starts_with(is_object ? '{' : '[')) {
    // MySQL reads any other value as an array of one element.
    if (is_object || (path[0] != 0 && path[0] != -1) || (path.size() == 1 && verb != "replace"))
      FailUnfitPatch();
    return EditJson(text, verb, path.subspan(1), value);
  }
  std::vector<JsonItem> items = SplitContainer(text);
  const auto [index, is_found] = FindItem(items, path[0]);
  std::string made;
  if (path.size() == 1 && verb == "insert" && !(is_object && is_found)) {
    made = path[0].dump();
    items.insert(items.begin() + index, {.key = made, .value = value});
  } else if (!is_found) {
    FailUnfitPatch();
  } else if (path.size() == 1 && verb == "remove") {
    items.erase(items.begin() + index);
  } else {
    items[index].value = made = EditJson(items[index].value, verb, path.subspan(1), value);
  }
  return JoinContainer(items, is_object);
}

}  // namespace

std::string ApplyJsonPatch(std::string_view document, std::string_view patch) {
  std::string text(Trim(document));
  for (const Json& edit : ParseJson(patch)) {
    text = EditJson(text, edit.at(0).get<std::string>(), edit.at(1).get_ref<const Json::array_t&>(),
                    edit.at(2).get<std::string>());
  }
  return text;
}

}  // namespace tarn::connector
