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
    if (header < 0) ReadLong(in);  // the block's size in bytes
    const uint64_t count = header < 0 ? -static_cast<uint64_t>(header) : header;
    if (count > in.remaining()) Fail(sqlstate::kCorrupt, "a list claims {} items", count);
    for (uint64_t i = 0; i < count; ++i) read_item();
  }
}

// The next value in a stream, with any union already resolved to its branch. It must be consumed,
// by exactly one of the calls below, before the one after it is looked at. Asking for another
// kind than it has is an error.
class Datum {
 public:
  Datum(ByteReader& in, const Schema& schema, int depth = 0);

  const Schema& schema() const { return *schema_; }

  Kind kind() const { return schema_->kind; }
  bool is_null() const { return kind() == Kind::kNull; }

  int64_t Integer();         // boolean, int or long
  double Real();             // float or double
  std::string_view Bytes();  // bytes, string or fixed
  std::string_view Symbol();
  void Skip();

  // Calls visit(field id, datum) for each field of a record.
  template <typename Visit>
  void AllFields(const Visit& visit) {
    Expect(Kind::kRecord);
    for (const Child& child : schema_->children) {
      Datum field(*in_, *child.schema, depth_ + 1);
      visit(child.field_id, field);
    }
  }

  // As AllFields, passing over those that are null.
  template <typename Visit>
  void Fields(const Visit& visit) {
    AllFields([&](int id, Datum& field) {
      if (!field.is_null()) visit(id, field);
    });
  }

  // Calls visit(datum) for each item of an array.
  template <typename Visit>
  void Items(const Visit& visit) {
    Expect(Kind::kArray);
    ReadBlocks(*in_, [&] {
      Datum item(*in_, *schema_->children[0].schema, depth_ + 1);
      visit(item);
    });
  }

  // Calls visit(key, datum) for each entry of a map.
  template <typename Visit>
  void Entries(const Visit& visit) {
    Expect(Kind::kMap);
    ReadBlocks(*in_, [&] {
      const std::string_view key = ReadBytes(*in_);
      Datum value(*in_, *schema_->children[0].schema, depth_ + 1);
      visit(key, value);
    });
  }

 private:
  void Expect(Kind kind) const;

  ByteReader* in_;
  const Schema* schema_;
  int depth_;
};

class Encoder {
 public:
  void Long(int64_t value) {
    AppendVarint(out_, static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63));
  }
  void Boolean(bool value) { out_.push_back(value ? 1 : 0); }
  void Fixed(std::string_view bytes) { out_ += bytes; }
  void Bytes(std::string_view bytes) {
    Long(static_cast<int64_t>(bytes.size()));
    Fixed(bytes);
  }

  // Chooses the branch of a ["null", T] union. The T follows if this returns true.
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
