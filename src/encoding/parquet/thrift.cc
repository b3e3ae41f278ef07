#include "encoding/parquet/thrift.h"

#include <algorithm>

namespace tarn::parquet {
namespace {

constexpr int kMaxDepth = 32;
constexpr size_t kLongList = 15;

int64_t ReadSigned(ByteReader& input) {
  const uint64_t zigzag = input.Varint();
  return static_cast<int64_t>(zigzag >> 1) ^ -static_cast<int64_t>(zigzag & 1);
}

// Sets `id` to the next field's id, and returns that field's type, which is kStop at the end.
Thrift::Type ReadFieldHeader(ByteReader& input, int& id) {
  const auto header = input.Little<uint8_t>();
  if (header != 0)
    id = static_cast<int16_t>(header >> 4 != 0 ? id + (header >> 4) : ReadSigned(input));
  return static_cast<Thrift::Type>(header & 0xF);
}

// Reads one value into `value`. If `value` is null, skips the value without allocating.
void ReadAt(ByteReader& input, Thrift::Type type, int depth, Thrift* value) {
  if (depth > kMaxDepth) Fail(sqlstate::kCorrupt, "the Parquet footer nests too deeply");
  const auto read_child = [&](Thrift::Type child, int id) {
    ReadAt(input, child, depth + 1,
           value != nullptr ? &value->children.emplace_back(Thrift{.type = child, .id = id})
                            : nullptr);
  };
  if (type == Thrift::kByte || type == Thrift::kDouble || type == Thrift::kBinary) {
    const uint64_t fixed = type == Thrift::kByte ? 1 : 8;
    const std::string_view bytes = input.Take(type == Thrift::kBinary ? input.Varint() : fixed);
    if (value != nullptr) value->bytes = bytes;
  } else if (type >= Thrift::kI16 && type <= Thrift::kI64) {
    const int64_t number = ReadSigned(input);
    if (value != nullptr) value->number = number;
  } else if (type == Thrift::kList || type == Thrift::kSet) {
    const auto header = input.Little<uint8_t>();
    const auto element = static_cast<Thrift::Type>(header & 0xF);
    if (value != nullptr) value->element_type = element;
    // Outside a struct, a boolean takes a byte.
    for (uint64_t left = header >> 4 == kLongList ? input.Varint() : header >> 4; left > 0; --left)
      read_child(std::max(element, Thrift::kByte), 0);
  } else if (type == Thrift::kStruct) {
    int id = 0;
    while (const Thrift::Type field = ReadFieldHeader(input, id)) read_child(field, id);
  } else if (type != Thrift::kTrue && type != Thrift::kFalse) {
    Fail(sqlstate::kCorrupt, "the Parquet footer has a value of the unknown type {}", int{type});
  }
}

}  // namespace

Thrift Thrift::Read(ByteReader& input, Type type) {
  Thrift value{type};
  ReadAt(input, type, 0, &value);
  return value;
}

bool Thrift::SkipTo(ByteReader& input, int id) {
  int current = 0;
  while (const Type field = ReadFieldHeader(input, current)) {
    if (current == id) return true;
    ReadAt(input, field, 0, nullptr);
  }
  return false;
}

void Thrift::Write(std::string& out) const {
  if (type >= kI16 && type <= kI64) AppendZigzag(out, number);
  if (type == kBinary) AppendVarint(out, bytes.size());
  out += bytes;
  if (type == kList || type == kSet) {
    out += static_cast<char>(std::min(children.size(), kLongList) << 4 | element_type);
    if (children.size() >= kLongList) AppendVarint(out, children.size());
    for (const Thrift& element : children) element.Write(out);
  }
  if (type != kStruct) return;
  int last_id = 0;
  for (const Thrift& field : children) {
    const int delta = field.id - last_id;
    const bool is_near = delta > 0 && delta <= 15;
    out += static_cast<char>((is_near ? delta << 4 : 0) | field.type);
    if (!is_near) AppendZigzag(out, field.id);
    field.Write(out);
    last_id = field.id;
  }
  out += '\0';
}

const Thrift* Thrift::Find(int field_id) const {
  const auto found = std::ranges::find(children, field_id, &Thrift::id);
  return found == children.end() ? nullptr : &*found;
}

Thrift* Thrift::Find(int field_id) {
  const auto found = std::ranges::find(children, field_id, &Thrift::id);
  return found == children.end() ? nullptr : &*found;
}

void Thrift::Set(Thrift field) {
  std::erase_if(children, [&](const Thrift& old) { return old.id == field.id; });
  const auto place =
      std::ranges::find_if(children, [&](const Thrift& old) { return old.id > field.id; });
  children.insert(place, std::move(field));
}

}  // namespace tarn::parquet
