#pragma once

#include "cdc/change_log/key_change_notes.h"
#include "cdc/change_log/key_changes.h"
#include "cdc/change_log/key_histories.h"

namespace tarn::cdc {

// The deletes of one batch. Keys and sequences are ordered bytes.
struct BatchDeletes {
  // The deleted key, by sequence. Empty if several keys were deleted at that sequence.
  std::unordered_map<std::string, std::string> keys;
  std::string newest;  // The highest sequence of any of the batch's events.
};

// The deletes that may be the first halves of changes of key. Each keeps the row that it removed,
// until a later batch has its insert. The constructor's references must outlive the object.
class HeldDeletes {
 public:
  HeldDeletes(const Target& target, const KeyChangeReport& report)
      : target_(target), report_(report) {}

  void Restore(KeyChangeNote note);
  // By sequence.
  const std::map<std::string, KeyChangeNote>& notes() const { return notes_; }
  // Adds the deletes and the values that they removed.
  void AddTo(KeyHistories& histories) const;

  using HasInsert = std::function<bool(const std::string& sequence)>;
  using HistoryReader = std::function<KeyHistories(const std::unordered_set<std::string>& keys)>;
  // Releases the deletes whose inserts have come, and holds the new ones that must wait. Returns
  // whether the notes have changed.
  bool Update(const BatchDeletes& deletes, const HasInsert& has_insert, const HistoryReader& read);

 private:
  std::map<std::string, KeyChangeNote> FindWaiting(const BatchDeletes& deletes,
                                                   const HasInsert& has_insert) const;
  void FillRow(KeyChangeNote& note, const KeyHistories& histories) const;

  const Target& target_;
  const KeyChangeReport& report_;
  std::map<std::string, KeyChangeNote> notes_;
};

}  // namespace tarn::cdc
