#pragma once

#include <simdjson.h>

#include "encoding/text/json_records.h"
#include "engine/files/text/text_reader.h"

// The parsing, type inference and conversion that the JSON and Debezium formats share.
namespace tarn::files {

namespace json = simdjson::ondemand;

// For schema inference: adds the kinds of `value`, and of the values nested in it, to `inferred`.
// `line` is for messages.
void ObserveJson(json::value value, InferredType& inferred, int depth = 0, int64_t line = 0);
// Does the same without a parser, for the text of a number, or of a string that has no escapes and
// has been checked. Returns false for any other value.
bool ObservePlainJson(std::string_view raw, InferredType& inferred, int64_t line);

// Converts JSON values to the type of one field, and writes them into vectors. An adapter has a
// child for each nested field. Not thread-safe.
class JsonAdapter {
 public:
  // `field` must outlive the adapter.
  explicit JsonAdapter(const table::Field& field);

  // Throws if the value does not convert. A timestamp without an offset is taken to be in `zone`.
  void Write(json::value value, Vector& vector, idx_t row, const duck::TimeZone& zone);
  // Writes a value that ObservePlainJson would take. Returns false for any other.
  bool WritePlain(std::string_view raw, Vector& vector, idx_t row,
                  const duck::TimeZone& zone) const;
  JsonAdapter& child(size_t position) { return children_[position]; }

  // Calls present(position, key, value) or absent(position) for each field of the struct.
  template <typename Present, typename Absent>
  void ForEachField(json::object object, const Present& present, const Absent& absent) {
    ++objects_;
    for (json::field member : object) {
      const std::string_view key = member.unescaped_key();
      const auto position = names_.Find(key);
      if (!position) continue;
      JsonAdapter& child = children_[*position];
      if (std::exchange(child.last_object_, objects_) == objects_)
        FailRepeated(child.last_key_, key);
      child.last_key_ = key;
      present(*position, key, member.value());
    }
    for (size_t i = 0; i < children_.size(); ++i) {
      if (children_[i].last_object_ != objects_) absent(i);
    }
  }

 private:
  [[noreturn]] void FailRepeated(std::string_view first, std::string_view second) const;
  void WriteText(std::string_view text, Vector& vector, idx_t row,
                 const duck::TimeZone& zone) const;
  void WriteList(json::array array, Vector& list, idx_t row, const duck::TimeZone& zone);
  void WriteMap(json::object object, Vector& map, idx_t row, const duck::TimeZone& zone);

  const table::Field& field_;
  NameIndex names_;
  std::vector<JsonAdapter> children_;
  uint64_t objects_ = 0;      // How many objects ForEachField has visited.
  uint64_t last_object_ = 0;  // The parent's `objects_` when this field was last present.
  // The field's key as that object spelt it. Valid only while the object is being parsed.
  std::string_view last_key_;
};

// A struct field whose children are the batch's columns.
table::Field RowField(const RowBatch& batch);

// Writes one value of a batch. Like JsonAdapter::Write, but applies the column's FORMAT and other
// properties, and reports a bad value to the batch.
void WriteJsonColumn(RowBatch& batch, size_t column, idx_t row, json::value value,
                     JsonAdapter& adapter);

// Runs `write`. If the value does not convert, the batch's error policy decides what happens.
template <typename Write>
void ConvertOrReject(RowBatch& batch, size_t column, idx_t row, const Write& write) {
  try {
    write();
  } catch (const ErrorReporter::LocatedError&) {
    throw;
  } catch (const Error& error) {
    if (error.sqlstate() != sqlstate::kBadCast) throw;
    batch.RejectValue(column, row, error);
  }
}

// The base of parts whose records are JSON objects. It splits a block of text into records, and
// parses them.
class JsonPart : public Part {
 protected:
  JsonPart(text::Block block, text::JsonLayout layout)
      : block_(std::move(block)), records_(block_, layout) {}

  // Calls `use` on each remaining record, and stops early if `batch` is given and fills up. If
  // `use` throws, the record is rejected, along with any row that `use` added.
  void ForEachRecord(const ErrorReporter& reporter, RowBatch* batch,
                     const std::function<void(std::string_view)>& use);
  int64_t line() const { return records_.line(); }

  // Parses `text` as an object, and calls use(object). `text` must be followed by padding, as it is
  // within the block. `use` must not call Parse.
  template <typename Use>
  void Parse(std::string_view text, const Use& use) {
    if (!text.starts_with('{') || !text.ends_with('}')) FailNoObject(text);
    json::document document =
        parser_.iterate(text.data(), text.size(), text.size() + text::kPaddingBytes);
    use(document.get_value().value());
    if (!document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
  }

 private:
  [[noreturn]] static void FailNoObject(std::string_view text);

  text::Block block_;
  text::JsonRecords records_;
  json::parser parser_;
};

// Cuts a JSON file into blocks of whole records, and makes a part of each block with `make`.
class JsonReader final : public TextReader {
 public:
  using Make = std::function<std::unique_ptr<Part>(text::Block, text::JsonLayout)>;

  JsonReader(const Request& request, const File& file, const ErrorReporter& reporter, Make make)
      : TextReader(request, file, EncodingOf(request.options)),
        layout_(WithLineNumber(reporter, [&] { return text::TakeJsonLayout(blocks()); })),
        make_(std::move(make)) {}

  bool Describe(InferredType&) override { return true; }

 private:
  std::optional<text::Block> NextBlock() override { return text::NextJsonBlock(blocks(), layout_); }
  std::unique_ptr<Part> MakePart(text::Block block) override {
    return make_(std::move(block), layout_);
  }

  text::JsonLayout layout_;
  Make make_;
};

}  // namespace tarn::files
