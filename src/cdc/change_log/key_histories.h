#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "cdc/lookup/locate.h"

namespace tarn::cdc {

// Everything that a batch and its table know about a few keys. It answers what a key's row held
// just before a given sequence. Keys and sequences are ordered bytes.
class KeyHistories {
 public:
  // One upsert or delete, or the part of a stored row that one upsert wrote.
  struct Entry {
    std::string sequence;
    bool is_delete = false;
    bool is_applied = false;  // Whether an earlier batch applied the event.
    bool is_carried = false;  // Whether the values come from the row's old key.
    // Returns the value that the event gives the column at a position, if the event gives one.
    std::function<std::optional<Value>(size_t)> value = [](size_t) {
      return std::optional<Value>();
    };
  };

  // Reads the table and its state files only for those of `keys` that have an event, or a row in
  // `probes`, which has the shape of `events` and may be null. `truncates` are the sorted sequences
  // at which every key was deleted. `target` and `truncates` must outlive this object.
  KeyHistories(ClientContext& context, const Target& target, const dd::ColumnDataCollection& events,
               const std::unordered_set<std::string>& keys, const dd::ColumnDataCollection* probes,
               const LiveFiles& state_files, std::span<const std::string> truncates);

  void Add(const std::string& key, Entry entry) { entries_[key].push_back(std::move(entry)); }

  // The newest entry before `sequence` that gives the key's row a value in the column. Null if
  // there is none, and for a key column.
  const Entry* WriterOf(const std::string& key, size_t column, const std::string& sequence) const;
  // Whether the key had a row just before `sequence`.
  bool HasRowBefore(const std::string& key, const std::string& sequence) const;
  // Whether the key was deleted before `sequence`, and since the last truncate.
  bool WasDeletedBefore(const std::string& key, const std::string& sequence) const;
  // Whether an earlier batch applied an event for the key at or after `sequence`.
  bool HasAppliedFrom(const std::string& key, const std::string& sequence) const;
  // Whether an event after `sequence` deletes the row or gives the column a value.
  bool IsOverwritten(const std::string& key, size_t column, const std::string& sequence) const;

 private:
  std::span<const Entry> Of(const std::string& key) const;
  std::string_view LastTruncate(const std::string& sequence) const;
  std::string_view LastDelete(const std::string& key, const std::string& sequence) const;

  // Returns a flat copy of `rows`, for entries to refer to.
  const DataChunk& Keep(const DataChunk& rows);
  void AddEvent(const DataChunk& events, idx_t row);
  void AddStored(const std::string& key, const DataChunk& rows, idx_t row);
  void AddFromStateFile(const std::string& key, const DataChunk& rows, idx_t row);

  const Target& target_;
  std::span<const std::string> truncates_;
  std::deque<DataChunk> chunks_;
  std::unordered_map<std::string, std::vector<Entry>> entries_;
};

// Returns the first of Target::fields that belongs to the column at that position. Null for a key
// column.
const FieldToReconcile* FieldOfColumn(const Target& target, size_t column);

}  // namespace tarn::cdc
