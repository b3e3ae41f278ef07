#pragma once

#include "cdc/events/ordered_bytes.h"
#include "cdc/index/key_page.h"
#include "cdc/target.h"

namespace tarn::cdc {

// Whether files are a table's data files, or its tombstones or event log.
enum class FileKind : uint8_t { kData, kState };

// Gives the bytes under which a row is looked up. For type 1 those are the row's key.
//
// For type 2 the key is followed by the sequence at which a row version ended, or at which a logged
// event happened, so that a search can skip a key's past. Three kinds of row come after all others,
// since every new event must know of them: a current version, a row that no event wrote, and an
// erasure.
class IndexedBy {
 public:
  // `target` must outlive the object.
  IndexedBy(const Target& target, FileKind kind) : target_(target), kind_(kind) {}

  // The kind of the index's files in the cache.
  std::string kind() const { return kind_ == FileKind::kData ? "keys" : "events"; }
  // The columns that Encode needs, which start with the keys.
  std::vector<table::Field> Columns() const;

  // The first columns of `rows` must be Columns(). A row that has a null key cannot be looked up,
  // and gets OrderedRow::has_null.
  void Encode(const DataChunk& rows, std::vector<OrderedRow>& out) const;

  // Turns a key into the bytes of its row at `sequence`.
  static void AppendSequence(std::string& key, std::string_view sequence);

 private:
  const Target& target_;
  FileKind kind_;
};

// Reads the last three columns of a scanned chunk, which kSql selects. The chunk must outlive the
// object.
class PlaceColumns {
 public:
  static constexpr const char* kSql = ", _row, _tag, _pos";

  explicit PlaceColumns(const DataChunk& rows)
      : row_ids_(rows.data[rows.ColumnCount() - 3]),
        tags_(rows.data[rows.ColumnCount() - 2]),
        positions_(rows.data.back()) {}

  RowPlace operator[](idx_t row) const {
    return {.file = static_cast<uint32_t>(tags_[row].GetValue()),
            .position = static_cast<uint64_t>(positions_[row].GetValue()),
            .row_id = row_ids_[row].IsValid() ? row_ids_[row].GetValue() : kNoRowId};
  }

 private:
  dd::VectorIterator<int64_t> row_ids_;
  dd::VectorIterator<int64_t> tags_;
  dd::VectorIterator<int64_t> positions_;
};

}  // namespace tarn::cdc
