#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "encoding/avro/schema.h"

// Avro's binary encoding of values.
namespace tarn::avro {

inline int64_t ReadLong(ByteReader& in) {
  const uint64_t zigzag = in.Varint();
  return static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
}

inline std::string_view ReadBytes(ByteReader& in) { return in.Take(ReadLong(in)); }

// Calls `read_item` for each item of an array or a map.
template <typename ReadItem>
void ReadBlocks(ByteReader& in, const ReadItem& read_item) {
  while (const int64_t header = ReadLong(in)) {
    if (header < 0) ReadLong(in);  // Skips the block's size in bytes.
    const uint64_t count = header < 0 ? -static_cast<uint64_t>(header) : header;
    if (count > in.remaining()) Fail(sqlstate::kCorrupt, "a list claims {} items", count);
    for (uint64_t i = 0; i < count; ++i) read_item();
  }
}

// A cursor at one encoded value, with any union already resolved to its branch. Decoding advances
// the shared ByteReader, so the value must be consumed, by exactly one of the reading methods,
// before the next value is looked at. Reading a value as the wrong kind is an error.
class AvroDatum {
 public:
  AvroDatum(ByteReader& in, const AvroSchema& schema, int depth = 0);

  const AvroSchema& schema() const { return *schema_; }

  AvroKind kind() const { return schema_->kind; }
  bool is_null() const { return kind() == AvroKind::kNull; }

  int64_t Integer();          // Reads a boolean, an int or a long.
  double Real();              // Reads a float or a double.
  std::string_view Bytes();   // Reads bytes, a string or a fixed.
  std::string_view Symbol();  // Reads an enum.
  void Skip();

  // Calls visit(field id, datum) for each field of a record.
  template <typename Visit>
  void AllFields(const Visit& visit) {
    Expect(AvroKind::kRecord);
    for (const Child& child : schema_->children) {
      AvroDatum field(*in_, *child.schema, depth_ + 1);
      visit(child.field_id, field);
    }
  }

  // Like AllFields, but skips the fields that are null.
  template <typename Visit>
  void Fields(const Visit& visit) {
    AllFields([&](int id, AvroDatum& field) {
      if (!field.is_null()) visit(id, field);
    });
  }

  // Calls visit(datum) for each item of an array.
  template <typename Visit>
  void Items(const Visit& visit) {
    Expect(AvroKind::kArray);
    ReadBlocks(*in_, [&] {
      AvroDatum item(*in_, *schema_->children[0].schema, depth_ + 1);
      visit(item);
    });
  }

  // Calls visit(key, datum) for each entry of a map.
  template <typename Visit>
  void Entries(const Visit& visit) {
    Expect(AvroKind::kMap);
    ReadBlocks(*in_, [&] {
      const std::string_view key = ReadBytes(*in_);
      AvroDatum value(*in_, *schema_->children[0].schema, depth_ + 1);
      visit(key, value);
    });
  }

 private:
  void Expect(AvroKind kind) const;

  ByteReader* in_;
  const AvroSchema* schema_;
  int depth_;
};

// Appends values to a buffer in Avro's binary encoding. The encoder knows no schema, so the caller
// must write the values in the schema's order.
class AvroEncoder {
 public:
  void Long(int64_t value) { AppendZigzag(out_, value); }
  void Boolean(bool value) { out_.push_back(value ? 1 : 0); }
  void Fixed(std::string_view bytes) { out_ += bytes; }
  void Bytes(std::string_view bytes) {
    Long(static_cast<int64_t>(bytes.size()));
    Fixed(bytes);
  }

  // Writes the branch index of a ["null", T] union, and returns `present`. If that is true, the
  // caller must write the T next.
  bool Present(bool present) {
    Long(present ? 1 : 0);
    return present;
  }
  void OptionalLong(std::optional<int64_t> value) {
    if (Present(value.has_value())) Long(*value);
  }
  void OptionalBytes(const std::optional<std::string>& value) {
    if (Present(value.has_value())) Bytes(*value);
  }

  // Writes an array or a map by calling `write_item` on each of `items`.
  template <typename Range, typename WriteItem>
  void Items(const Range& items, const WriteItem& write_item) {
    if (!items.empty()) Long(static_cast<int64_t>(items.size()));
    for (const auto& item : items) write_item(item);
    Long(0);
  }

  const std::string& bytes() const { return out_; }

 private:
  std::string out_;
};

}  // namespace tarn::avro
