#include "encoding/text/json_records.h"

#include <algorithm>

#include <array>
#include "base/error.h"
#include "base/text.h"

namespace tarn::text {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

// The end of the first record in `text`, or npos if the record is incomplete. An array's element
// ends at the comma or bracket that follows it. Any other record ends after its closing bracket.
size_t RecordEnd(std::string_view text, JsonLayout layout) {
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (c == '}' || c == ']') {
      if (--depth <= 0 && layout == JsonLayout::kConcatenated) return at + 1;
      if (depth < 0) return at;
    } else if (c == ',' && depth == 0 && layout == JsonLayout::kArray) {
      return at;
    }
  }
  return std::string_view::npos;
}

// Where the first object of a line ends, if another object follows it there.
size_t EndBeforeNextObject(std::string_view line) {
  const auto opens_at = [&](size_t at) {
    while (at < line.size() && (line[at] == ' ' || line[at] == '\t')) ++at;
    return at < line.size() && line[at] == '{';
  };
  // Most lines have no } followed by {, even within a string, and need no full scan.
  size_t close = line.find('}');
  while (close != std::string_view::npos && !opens_at(close + 1)) close = line.find('}', close + 1);
  if (close == std::string_view::npos) return std::string_view::npos;
  const size_t end = RecordEnd(line, JsonLayout::kConcatenated);
  return end != std::string_view::npos && opens_at(end) ? end : std::string_view::npos;
}

size_t WholeRecords(std::string_view text, JsonLayout layout) {
  for (size_t whole = 0;;) {
    const size_t end = RecordEnd(text.substr(whole), layout);
    if (end == std::string_view::npos || (layout == JsonLayout::kArray && text[whole + end] != ','))
      return whole;
    whole += end + (layout == JsonLayout::kArray ? 1 : 0);
  }
}

}  // namespace

JsonLayout TakeJsonLayout(BlockReader& blocks) {
  const std::string_view sample = blocks.Sample();
  const size_t first = sample.find_first_not_of(kSpaces);
  if (first == std::string_view::npos) return JsonLayout::kLines;
  if (sample[first] == '[') {
    blocks.Skip(first + 1);
    return JsonLayout::kArray;
  }
  const std::string_view rest = sample.substr(first);
  const size_t line_end = rest.find(blocks.line_end());
  // Amazon Data Firehose writes no line ends at all, so its files cannot be cut into lines.
  const bool is_concatenated =
      Trim(rest.substr(0, line_end)) == "{" ||
      (line_end == std::string_view::npos && EndBeforeNextObject(rest) != std::string_view::npos);
  return is_concatenated ? JsonLayout::kConcatenated : JsonLayout::kLines;
}

std::optional<Block> NextJsonBlock(BlockReader& blocks, JsonLayout layout) {
  return blocks.Next([&](std::string_view text) {
    return layout == JsonLayout::kLines ? blocks.WholeLines(text) : WholeRecords(text, layout);
  });
}

void AppendNumbered(std::string& text, int64_t line, std::string_view record) {
  const std::array<int64_t, 2> header = {line, std::ssize(record)};
  text.append(reinterpret_cast<const char*>(header.data()), sizeof(header)).append(record);
}

std::string_view JsonRecords::Advance(size_t count) {
  const std::string_view passed = rest_.substr(0, count);
  rest_.remove_prefix(passed.size());
  return passed;
}

std::optional<std::string_view> JsonRecords::Next() {
  if (layout_ == JsonLayout::kNumbered) {
    if (rest_.empty()) return std::nullopt;
    std::array<int64_t, 2> header{};
    Advance(sizeof(header)).copy(reinterpret_cast<char*>(header.data()), sizeof(header));
    line_ = header[0];
    return Advance(header[1]);
  }
  if (layout_ == JsonLayout::kLines) {
    if (rest_of_line_.empty()) rest_of_line_ = lines_.Next().value_or("");
    line_ = lines_.number();
    if (rest_of_line_.empty()) return std::nullopt;
    const std::string_view record = rest_of_line_.substr(0, EndBeforeNextObject(rest_of_line_));
    rest_of_line_.remove_prefix(record.size());
    return Trim(record);
  }
  line_ +=
      CountOf(line_end_, record_) + CountOf(line_end_, Advance(rest_.find_first_not_of(kSpaces)));
  record_ = {};
  if (needs_close_ && Trim(rest_) == "]") return std::nullopt;
  if (rest_.empty() && !needs_close_) return std::nullopt;
  const size_t end = RecordEnd(rest_, layout_);
  if (end == std::string_view::npos)
    Fail(sqlstate::kBadFile, "the file ends within its JSON: {}", Excerpt(rest_));
  record_ = Advance(end);
  if (layout_ == JsonLayout::kArray && rest_[0] == ',') {
    Advance(1);
  } else if (layout_ == JsonLayout::kArray && Trim(rest_) != "]") {
    Fail(sqlstate::kBadFile, "text follows the end of the array: {}", Excerpt(rest_));
  }
  return Trim(record_);
}

}  // namespace tarn::text
