#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "cdc/lookup/locate.h"

namespace tarn::cdc {

// All that a batch and its table know of a few keys, so that one can ask how a key's row stood just
// before some sequence. Keys and sequences are ordered bytes.
class KeyHistories {
 public:
  // One upsert or delete; or what is left of it in a stored row.
  struct Entry {
    std::string sequence;
    bool is_delete = false;
    bool is_applied = false;  // by an earlier batch
    bool is_carried = false;
    // The value that it gives the column at that position; nothing if it gives none.
    std::function<std::optional<Value>(size_t)> value = [](size_t) {
      return std::optional<Value>();
    };
  };

  // The table is read only for those of `keys` that have an event. `truncates` are the sorted
  // sequences at which every key was deleted.
  KeyHistories(ClientContext& context, const Target& target, const dd::ColumnDataCollection& events,
               const std::unordered_set<std::string>& keys, const LiveFiles& remembered,
               std::span<const std::string> truncates);

  void Add(const std::string& key, Entry entry) { entries_[key].push_back(std::move(entry)); }

  // The newest entry before `sequence` that gives the key's row a value in the column, or null.
  const Entry* WriterOf(const std::string& key, size_t column, const std::string& sequence) const;
  bool HasRowBefore(const std::string& key, const std::string& sequence) const;
  // Whether an earlier batch applied an event at or after `sequence`.
  bool HasAppliedFrom(const std::string& key, const std::string& sequence) const;
  // Whether an event after `sequence` deletes the row or gives the column a value.
  bool IsOverwritten(const std::string& key, size_t column, const std::string& sequence) const;

 private:
  std::span<const Entry> Of(const std::string& key) const;
  std::string_view LastDelete(const std::string& key, const std::string& sequence) const;

  // These keep the chunks, to which entries refer.
  void ForEachRow(const dd::ColumnDataCollection& rows,
                  const std::function<void(const DataChunk&, idx_t)>& visit);
  void AddEvent(const DataChunk& events, idx_t row);
  void AddStored(const std::string& key, const DataChunk& rows, idx_t row);
  void AddRemembered(const std::string& key, const DataChunk& rows, idx_t row);

  const Target& target_;
  std::span<const std::string> truncates_;
  std::deque<DataChunk> chunks_;
  std::unordered_map<std::string, std::vector<Entry>> entries_;
};

// The field that stands for the column at that position; null for a key.
const FieldToReconcile* FieldOfColumn(const Target& target, size_t column);

}  // namespace tarn::cdc
