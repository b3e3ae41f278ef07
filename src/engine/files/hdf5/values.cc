#include "engine/files/hdf5/values.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "engine/duck/types/list_filler.h"
#include "engine/duck/types/types.h"

namespace tarn::files::hdf5 {
namespace {

using table::TypeId;

template <typename T>
T Load(const char* bytes) {
  T value;
  std::memcpy(static_cast<void*>(&value), bytes, sizeof(T));
  return value;
}

size_t CheckedBytes(size_t each, hsize_t count) {
  if (count > limits::kVariantBytes || each * count > limits::kVariantBytes)
    Fail(sqlstate::kLimit, "one of its rows or attributes is longer than {} bytes",
         limits::kVariantBytes);
  return each * count;
}

table::Type ListOf(table::Type element) {
  return {.id = TypeId::kList, .children = {{0, "element", std::move(element)}}};
}

}  // namespace

Element::Element(hid_t stored, hid_t file, int depth) : class_(H5Tget_class(stored)), file_(file) {
  if (depth > limits::kTypeDepth)
    Fail(sqlstate::kLimit, "a type nests deeper than {} levels", limits::kTypeDepth);
  if (class_ == H5T_ARRAY) {
    std::vector<hsize_t> lengths(Checked(H5Tget_array_ndims(stored)));
    Checked(H5Tget_array_dims2(stored, lengths.data()));
    *this =
        Array(Element(*Id(H5Tget_super(stored)), file, depth + static_cast<int>(lengths.size())),
              lengths);
    memory_ = Id(H5Tarray_create2(memory_type(), lengths.size(), lengths.data()));
  } else if (class_ == H5T_VLEN) {
    const Element& element = parts_.emplace_back(*Id(H5Tget_super(stored)), file, depth + 1);
    type_ = ListOf(element.type());
    memory_ = Id(H5Tvlen_create(element.memory_type()));
  } else if (class_ == H5T_COMPOUND) {
    DefineCompound(stored, depth);
  } else if (class_ == H5T_INTEGER || class_ == H5T_FLOAT || class_ == H5T_ENUM) {
    DefineNumber(class_ == H5T_ENUM ? *Id(H5Tget_super(stored)) : stored);
  } else if (class_ == H5T_STRING || class_ == H5T_OPAQUE || class_ == H5T_BITFIELD) {
    type_ = {class_ == H5T_STRING ? TypeId::kString : TypeId::kBinary};
    memory_ = Id(H5Tget_native_type(stored, H5T_DIR_ASCEND));
  } else if (H5Tequal(stored, H5T_STD_REF_OBJ) > 0) {
    type_ = {TypeId::kString};
    memory_ = Id(H5Tcopy(H5T_STD_REF_OBJ));
  } else {
    Fail(sqlstate::kUnsupported, "it has an HDF5 type of class {}, which is not supported",
         static_cast<int>(class_));
  }
  size_ = CheckedBytes(1, H5Tget_size(*memory_));
}

void Element::DefineNumber(hid_t stored) {
  const size_t bytes = H5Tget_size(stored);
  if (bytes > sizeof(int64_t))
    Fail(sqlstate::kUnsupported, "it has numbers of {} bytes, which no type holds", bytes);
  if (class_ == H5T_FLOAT) {
    type_ = {bytes <= sizeof(float) ? TypeId::kFloat : TypeId::kDouble};
    memory_ = Id(H5Tcopy(H5T_NATIVE_DOUBLE));
    return;
  }
  const size_t bits = 8 * bytes + (H5Tget_sign(stored) == H5T_SGN_NONE ? 1 : 0);
  type_ = bits <= 32   ? table::Type{TypeId::kInt}
          : bits <= 64 ? table::Type{TypeId::kLong}
                       : table::Type{TypeId::kDecimal, 20, 0};
  memory_ = Id(H5Tcopy(bits <= 64 ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64));
}

void Element::DefineCompound(hid_t stored, int depth) {
  type_ = {TypeId::kStruct};
  size_t size = 0;
  for (int i = 0, count = Checked(H5Tget_nmembers(stored)); i < count; ++i) {
    const std::unique_ptr<char, decltype(&H5free_memory)> name(H5Tget_member_name(stored, i),
                                                               H5free_memory);
    if (!name) FailInLibrary();
    Element& member = parts_.emplace_back(*Id(H5Tget_member_type(stored, i)), file_, depth + 1);
    member.offset_ = std::exchange(size, (size + member.size_ + 7) / 8 * 8);
    const std::string text = name.get();
    type_.children.push_back({0, TextOrExcerpt(text), member.type_});
  }
  memory_ = Id(H5Tcreate(H5T_COMPOUND, size));
  for (size_t i = 0; i < parts_.size(); ++i) {
    const std::unique_ptr<char, decltype(&H5free_memory)> name(H5Tget_member_name(stored, i),
                                                               H5free_memory);
    Checked(H5Tinsert(*memory_, name.get(), parts_[i].offset_, parts_[i].memory_type()));
  }
}

Element Element::Array(Element element, std::span<const hsize_t> lengths) {
  if (lengths.empty()) return element;
  Element array;
  const Element& inner = array.parts_.emplace_back(Array(std::move(element), lengths.subspan(1)));
  array.type_ = ListOf(inner.type_);
  array.length_ = lengths[0];
  array.size_ = CheckedBytes(inner.size_, lengths[0]);
  return array;
}

std::string Element::Text(const char* bytes) const {
  if (class_ == H5T_REFERENCE) {
    std::string path(std::max<ssize_t>(H5Rget_name(file_, H5R_OBJECT, bytes, nullptr, 0), 0), '\0');
    if (!path.empty()) Checked(H5Rget_name(file_, H5R_OBJECT, bytes, path.data(), path.size() + 1));
    return path;
  }
  if (H5Tis_variable_str(*memory_) > 0) {
    const char* text = Load<const char*>(bytes);
    return text != nullptr ? text : "";
  }
  const std::string_view padded(bytes, size_);
  const H5T_str_t padding = H5Tget_strpad(*memory_);
  return std::string(padded.substr(
      0, padding == H5T_STR_NULLTERM
             ? padded.find('\0')
             : padded.find_last_not_of(padding == H5T_STR_SPACEPAD ? ' ' : '\0') + 1));
}

void Element::Write(const char* bytes, Vector& vector, idx_t row) const {
  if (type_.id == TypeId::kStruct) {
    for (size_t i = 0; i < parts_.size(); ++i)
      parts_[i].Write(bytes + parts_[i].offset_, dd::StructVector::GetEntries(vector)[i], row);
  } else if (type_.id == TypeId::kList) {
    const idx_t length = class_ == H5T_VLEN ? Load<hvl_t>(bytes).len : length_;
    const char* items = class_ == H5T_VLEN ? static_cast<const char*>(Load<hvl_t>(bytes).p) : bytes;
    duck::ListFiller list(vector, row);
    const idx_t first = list.Add(length);
    for (idx_t i = 0; i < length; ++i)
      parts_[0].Write(items + i * parts_[0].size_, list.elements(), first + i);
  } else if (type_.id == TypeId::kString) {
    const std::string text = Text(bytes);
    if (!IsUtf8(text)) Fail(sqlstate::kBadFile, "a string is not UTF-8: {}", Excerpt(text));
    duck::Store(vector, row, text);
  } else if (type_.id == TypeId::kBinary) {
    duck::Store(vector, row, std::string(bytes, size_));
  } else if (type_.is_float()) {
    duck::Store(vector, row, Load<double>(bytes));
  } else {
    duck::StoreInteger(vector, row,
                       type_.id == TypeId::kDecimal ? Int128{Load<uint64_t>(bytes)}
                                                    : Int128{Load<int64_t>(bytes)});
  }
}

std::optional<std::vector<hsize_t>> Extent(const Id& space) {
  if (H5Sget_simple_extent_type(*space) == H5S_NULL) return std::nullopt;
  std::vector<hsize_t> lengths(Checked(H5Sget_simple_extent_ndims(*space)));
  Checked(H5Sget_simple_extent_dims(*space, lengths.data(), nullptr));
  return lengths;
}

Buffer::Buffer(hid_t memory_type, std::span<const hsize_t> lengths)
    : memory_type_(memory_type),
      space_(H5Screate_simple(static_cast<int>(lengths.size()), lengths.data(), nullptr)) {
  size_t size = H5Tget_size(memory_type);
  for (const hsize_t length : lengths) size = CheckedBytes(size, length);
  bytes_.resize(size + 1);
}

Buffer::~Buffer() {
  const Lock lock;
  if (H5Tdetect_class(memory_type_, H5T_VLEN) > 0 || H5Tdetect_class(memory_type_, H5T_STRING) > 0)
    H5Treclaim(memory_type_, *space_, H5P_DEFAULT, bytes_.data());
}

}  // namespace tarn::files::hdf5
