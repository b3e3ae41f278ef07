#include "cdc/change_log/held_deletes.h"

namespace tarn::cdc {

void HeldDeletes::Restore(KeyChangeNote note) {
  const std::string sequence = note.sequence;
  notes_[sequence] = std::move(note);
}

void HeldDeletes::AddTo(KeyHistories& histories) const {
  for (const auto& [deleted_at, note] : notes_) {
    histories.Add(note.old_key, {.sequence = deleted_at, .is_delete = true});
    for (const auto& [column, sequence] : note.columns) {
      const auto value = [column, held = note.row[column]](size_t wanted) {
        return wanted == column ? std::optional(held) : std::nullopt;
      };
      histories.Add(note.old_key,
                    {.sequence = sequence.value_or(""), .is_applied = true, .value = value});
    }
  }
}

// Returns notes, with no values yet, for the deletes whose inserts may come in a later batch. A
// file may end between the two halves of an update, so the newest event may be such a delete.
std::map<std::string, KeyChangeNote> HeldDeletes::FindWaiting(const BatchDeletes& deletes,
                                                              const HasInsert& has_insert) const {
  std::map<std::string, KeyChangeNote> waiting;
  const auto add = [&](KeyChangeNote::Kind kind, const std::string& sequence,
                       const std::string& key) {
    if (!key.empty() && !report_.IsBelowTruncate(sequence) && !has_insert(sequence))
      waiting.try_emplace(sequence,
                          KeyChangeNote{.kind = kind, .sequence = sequence, .old_key = key});
  };
  const auto add_new = [&](KeyChangeNote::Kind kind, const std::string& sequence) {
    if (deletes.keys.contains(sequence)) add(kind, sequence, deletes.keys.at(sequence));
  };
  for (const std::string& sequence : report_.moving_deletes)
    add_new(KeyChangeNote::kMovingDelete, sequence);
  bool has_newer = false;
  for (const auto& [sequence, note] : notes_) {
    has_newer = sequence >= deletes.newest;
    if (has_newer || note.kind == KeyChangeNote::kMovingDelete)
      add(note.kind, sequence, note.old_key);
  }
  if (!has_newer) add_new(KeyChangeNote::kDelete, deletes.newest);
  while (waiting.size() > kMaxKeyChangeNotes) waiting.erase(waiting.begin());
  return waiting;
}

void HeldDeletes::FillRow(KeyChangeNote& note, const KeyHistories& histories) const {
  note.row = NullRowOf(target_);
  for (size_t column = 0; column < target_.columns.size(); ++column) {
    const KeyHistories::Entry* writer = histories.WriterOf(note.old_key, column, note.sequence);
    if (writer == nullptr) continue;
    note.columns[column] = writer->sequence;
    note.row[column] = writer->value(column).value_or(note.row[column]);
  }
}

bool HeldDeletes::Update(const BatchDeletes& deletes, const HasInsert& has_insert,
                         const HistoryReader& read) {
  std::map<std::string, KeyChangeNote> waiting = FindWaiting(deletes, has_insert);
  std::unordered_set<std::string> keys;
  for (const auto& [sequence, note] : waiting) keys.insert(note.old_key);
  if (!keys.empty()) {
    KeyHistories histories = read(keys);
    AddTo(histories);
    for (auto& [sequence, note] : waiting) {
      // A delete that an earlier batch has already applied, and is delivered again, gets no note.
      if (notes_.contains(sequence) || !histories.HasAppliedFrom(note.old_key, sequence))
        FillRow(note, histories);
    }
  }
  // A row that is itself waiting for values has none, but its insert must still find its key.
  std::erase_if(waiting, [](const auto& entry) {
    const KeyChangeNote& note = entry.second;
    return note.kind == KeyChangeNote::kDelete ? note.columns.empty() : note.row.empty();
  });
  const bool is_same = std::ranges::equal(waiting, notes_, [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.columns == b.second.columns;
  });
  notes_ = std::move(waiting);
  return !is_same;
}

}  // namespace tarn::cdc
