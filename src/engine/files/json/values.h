#pragma once

#include <simdjson.h>

#include "encoding/text/json_records.h"
#include "engine/files/text/text_reader.h"

// What the readers of JSON share.
namespace tarn::files {

namespace json = simdjson::ondemand;

// `line` is for messages.
void ObserveJson(json::value value, InferredType& shape, int depth = 0, int64_t line = 0);

// Converts JSON values to one field's type.
class JsonAdapter {
 public:
  // `field` must outlive it.
  explicit JsonAdapter(const table::Field& field);

  // Text without an offset is in `zone`.
  void Write(json::value value, Vector& vector, idx_t row, const duck::TimeZone& zone);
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
  uint64_t objects_ = 0;       // how many this has written
  uint64_t last_object_ = 0;   // the parent's count when this was last in one
  std::string_view last_key_;  // as that object spelt it; valid only while it is parsed
};

// The struct of a batch's columns.
table::Field RowField(const Batch& batch);

// As the adapter does, but by the column's FORMAT and other properties if it has any.
void WriteJsonColumn(Batch& batch, size_t column, idx_t row, json::value value,
                     JsonAdapter& adapter);

// Runs `write`, and has the batch deal with a value that does not convert.
template <typename Write>
void Converting(Batch& batch, size_t column, idx_t row, const Write& write) {
  try {
    write();
  } catch (const Faults::Placed&) {
    throw;
  } catch (const Error& error) {
    if (error.sqlstate() != sqlstate::kBadCast) throw;
    batch.RejectValue(column, row, error);
  }
}

// A part whose records are JSON objects.
class JsonPart : public Part {
 protected:
  JsonPart(text::Block block, text::JsonLayout layout)
      : block_(std::move(block)), records_(block_, layout) {}

  // Calls `use` on records until the batch, if there is one, is full. One on which it fails is
  // rejected, with the row that it added.
  void ForEachRecord(const Faults& faults, Batch* batch,
                     const std::function<void(std::string_view)>& use);
  int64_t line() const { return records_.line(); }

  // Calls use(object) on text that lies within the block. It may not be called again meanwhile.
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

class JsonReader final : public TextReader {
 public:
  using Make = std::function<std::unique_ptr<Part>(text::Block, text::JsonLayout)>;

  JsonReader(const Request& request, const File& file, const Faults& faults, Make make)
      : TextReader(request, file, EncodingOf(request.options)),
        layout_(Placed(faults, [&] { return text::TakeJsonLayout(blocks()); })),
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
