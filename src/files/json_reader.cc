// JSON lines: one object a line.

#include <simdjson.h>

#include "base/limits.h"
#include "base/text.h"
#include "bridge/convert.h"
#include "files/reader.h"

namespace tarn::files {
namespace {

namespace json = simdjson::ondemand;
using json::json_type;
using table::TypeId;

static_assert(kPaddingBytes >= simdjson::SIMDJSON_PADDING);

[[noreturn]] void FailRepeated(std::string_view key) {
  Fail(sqlstate::kBadFile, "the key '{}' is given twice", Excerpt(key));
}

void ObserveValue(json::value value, Shape& shape, int depth) {
  if (depth > limits::kTypeDepth) {
    Fail(sqlstate::kLimit, "it nests deeper than {} levels", limits::kTypeDepth);
  }
  switch (value.type()) {
    case json_type::object:
      shape.See(Shape::kObject);
      for (json::field field : value.get_object()) {
        const std::string_view key = field.unescaped_key();
        if (key.empty()) Fail(sqlstate::kBadFile, "an empty key cannot name a column");
        ObserveValue(field.value(), shape.Field(key), depth + 1);
      }
      break;
    case json_type::array:
      shape.See(Shape::kArray);
      for (auto item : value.get_array()) ObserveValue(item.value(), shape.Element(), depth + 1);
      break;
    case json_type::string:
      shape.See(Shape::OfString(value.get_string().value()));
      break;
    case json_type::number: {
      int kind = Shape::OfNumber(Trim(value.raw_json_token()));
      if (kind == 0 || kind == Shape::kFraction) value.get_double().value();  // checks its syntax
      if (kind == 0) kind = Shape::kText;  // an integer too long for any number type
      shape.See(kind);
      break;
    }
    case json_type::boolean:
      value.get_bool().value();
      shape.See(Shape::kBoolean);
      break;
    default:
      if (!value.is_null()) throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
  }
}

// Converts JSON values to one field's type.
class Adapter {
 public:
  explicit Adapter(const table::Field& field) : field_(field) {
    for (const table::Field& child : field.type.children) {
      names_.Add(child.name);
      children_.emplace_back(child);
    }
  }

  template <typename VectorOf>
  void WriteFields(json::object object, const VectorOf& vector_of, idx_t row) {
    ++objects_;
    for (json::field member : object) {
      const std::string_view key = member.unescaped_key();
      const auto position = names_.Find(key);
      if (!position) continue;
      Adapter& child = children_[*position];
      if (std::exchange(child.last_object_, objects_) == objects_) FailRepeated(key);
      child.Write(member.value(), vector_of(*position), row);
    }
    for (size_t i = 0; i < children_.size(); ++i) {
      if (children_[i].last_object_ != objects_) FlatVector::SetNull(vector_of(i), row, true);
    }
  }

 private:
  void Write(json::value value, Vector& vector, idx_t row) {
    const json_type kind = value.type();
    const TypeId type = field_.type.id;
    if (kind == json_type::null || type == TypeId::kUnknown) {
      FlatVector::SetNull(vector, row, true);
    } else if (type == TypeId::kStruct && kind == json_type::object) {
      auto& entries = dd::StructVector::GetEntries(vector);
      WriteFields(value.get_object(), [&](size_t i) -> Vector& { return entries[i]; }, row);
    } else if (type == TypeId::kList && kind == json_type::array) {
      WriteList(value.get_array(), vector, row);
    } else if (type == TypeId::kMap && kind == json_type::object) {
      WriteMap(value.get_object(), vector, row);
    } else {
      WriteText(kind == json_type::string ? value.get_string().value() : Trim(value.raw_json()),
                vector, row);
    }
  }

  void WriteText(std::string_view text, Vector& vector, idx_t row) const {
    if (!bridge::StoreText(vector, row, text, field_.type)) FailValue(field_, text);
  }

  // Makes room for one more element in the list at `row`, and gives its position.
  static idx_t Grow(Vector& list, idx_t row) {
    const idx_t size = dd::ListVector::GetListSize(list);
    dd::ListVector::Reserve(list, size + 1);
    dd::ListVector::SetListSize(list, size + 1);
    ++FlatVector::GetDataMutable<dd::list_entry_t>(list)[row].length;
    return size;
  }

  static void StartList(Vector& list, idx_t row) {
    FlatVector::GetDataMutable<dd::list_entry_t>(list)[row] = {dd::ListVector::GetListSize(list),
                                                               0};
  }

  void WriteList(json::array array, Vector& list, idx_t row) {
    StartList(list, row);
    for (auto item : array) {
      const idx_t position = Grow(list, row);
      children_[0].Write(item.value(), dd::ListVector::GetChildMutable(list), position);
    }
  }

  void WriteMap(json::object object, Vector& map, idx_t row) {
    StartList(map, row);
    std::set<std::string_view> keys;
    for (json::field member : object) {
      const std::string_view key = member.unescaped_key();
      if (!keys.insert(key).second) FailRepeated(key);
      const idx_t position = Grow(map, row);
      children_[0].WriteText(key, dd::MapVector::GetKeys(map), position);
      children_[1].Write(member.value(), dd::MapVector::GetValues(map), position);
    }
  }

  const table::Field& field_;
  NameIndex names_;
  std::vector<Adapter> children_;
  uint64_t objects_ = 0;      // how many this has written
  uint64_t last_object_ = 0;  // the parent's count when this was last in one
};

class JsonRecords final : public Records {
 public:
  JsonRecords(std::string_view text, std::span<const table::Field> columns)
      : rest_(text),
        row_{.type = {.id = TypeId::kStruct, .children = {columns.begin(), columns.end()}}},
        adapter_(row_) {}

  bool Next() override {
    while (!rest_.empty()) {
      const size_t end = std::min(rest_.find('\n'), rest_.size() - 1) + 1;
      line_ = Trim(rest_.substr(0, end));
      rest_.remove_prefix(end);
      ++lines_;
      if (!line_.empty()) return true;
    }
    return false;
  }

  int64_t lines_before() const override { return lines_ - 1; }

  void Observe(Shape& columns) override {
    Parse([&](json::document& document) {
      ObserveValue(document.get_value(), columns, 0);
      if (!document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
    });
  }

  void Write(std::span<Vector* const> output, idx_t row) override {
    Parse([&](json::document& document) {
      adapter_.WriteFields(
          document.get_object(), [&](size_t i) -> Vector& { return *output[i]; }, row);
    });
  }

 private:
  template <typename Use>
  void Parse(const Use& use) {
    if (!line_.starts_with('{') || !line_.ends_with('}')) {
      Fail(sqlstate::kBadFile, "a whole JSON object is expected on each line, but this is: {}",
           Excerpt(line_));
    }
    try {
      json::document document =
          parser_.iterate(line_.data(), line_.size(), line_.size() + kPaddingBytes);
      use(document);
    } catch (const simdjson::simdjson_error&) {
      Fail(sqlstate::kBadFile, "this is not valid JSON: {}", Excerpt(line_));
    }
  }

  std::string_view rest_;
  std::string_view line_;
  int64_t lines_ = 0;
  json::parser parser_;
  table::Field row_;
  Adapter adapter_;
};

class JsonReader final : public Reader {
 public:
  bool all_is_text() const override { return false; }
  size_t ReadHeader(std::string_view, Shape&) override { return 0; }
  size_t WholeRecords(std::string_view text) const override { return text.rfind('\n') + 1; }
  std::unique_ptr<Records> Read(std::string_view text,
                                std::span<const table::Field> columns) const override {
    return std::make_unique<JsonRecords>(text, columns);
  }
};

}  // namespace

std::unique_ptr<Reader> MakeJsonReader() { return std::make_unique<JsonReader>(); }

}  // namespace tarn::files
