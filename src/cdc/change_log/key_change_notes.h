#pragma once

#include "cdc/target.h"
#include "format/table/commit.h"

namespace tarn::cdc {

// What the flow state records about a change of key, whose events may arrive in several batches.
// See key_changes.h.
struct KeyChangeNote {
  enum Kind : uint8_t {
    // An insert that lacks some values. `row` has the new key and, for type 2, the sequence.
    kInsert = 1,
    // A delete that is the newest event so far. `row` has the values that the delete removed.
    kDelete,
    // The same for a delete that is known to be half of a change, and whose insert has yet to
    // arrive.
    kMovingDelete,
  };

  Kind kind = kInsert;
  std::string sequence;
  std::string old_key;  // As ordered bytes. Empty until the delete has arrived.
  // The columns whose values are to be carried over, by position. Each has the sequence that wrote
  // the old key's value, once that sequence is known.
  std::map<size_t, std::optional<std::string>> columns;
  std::vector<Value> row;  // A value for each of the target's columns.
};

// Only this many of the newest inserts are noted, and as many deletes. A late event for an old key
// reaches the new key only while the change has a note.
constexpr size_t kMaxKeyChangeNotes = 10'000;

// Returns a KeyChangeNote::row that has only nulls.
std::vector<Value> NullRowOf(const Target& target);

// A table's notes are kept in one Parquet file, which docs/internals/on-disk-layout.md describes.
std::vector<KeyChangeNote> ReadKeyChangeNotes(ClientContext& context, const Target& target,
                                              const std::vector<table::DataFile>& files);
std::vector<table::DataFile> WriteKeyChangeNotes(ClientContext& context, const Target& target,
                                                 std::span<const KeyChangeNote> notes,
                                                 table::PendingFiles& pending);

}  // namespace tarn::cdc
