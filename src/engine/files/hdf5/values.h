#pragma once

#include "engine/duck/duckdb.h"
#include "engine/files/hdf5/library.h"
#include "format/table/schema/schema.h"

namespace tarn::files::hdf5 {

// How values of one HDF5 type are read into memory, and from there into vectors.
class Element {
 public:
  // `file` resolves references. Fails on a type that no column holds.
  Element(hid_t stored, hid_t file, int depth = 0);
  // As nested lists of those lengths.
  static Element Array(Element element, std::span<const hsize_t> lengths);

  const table::Type& type() const { return type_; }
  // That of the innermost element, for what Array made.
  hid_t memory_type() const { return *memory_ >= 0 ? *memory_ : parts_[0].memory_type(); }
  size_t size() const { return size_; }
  // A compound's members, or the one element of a list.
  const std::vector<Element>& parts() const { return parts_; }
  size_t offset() const { return offset_; }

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
  size_t offset_ = 0;  // within its compound
  size_t length_ = 0;  // of an array
  std::vector<Element> parts_;
};

// The lengths of a dataspace; nothing if it holds no values at all.
std::optional<std::vector<hsize_t>> Extent(const Id& space);

// Memory for values, which gives back to the library what that allocated for them.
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
