#include "connector/mysql/values/binary_json.h"

#include "base/json.h"
#include "base/numbers.h"
#include "base/text.h"
#include "connector/mysql/values/real_text.h"
#include "connector/mysql/values/scalars.h"
#include "encoding/variant/text.h"

namespace tarn::connector::mysql {
namespace {

enum JsonType : uint8_t {
  kSmallObject,
  kLargeObject,
  kSmallArray,
  kLargeArray,
  kLiteral,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kReal,
  kJsonString,
  kOpaque = 15,
};

[[noreturn]] void FailJson() { Fail(sqlstate::kCorrupt, "a JSON value is malformed"); }

// Prints one document.
class JsonPrinter {
 public:
  JsonPrinter(size_t size, std::string& out) : bytes_left_(size), out_(out) {}

  void Print(uint8_t type, ByteReader value, int depth) {
    constexpr int kMaxDepth = 200;  // The server's own limit is 100.
    if (depth > kMaxDepth) FailJson();
    if (type <= kLargeArray) return PrintContainer(type, TakeRest(value), depth);
    if (type >= kInt16 && type <= kUint64)
      return AppendInteger(value.Take(2 << (type - kInt16) / 2), (type - kInt16) % 2 == 1, out_);
    if (type == kJsonString)
      return variant::AppendJsonString(Spend(value.Take(value.Varint())), out_);
    if (type == kOpaque) return PrintOpaque(value);
    if (type == kReal) {
      const size_t start = out_.size();
      AppendReal(value.Little<double>(), out_);
      if (out_.find_first_of(".e", start) == out_.npos) out_ += ".0";
      return;
    }
    const auto literal = value.Little<uint8_t>();
    if (type != kLiteral || literal > 2) FailJson();
    out_ += literal == 0 ? "null" : literal == 1 ? "true" : "false";
  }

 private:
  // No two values share their bytes, or a small document could print without end.
  std::string_view Spend(std::string_view bytes) {
    if (bytes.size() > bytes_left_) FailJson();
    bytes_left_ -= bytes.size();
    return bytes;
  }

  // A container has its count and its size, then an entry for each key, and one for each value.
  void PrintContainer(uint8_t type, std::string_view bytes, int depth) {
    const bool is_object = type <= kLargeObject;
    const size_t width = type == kSmallObject || type == kSmallArray ? 2 : 4;
    const auto from = [&](uint64_t offset) {
      ByteReader reader(bytes);
      reader.Take(offset);
      return reader;
    };
    ByteReader header(bytes);
    const uint64_t count = TakeLittle(header, width);
    header.Take(width);
    ByteReader keys(header.Take(is_object ? count * (width + 2) : 0));
    ByteReader values(Spend(header.Take(count * (width + 1))));
    out_ += is_object ? '{' : '[';
    for (uint64_t i = 0; i < count; ++i) {
      if (i > 0) out_ += ", ";
      if (is_object) {
        ByteReader key = from(TakeLittle(keys, width));
        variant::AppendJsonString(Spend(key.Take(keys.Little<uint16_t>())), out_);
        out_ += ": ";
      }
      const auto inner = values.Little<uint8_t>();
      ByteReader entry(values.Take(width));
      const bool is_inline = inner >= kLiteral && inner <= (width == 2 ? kUint16 : kUint32);
      Print(inner, is_inline ? entry : from(TakeLittle(entry, width)), depth + 1);
    }
    out_ += is_object ? '}' : ']';
  }

  // An opaque value has one of SQL's types.
  void PrintOpaque(ByteReader value) {
    using Type = ColumnFormat::Type;
    const auto type = value.Little<uint8_t>();
    const std::string_view bytes = Spend(value.Take(value.Varint()));
    ByteReader data(bytes);
    if (type == Type::kDecimal) {
      const int precision = data.Little<uint8_t>();
      const int scale = data.Little<uint8_t>();
      return AppendDecimal(data.Take(SizeOfDecimal(precision, scale)), precision, scale, out_);
    }
    std::string text;
    if (type == Type::kDate) {
      AppendPackedDate(data.Little<int64_t>(), text);
    } else if (type == Type::kOldTime) {
      AppendPackedTime(data.Little<int64_t>(), 6, text);
    } else if (type == Type::kOldDatetime || type == Type::kOldTimestamp) {
      AppendPackedDatetime(data.Little<int64_t>(), 6, text);
    } else {
      constexpr size_t kBytesPerLine = 57;
      text = Format("base64:type{}:", type);
      for (size_t i = 0; i < bytes.size(); i += kBytesPerLine)
        text += (i > 0 ? "\n" : "") + ToBase64(bytes.substr(i, kBytesPerLine));
    }
    constexpr uint8_t kPlainString = 253;
    variant::AppendJsonString(type == kPlainString ? bytes : text, out_);
  }

  size_t bytes_left_;
  std::string& out_;
};

// Takes one step of a path: `.key`, `."key"`, `[2]`, `[last]` or `[last-2]`.
Json TakePathStep(std::string_view& path) {
  size_t end = 1;
  if (path.starts_with(".\"")) {
    for (end = 2; end < path.size() && path[end] != '"'; ++end) end += path[end] == '\\' ? 1 : 0;
    end = std::min(end + 1, path.size());
  } else {
    end = std::min(path.find_first_of(".[", 1), path.size());
  }
  std::string_view step = path.substr(1, end - 1);
  const bool is_key = path[0] == '.';
  path.remove_prefix(end);
  if (is_key) return step.starts_with('"') ? ParseJson(step) : Json(step);
  if (step == "last]") return -1;
  const bool is_from_end = step.starts_with("last-");
  step.remove_prefix(is_from_end ? 5 : 0);
  const int64_t index = ParseInteger(step.substr(0, step.size() - 1)).value_or(-1);
  if (index < 0) FailJson();
  return is_from_end ? -1 - index : index;
}

}  // namespace

void AppendBinaryJson(std::string_view bytes, std::string& out) {
  // A column that may not be null has no bytes in a row that was given no value.
  if (bytes.empty()) {
    out += "null";
    return;
  }
  JsonPrinter(bytes.size(), out).Print(bytes[0], ByteReader(bytes.substr(1)), 0);
}

std::string ReadJsonEdits(std::string_view bytes) {
  constexpr const char* kVerbs[] = {"replace", "insert", "remove"};
  Json patch = Json::array();
  for (ByteReader reader(bytes); !reader.done();) {
    const auto verb = reader.Little<uint8_t>();
    std::string_view path = TakePackedText(reader);
    if (verb >= std::size(kVerbs) || !path.starts_with('$') || !IsUtf8(path)) FailJson();
    Json steps = Json::array();
    for (path.remove_prefix(1); !path.empty();) steps.push_back(TakePathStep(path));
    std::string value;
    if (verb != 2) AppendBinaryJson(TakePackedText(reader), value);
    if (!IsUtf8(value)) FailJson();
    patch.push_back(Json::array({kVerbs[verb], steps, value}));
  }
  return patch.dump();
}

}  // namespace tarn::connector::mysql
