#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::duck {

// Appends the elements of one row of a flat vector of lists or maps.
class ListFiller {
 public:
  ListFiller(Vector& lists, idx_t row) : lists_(lists), row_(row) {
    entry() = {dd::ListVector::GetListSize(lists), 0};
  }
  ListFiller(const ListFiller&) = delete;
  ListFiller& operator=(const ListFiller&) = delete;
  // If an exception is propagating, the last element may be half written, so it is dropped.
  ~ListFiller() {
    if (std::uncaught_exceptions() > failures_ && entry().length > 0)
      FlatVector::SetNull(elements(), entry().offset + --entry().length, true);
  }

  // Adds `count` elements, and returns the index of the first new element in elements().
  idx_t Add(idx_t count = 1) {
    const idx_t end = entry().offset + (entry().length += count);
    dd::ListVector::Reserve(lists_, end);
    dd::ListVector::SetListSize(lists_, end);
    return end - count;
  }

  Vector& elements() { return dd::ListVector::GetChildMutable(lists_); }
  Vector& keys() { return dd::StructVector::GetEntries(elements())[0]; }
  Vector& values() { return dd::StructVector::GetEntries(elements())[1]; }

 private:
  dd::list_entry_t& entry() { return FlatVector::GetDataMutable<dd::list_entry_t>(lists_)[row_]; }

  Vector& lists_;
  idx_t row_;
  int failures_ = std::uncaught_exceptions();
};

}  // namespace tarn::duck
