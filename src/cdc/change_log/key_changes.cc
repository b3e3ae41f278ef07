#include "cdc/change_log/key_changes.h"

#include "base/text.h"
#include "cdc/change_log/held_deletes.h"
#include "cdc/events/ordered_bytes.h"
#include "cdc/scd2/event_log.h"
#include "cdc/state/tombstones.h"
#include "engine/duck/query/query.h"

namespace tarn::cdc {
namespace {

using Note = KeyChangeNote;

// Changes are resolved in groups of this size, which bounds the rows that are held in memory.
constexpr size_t kChangesAtOnce = 16'384;

struct KeyChange {
  Note note;
  std::string new_key;
  bool is_new = false;           // Whether the change first appears in this batch.
  bool has_late_delete = false;  // Whether this batch has the delete of an earlier batch's insert.
};

// Pairs the deletes and inserts of one batch into changes of key, and carries the values over.
class KeyChangeResolver {
 public:
  KeyChangeResolver(ClientContext& context, const Target& target, const KeyChangeReport& report,
                    dd::ColumnDataCollection& events, const State& state)
      : context_(context),
        target_(target),
        report_(report),
        events_(events),
        state_(state),
        held_(target, report) {}

  // Returns the new notes, or nothing if the notes are unchanged.
  std::optional<std::vector<Note>> Run() {
    for (Note& note : ReadKeyChangeNotes(context_, target_, state_.key_changes))
      Restore(std::move(note));
    FindDeletes();
    FindInserts();
    std::vector<KeyChange*> group;
    for (auto& [id, change] : changes_) {
      Pair(change);
      group.push_back(&change);
      if (group.size() == kChangesAtOnce) Resolve(std::exchange(group, {}));
    }
    Resolve(group);
    CheckNothingIsLost();
    if (report_.may_omit_values) HoldDeletes();
    if (!notes_changed_) return std::nullopt;
    std::vector<Note> notes;
    for (auto change = changes_.rbegin(); change != changes_.rend(); ++change) {
      if (!change->second.note.columns.empty() && notes.size() < kMaxKeyChangeNotes &&
          !report_.IsBelowTruncate(change->second.note.sequence))
        notes.push_back(std::move(change->second.note));
    }
    for (const auto& [sequence, note] : held_.notes()) notes.push_back(note);
    return notes;
  }

 private:
  // One event of the batch.
  struct Event {
    const DataChunk& rows;
    idx_t row;
    std::string_view key;
    std::string_view sequence;
    bool is_delete;
  };

  template <typename Visit>
  void ForEachEvent(const Visit& visit) const {
    for (const DataChunk& rows : events_.Chunks()) {
      const auto* keys = FlatVector::GetData<string_t>(rows.data[target_.ColumnOf(Target::kKey)]);
      const auto* sequences =
          FlatVector::GetData<string_t>(rows.data[target_.ColumnOf(Target::kSequence)]);
      const auto* deletes =
          FlatVector::GetData<bool>(rows.data[target_.ColumnOf(Target::kIsDelete)]);
      for (idx_t row = 0; row < rows.size(); ++row)
        visit(Event{.rows = rows,
                    .row = row,
                    .key = View(keys[row]),
                    .sequence = View(sequences[row]),
                    .is_delete = deletes[row]});
    }
  }

  std::string KeyOf(const Note& note) const {
    std::string bytes;
    for (const size_t key : target_.keys) bytes += Sequence::Of(note.row[key]).bytes;
    return bytes;
  }

  std::string Describe(const Note& note) const {
    std::vector<std::string> parts;
    for (const size_t key : target_.keys)
      parts.push_back(
          Format("{} = {}", target_.columns[key].name, Excerpt(note.row[key].ToString())));
    return Join(parts, ", ");
  }

  void Restore(Note note) {
    if (note.kind != Note::kInsert) return held_.Restore(std::move(note));
    const std::pair id(note.sequence, KeyOf(note));
    changes_[id] = {.note = std::move(note), .new_key = id.second};
  }

  void FindDeletes() {
    ForEachEvent([&](const Event& event) {
      if (event.sequence > deletes_.newest) deletes_.newest = event.sequence;
      if (!event.is_delete) return;
      // If several keys are deleted at one sequence, none of the deletes is half of an update.
      const auto [known, is_new] =
          deletes_.keys.try_emplace(std::string(event.sequence), event.key);
      if (!is_new && known->second != event.key) known->second.clear();
    });
  }

  void FindInserts() {
    if (deletes_.keys.empty() && held_.notes().empty() && report_.partial_inserts.empty()) return;
    std::string sequence;
    ForEachEvent([&](const Event& event) {
      if (event.is_delete) return;
      sequence = event.sequence;
      const bool has_delete = deletes_.keys.contains(sequence) || held_.notes().contains(sequence);
      const bool is_partial =
          report_.finds_inserts ? has_delete : report_.partial_inserts.contains(sequence);
      if (!is_partial && (report_.shares_sequences || !has_delete)) return;
      const auto [found, is_new] = changes_.try_emplace({sequence, std::string(event.key)});
      if (is_new) {
        found->second = {
            .note = NoteOf(event, is_partial), .new_key = std::string(event.key), .is_new = true};
      }
      notes_changed_ |= is_new && is_partial;
    });
  }

  Note NoteOf(const Event& insert, bool is_partial) const {
    Note note{.sequence = std::string(insert.sequence), .row = NullRowOf(target_)};
    std::vector<size_t> identity_columns = target_.keys;
    if (target_.history) identity_columns.push_back(target_.history->start);
    for (const size_t column : identity_columns)
      note.row[column] = insert.rows.GetValue(column, insert.row);
    for (const size_t column : is_partial ? report_.columns : std::vector<size_t>()) {
      const FieldToReconcile* field = FieldOfColumn(target_, column);
      if (field != nullptr && !target_.Writes(insert.rows, insert.row, *field))
        note.columns[column];
    }
    return note;
  }

  // Finds the old key of an insert, which is the key of the delete at the same sequence.
  void Pair(KeyChange& change) {
    Note& note = change.note;
    if (!note.old_key.empty()) return;
    if (const auto found = deletes_.keys.find(note.sequence); found != deletes_.keys.end()) {
      note.old_key = found->second;
    } else if (const auto held = held_.notes().find(note.sequence); held != held_.notes().end()) {
      note.old_key = held->second.old_key;
    }
    change.has_late_delete = !change.is_new && !note.old_key.empty();
    notes_changed_ |= !note.old_key.empty() && !note.columns.empty();
  }

  KeyHistories HistoriesOf(const std::unordered_set<std::string>& keys,
                           const dd::ColumnDataCollection* probes = nullptr) const {
    return {context_, target_, events_, keys, probes, AsLiveFiles(state_.files), report_.truncates};
  }

  // `group` is in the order of sequences, so that a value can follow a chain of changes.
  void Resolve(const std::vector<KeyChange*>& group) {
    if (group.empty()) return;
    std::unordered_set<std::string> keys;
    dd::ColumnDataCollection probes(context_, events_.Types());
    for (const KeyChange* change : group) {
      keys.insert(change->note.old_key);
      if (change->is_new || change->has_late_delete) keys.insert(change->new_key);
      if (change->has_late_delete) AppendUpsert(*change, {}, probes);
    }
    KeyHistories histories = HistoriesOf(keys, &probes);
    held_.AddTo(histories);
    for (KeyChange* change : group) {
      if (change->is_new || change->has_late_delete) CheckKeyIsFree(*change, histories);
      if (change->is_new) CheckOldKeyHasValues(*change, histories);
      Carry(*change, histories);
      if (!change->is_new || report_.IsBelowTruncate(change->note.sequence)) continue;
      for (const auto& [column, sequence] : change->note.columns) {
        if (sequence || histories.IsOverwritten(change->new_key, column, change->note.sequence))
          continue;
        if (histories.HasAppliedFrom(change->note.old_key, change->note.sequence))
          FailLost(change->note, column);
        if (change->note.old_key.empty())
          unpaired_.emplace(change->note.sequence, std::pair(change, column));
      }
    }
  }

  // Fails if another row still has the new key. A deferrable key allows that until the source's
  // transaction ends.
  void CheckKeyIsFree(const KeyChange& change, const KeyHistories& histories) const {
    const Note& note = change.note;
    // An applied event shows that the change is a repeat, unless that event is its first half.
    const auto has_row = [&](const std::string& key, bool has_first_half) {
      return histories.HasRowBefore(key, note.sequence) &&
             (has_first_half || !histories.HasAppliedFrom(key, note.sequence));
    };
    // Once the insert is applied, only the values that it left in place show the other row.
    const auto has_older_value = [&](size_t column) {
      const KeyHistories::Entry* writer = histories.WriterOf(change.new_key, column, note.sequence);
      return writer != nullptr && !writer->value(column).value_or(Value()).IsNull();
    };
    const bool is_taken = change.has_late_delete
                              ? std::ranges::any_of(std::views::keys(note.columns), has_older_value)
                              : has_row(change.new_key, false);
    if (!is_taken || report_.IsBelowTruncate(note.sequence) || note.old_key == change.new_key ||
        !has_row(note.old_key, held_.notes().contains(note.sequence)))
      return;
    throw NeedsLaterEvents(
        sqlstate::kUnsupported,
        Format("A row's key changes to {} while another row has that key. If the other row's "
               "delete is in a file that has yet to be applied, apply the two together. If a "
               "snapshot already had the change, or the source's key is deferrable, the events "
               "cannot tell the rows apart: apply a new snapshot with them, and use a key that is "
               "not deferrable. Nothing was committed.",
               Describe(note)));
  }

  // If a snapshot already has the change, the values were under the new key, and the old key has no
  // row or a later one. That is harmless unless a delete of the new key has been repeated too.
  void CheckOldKeyHasValues(const KeyChange& change, const KeyHistories& histories) const {
    const Note& note = change.note;
    if (!report_.overlapping_inserts.contains(note.sequence) ||
        report_.IsBelowTruncate(note.sequence) ||
        !histories.WasDeletedBefore(change.new_key, note.sequence) ||
        histories.HasAppliedFrom(change.new_key, note.sequence))
      return;
    throw NeedsLaterEvents(
        sqlstate::kBadState,
        Format("A row took the key {} from another row during a snapshot, and its event leaves out "
               "a large value. The events cannot tell which of the snapshot's rows has that "
               "value. Apply a new snapshot with them. Nothing was committed.",
               Describe(note)));
  }

  // Adds an upsert with those of the old key's values that the new key has yet to get.
  void Carry(KeyChange& change, KeyHistories& histories) {
    Note& note = change.note;
    std::map<size_t, Value> values;
    for (auto& [column, sequence] : note.columns) {
      const KeyHistories::Entry* writer = histories.WriterOf(note.old_key, column, note.sequence);
      if (writer == nullptr || writer->sequence < sequence ||
          (writer->sequence == sequence && !writer->is_carried))
        continue;
      sequence = writer->sequence;
      values[column] = writer->value(column).value_or(Value());
    }
    if (values.empty()) return;
    notes_changed_ = true;
    AppendUpsert(change, values, events_);
    histories.Add(change.new_key,
                  {.sequence = note.sequence, .is_carried = true, .value = [values](size_t column) {
                     const auto found = values.find(column);
                     return found != values.end() ? std::optional(found->second) : std::nullopt;
                   }});
  }

  void AppendUpsert(const KeyChange& change, const std::map<size_t, Value>& values,
                    dd::ColumnDataCollection& events) const {
    std::vector<Value> row = change.note.row;
    std::vector<int> ids;
    for (const auto& [column, value] : values) {
      row[column] = value;
      ids.push_back(FieldOfColumn(target_, column)->column_id);
    }
    std::ranges::sort(ids);
    row.insert(row.end(),
               {Value::BLOB_RAW(change.new_key), Value::BLOB_RAW(change.note.sequence),
                Value::BOOLEAN(false), Value::UBIGINT(Target::kCarried), Value::UBIGINT(0)});
    if (target_.has_lists)
      row.push_back(Value::BLOB(reinterpret_cast<dd::const_data_ptr_t>(ids.data()),
                                ids.size() * sizeof(int)));
    DataChunk upsert;
    for (const Value& value : row) upsert.data.emplace_back(value, dd::count_t(1));
    upsert.CheckCardinality(1);
    events.Append(upsert);
  }

  [[noreturn]] void FailLost(const Note& note, size_t column) const {
    throw NeedsLaterEvents(
        sqlstate::kBadState,
        Format("The row {} has changed its key, and needs the value of '{}' from its old key, "
               "which an earlier batch has deleted. Apply these events together with a later "
               "snapshot of the row, or RESTORE {} and apply the delete and the insert in one "
               "batch. Nothing was committed.",
               Describe(note), target_.columns[column].name, target_.table->name()));
  }

  // An insert whose delete has yet to arrive can wait for the delete. If an earlier batch has
  // already applied the delete, the old key's values are lost.
  void CheckNothingIsLost() const {
    if (unpaired_.empty() || state_.files.empty()) return;
    const std::vector<table::Field> all = StateFileColumns(target_);
    std::vector<table::Field> fields = {all.back()};
    if (target_.history) fields.insert(fields.begin(), all[target_.history->start]);
    const auto look = [&](DataChunk& rows) {
      std::vector<OrderedRow> starts;
      if (target_.history) EncodeOrdered(duck::FirstColumns(rows, 1), starts);
      for (const auto& entry : rows.data.back().Values<string_t>()) {
        const std::string_view bytes = entry.IsValid() ? View(entry.GetValue()) : "";
        if (target_.history && EventHeader::Decode(bytes).kind != EventHeader::kDelete) continue;
        const auto found = unpaired_.find(target_.history ? starts[entry.GetIndex()].bytes : bytes);
        if (found != unpaired_.end()) FailLost(found->second.first->note, found->second.second);
      }
    };
    duck::Drain(context_,
                duck::Select(duck::ListOf(duck::Star()),
                             ScanStateFiles(target_, fields, state_.files, "t")),
                look);
  }

  void HoldDeletes() {
    const auto has_insert = [&](const std::string& sequence) {
      const auto insert = changes_.lower_bound({sequence, ""});
      return insert != changes_.end() && insert->first.first == sequence;
    };
    notes_changed_ |=
        held_.Update(deletes_, has_insert, [&](const auto& keys) { return HistoriesOf(keys); });
  }

  ClientContext& context_;
  const Target& target_;
  const KeyChangeReport& report_;
  dd::ColumnDataCollection& events_;
  const State& state_;

  BatchDeletes deletes_;
  std::map<std::pair<std::string, std::string>, KeyChange> changes_;  // By sequence and new key.
  // The inserts that have no delete, by sequence, each with a column that the insert lacks.
  std::map<std::string, std::pair<const KeyChange*, size_t>, std::less<>> unpaired_;
  HeldDeletes held_;
  bool notes_changed_ = false;
};

}  // namespace

bool CarryValuesOver(ClientContext& context, const Target& target, const KeyChangeReport& changes,
                     dd::ColumnDataCollection& events, State& state, table::PendingFiles& pending) {
  if (events.Count() == 0) return false;
  const auto notes = KeyChangeResolver(context, target, changes, events, state).Run();
  if (notes) state.key_changes = WriteKeyChangeNotes(context, target, *notes, pending);
  return notes.has_value();
}

bool PurgeDeletedRow(ClientContext& context, const Target& target, State& state,
                     table::PendingFiles& pending) {
  std::vector<Note> notes = ReadKeyChangeNotes(context, target, state.key_changes);
  if (std::erase_if(notes, [](const Note& note) { return note.kind != Note::kInsert; }) == 0)
    return false;
  state.key_changes = WriteKeyChangeNotes(context, target, notes, pending);
  return true;
}

}  // namespace tarn::cdc
