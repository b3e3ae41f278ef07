#pragma once

#include <ranges>

#include "base/bytes.h"
#include "encoding/variant/value.h"
#include "engine/duck/duckdb.h"

// Reads and writes single values of vectors of any type, in place and without boxing them.
namespace tarn::spark {

using Column = dd::RecursiveUnifiedVectorFormat;

// Memory for a function's result is not counted against the limit, so the result of one batch of
// rows may have only so many elements, and one string only so many bytes.
constexpr int64_t kMostElements = 1 << 26;
constexpr int64_t kMostStringBytes = 1 << 28;

inline Int128 FromHuge(dd::hugeint_t huge) { return std::bit_cast<Int128>(huge); }
inline dd::hugeint_t ToHuge(Int128 number) { return std::bit_cast<dd::hugeint_t>(number); }

// One value of a vector, which may be null. The Column must outlive the Cell.
class Cell {
 public:
  Cell(const Column& column, idx_t row)
      : column_(&column), index_(column.unified.sel->get_index(row)) {}

  const LogicalType& type() const { return column_->logical_type; }
  bool is_null() const { return !column_->unified.validity.RowIsValid(index_); }

  // T must be the type in which the vector stores its values.
  template <typename T>
  const T& Get() const {
    return reinterpret_cast<const T*>(column_->unified.data)[index_];
  }
  std::string_view text() const { return View(Get<string_t>()); }
  double real() const { return type().id() == LogicalTypeId::FLOAT ? Get<float>() : Get<double>(); }
  // A boolean, an integer, a decimal's unscaled value, or the days, months or microseconds of a
  // date, a timestamp or an interval.
  Int128 integer() const;

  // These are for arrays and maps. A map's element is a struct of the key and the value.
  int64_t size() const { return static_cast<int64_t>(Get<dd::list_entry_t>().length); }
  Cell operator[](int64_t position) const {
    return {column_->children[0], Get<dd::list_entry_t>().offset + position};
  }
  auto elements() const {
    return std::views::iota(int64_t{0}, size()) |
           std::views::transform([list = *this](int64_t position) { return list[position]; });
  }

  size_t field_count() const { return column_->children.size(); }
  Cell field(size_t position) const { return {column_->children[position], index_}; }

 private:
  const Column* column_;
  idx_t index_;
};

// The place of one value in a flat vector. The value is null until it is set, so a function that
// fails halfway leaves no unwritten memory behind.
class Slot {
 public:
  // Makes the value null.
  Slot(Vector& vector, idx_t row) : vector_(&vector), row_(row) { SetNull(); }

  const LogicalType& type() const { return vector_->GetType(); }

  void SetNull() const { FlatVector::SetNull(*vector_, row_, true); }
  template <typename T>
  void Set(const T& value) const {
    FlatVector::GetDataMutableUnsafe<T>(*vector_)[row_] = value;
    FlatVector::SetNull(*vector_, row_, false);
  }
  void SetText(std::string_view text) const {
    Set(dd::StringVector::AddStringOrBlob(*vector_, text.data(), text.size()));
  }
  void SetVariant(const variant::Variant& variant) const;
  void SetVariant(std::string_view metadata, std::string_view value) const;
  // The counterpart of Cell::integer. `number` must fit the type.
  void SetInteger(Int128 number) const;
  void SetReal(double number) const;
  // `value` must be null or have this slot's type, apart from the names of fields.
  void Copy(const Cell& value) const;

  // Makes the value an empty array or map, to which Append adds. No other row of the vector may be
  // started until this one is complete.
  void StartList() const;
  Slot Append() const;
  // Makes the value a struct whose fields are null.
  const Slot& StartStruct() const;
  // Makes the field null, and returns its place.
  Slot Field(size_t position) const;

 private:
  Vector* vector_;
  idx_t row_;
};

// Appends bytes that sort as Spark sorts the value, and are equal only for equal values. Nulls come
// first at every level. The type must be ordered.
void AppendSortKey(const Cell& value, std::string& key);
std::string SortKey(const Cell& value);

}  // namespace tarn::spark
