#include "engine/cache/row_codec.h"

#include "base/bytes.h"

// Each value starts with a varint, which is 0 for a null. Otherwise the varint is one more than the
// number of bytes that follow or, for a list, of elements. A struct has 1, and then its fields. A
// number leaves out its high bytes that are zero.
namespace tarn::engine {

using dd::PhysicalType;

struct RowEncoder::Column {
  explicit Column(const Vector& vector) : type(vector.GetType().InternalType()) {
    vector.Flatten();
    validity = &FlatVector::Validity(vector);
    if (type == PhysicalType::STRUCT) {
      for (const Vector& field : dd::StructVector::GetEntries(vector)) children.emplace_back(field);
      return;
    }
    data = reinterpret_cast<const char*>(FlatVector::GetData(vector));
    width = dd::GetTypeIdSize(type);
    if (type == PhysicalType::LIST) children.emplace_back(dd::ListVector::GetChild(vector));
  }

  void Append(idx_t row, std::string& out) const {
    if (!validity->RowIsValid(row)) return out.push_back(0);
    if (type == PhysicalType::STRUCT) {
      out.push_back(1);
      for (const Column& field : children) field.Append(row, out);
    } else if (type == PhysicalType::LIST) {
      const auto list = Load<dd::list_entry_t>(data + row * width);
      AppendVarint(out, list.length + 1);
      for (idx_t i = 0; i < list.length; ++i) children[0].Append(list.offset + i, out);
    } else {
      std::string_view bytes(data + row * width, width);
      if (type == PhysicalType::VARCHAR) {
        bytes = View(reinterpret_cast<const string_t*>(data)[row]);
      } else if (width == sizeof(uint64_t)) {
        bytes = bytes.substr(0, (std::bit_width(Load<uint64_t>(data + row * width)) + 7) / 8);
      }
      AppendVarint(out, bytes.size() + 1);
      out += bytes;
    }
  }

  PhysicalType type;
  const dd::ValidityMask* validity = nullptr;
  const char* data = nullptr;
  size_t width = 0;
  std::vector<Column> children;
};

RowEncoder::RowEncoder(std::span<const Vector> columns)
    : columns_(columns.begin(), columns.end()) {}
RowEncoder::~RowEncoder() = default;

void RowEncoder::Append(idx_t row, std::string& out) const {
  for (const Column& column : columns_) column.Append(row, out);
}

struct RowDecoder::Column {
  explicit Column(Vector& vector) : vector(&vector), type(vector.GetType().InternalType()) {
    if (type == PhysicalType::STRUCT) {
      for (Vector& field : dd::StructVector::GetEntries(vector)) children.emplace_back(field);
      return;
    }
    data = reinterpret_cast<char*>(FlatVector::GetDataMutable(vector));
    width = dd::GetTypeIdSize(type);
    if (type == PhysicalType::VARCHAR) heap = &dd::StringVector::GetStringHeap(vector);
    if (type == PhysicalType::LIST) children.emplace_back(dd::ListVector::GetChildMutable(vector));
  }

  void Take(ByteReader& in, idx_t row) {
    const uint64_t header = in.Varint();
    if (header == 0) return FlatVector::SetNull(*vector, row, true);
    if (type == PhysicalType::STRUCT) {
      for (Column& field : children) field.Take(in, row);
    } else if (type == PhysicalType::LIST) {
      TakeList(in, row, std::min<uint64_t>(header - 1, in.remaining()));
    } else if (const std::string_view bytes = in.Take(header - 1); heap != nullptr) {
      reinterpret_cast<string_t*>(data)[row] = heap->AddBlob(bytes.data(), bytes.size());
    } else {
      std::memset(data + row * width, 0, width);
      bytes.copy(data + row * width, width);
    }
  }

  void TakeList(ByteReader& in, idx_t row, idx_t length) {
    const idx_t offset = dd::ListVector::GetListSize(*vector);
    reinterpret_cast<dd::list_entry_t*>(data)[row] = {offset, length};
    if (offset + length > dd::ListVector::GetListCapacity(*vector)) {
      dd::ListVector::Reserve(*vector, 2 * (offset + length));
      // Growing has moved the elements.
      children[0] = Column(dd::ListVector::GetChildMutable(*vector));
    }
    for (idx_t i = 0; i < length; ++i) children[0].Take(in, offset + i);
    dd::ListVector::SetListSize(*vector, offset + length);
  }

  Vector* vector;
  PhysicalType type;
  char* data = nullptr;
  size_t width = 0;
  dd::StringHeap* heap = nullptr;
  std::vector<Column> children;
};

RowDecoder::RowDecoder(std::span<Vector> columns) : columns_(columns.begin(), columns.end()) {}
RowDecoder::~RowDecoder() = default;

void RowDecoder::Append(std::string_view row) {
  ByteReader in(row);
  for (Column& column : columns_) column.Take(in, count_);
  ++count_;
  bytes_ += row.size();
}

void RowDecoder::Finish() {
  for (const Column& column : columns_) FlatVector::SetSize(*column.vector, count_);
}

}  // namespace tarn::engine
