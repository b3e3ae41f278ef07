#pragma once

#include "engine/duck/duckdb.h"
#include "engine/files/hdf5/library.h"
#include "format/table/schema/schema.h"

namespace tarn::files::hdf5 {

// The mapping of one HDF5 type to a column type: how the library lays out its values in memory, and
// how they are copied from there into vectors.
class Element {
 public:
  // `stored` is the type in the file, and `file` resolves references. Fails on a type that no
  // column can hold.
  Element(hid_t stored, hid_t file, int depth = 0);
  // Wraps `element` in nested lists of these lengths, outermost first.
  static Element Array(Element element, std::span<const hsize_t> lengths);

  const table::Type& type() const { return type_; }
  // The type in which the library is to return values. For the result of Array, this is the
  // innermost element's type.
  hid_t memory_type() const { return *memory_ >= 0 ? *memory_ : parts_[0].memory_type(); }
  size_t size() const { return size_; }
  // A compound's members, or the one element of a list.
  const std::vector<Element>& parts() const { return parts_; }
  size_t offset() const { return offset_; }

  // Copies the value at `bytes` into one row of `vector`.
  void Write(const char* bytes, Vector& vector, idx_t row) const;

 private:
  Element() = default;
  void DefineNumber(hid_t stored);
  void DefineCompound(hid_t stored, int depth);
  std::string Text(const char* bytes) const;

  H5T_class_t class_ = H5T_ARRAY;
  table::Type type_;
  Id memory_;
  hid_t file_ = H5I_INVALID_HID;
  size_t size_ = 0;
  size_t offset_ = 0;  // A member's offset within its compound.
  size_t length_ = 0;  // An array's length.
  std::vector<Element> parts_;
};

// The length of each dimension of a dataspace. Nothing for a null dataspace, which holds no values.
std::optional<std::vector<hsize_t>> Extent(const Id& space);

// Memory into which the library reads values. The destructor frees what the library allocated for
// variable-length values.
class Buffer {
 public:
  Buffer(hid_t memory_type, std::span<const hsize_t> lengths);
  ~Buffer();

  char* data() { return bytes_.data(); }
  hid_t space() const { return *space_; }

 private:
  hid_t memory_type_;
  Id space_;
  std::vector<char> bytes_;
};

}  // namespace tarn::files::hdf5
