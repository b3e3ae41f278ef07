#pragma once

#include "cdc/target.h"
#include "format/table/commit.h"

namespace tarn::cdc {

// What a table remembers of a change of key whose events may come in several batches.
struct KeyChangeNote {
  enum Kind : uint8_t {
    // An insert that lacks values. `row` has its key, and for type 2 its sequence.
    kInsert = 1,
    // The newest event of all, which is a delete. `row` has the values that it took away.
    kDelete,
  };

  Kind kind = kInsert;
  std::string sequence;
  std::string old_key;  // as ordered bytes; empty while the delete has yet to come
  // By a column's position: the sequence that gave the old key its value there, once that is known.
  std::map<size_t, std::optional<std::string>> columns;
  std::vector<Value> row;  // of the target's columns
};

// Notes are kept in one Parquet file, which docs/internals/on-disk-layout.md describes.
std::vector<KeyChangeNote> ReadKeyChangeNotes(ClientContext& context, const Target& target,
                                              const std::vector<table::DataFile>& files);
std::vector<table::DataFile> WriteKeyChangeNotes(ClientContext& context, const Target& target,
                                                 std::span<const KeyChangeNote> notes,
                                                 table::PendingFiles& pending);

}  // namespace tarn::cdc
