#pragma once

#include "cdc/events/events.h"
#include "cdc/index/key_page.h"
#include "engine/duck/memory.h"
#include "engine/duck/types/column_stats.h"

namespace tarn::cdc {

// An upsert that is, so far, the newest to write some field of its key.
struct Winner {
  std::string_view sequence;
  duck::Arrival arrival;
  uint32_t event = 0;     // The upsert's index among the slice's events.
  uint32_t wins = 0;      // How many slots refer to this winner.
  bool repeated = false;  // Whether another upsert has the same sequence.
  bool tied = false;      // Whether such an upsert also has different values.
};

// One key of a slice: what the batch has for the key, and what the table has. The slice owns the
// bytes behind the views.
struct Key {
  std::string_view bytes;       // The key as ordered bytes.
  std::string_view deleted_at;  // The sequence of the batch's highest delete, or empty.
  uint32_t first_event = 0;     // The event from which the key columns' values are taken.
  // Whether values were carried over from an old key. Their upsert has the same sequence as the
  // event that it completes, which does not count as a tie.
  bool has_carried_values = false;

  // These are set once the table has been searched.
  bool is_stored = false;
  RowPlace stored;
  std::string_view version_map;  // Empty if no event wrote the row, or if the map was not needed.
  std::string_view tombstone;    // The sequence of the key's highest earlier delete, or empty.
};

// A slice is the part of a batch that has one range of keys. It is about the size of a row group,
// and one thread builds it and writes its rows.
//
// The constructor collapses the events, through a hash table, to the winning upserts of each key,
// and then sorts the keys. Values stay with the events, which can spill to disk, and only what
// decides between events is held in memory. Keys and events are referred to by their indexes.
class Slice {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  // The slice has those of `events` whose keys are at least `from` and below `until`. An empty
  // bound sets no limit. So slices can share a small batch's events without copying them.
  Slice(ClientContext& context, const Target& target,
        std::shared_ptr<const dd::ColumnDataCollection> events, std::string_view from,
        std::string_view until);

  // Estimates the memory that a key takes, in the slice and in the later steps of an apply.
  static size_t BytesPerKey(const Target& target);

  // These may include other slices' events, for which KeyOf gives kNone.
  const dd::ColumnDataCollection& events() const { return *events_; }
  uint32_t KeyOf(uint32_t event) const { return event_keys_[event]; }
  // The number of the slice's events that the source sent.
  int64_t sent_count() const { return sent_count_; }

  // The keys are in order.
  std::vector<Key>& keys() { return keys_; }
  const std::vector<Key>& keys() const { return keys_; }
  const std::vector<table::ColumnStats>& key_bounds() const { return key_bounds_; }

  const std::string& lowest_sequence() const { return lowest_sequence_; }
  // Only for type 2: the lowest sequence among a key's events.
  std::string_view LowestSequenceOf(uint32_t key) const { return lowest_sequences_[key]; }

  // Returns a key's index, or kNone if the slice has no such key.
  uint32_t Find(std::string_view bytes) const;
  // Describes a key for a message, as cdc::DescribeKey does.
  std::string DescribeKey(uint32_t key) const;

  // Copies `bytes` into the slice, and points `held` at the copy. `held` must be empty, or an
  // earlier copy that is no longer needed.
  void Hold(std::string_view bytes, std::string_view& held);

  // The key's newest upsert, or null.
  const Winner* Newest(uint32_t key) const {
    const uint32_t winner = slots_[key * slots_per_key_];
    return winner == kNone ? nullptr : &winners_[winner];
  }

  // Winners lie in the order of their events, so a loop over the keys should call this well ahead.
  void PrefetchNewest(uint32_t key) const {
    const Winner* newest = key < keys_.size() ? Newest(key) : nullptr;
    if (newest == nullptr) return;
    // A winner usually straddles two cache lines.
    __builtin_prefetch(newest);
    __builtin_prefetch(&newest->tied);
  }

  // Whether, for each field, one of the key's upserts writes the field at `min_sequence` or later.
  bool WritesAllFields(uint32_t key, std::string_view min_sequence) const;

  // Sets `out` to the key's upserts, collapsed into one row. Returns false if the key has no
  // upsert.
  bool Collapsed(uint32_t key, RowVersion& out) const;

  // Whether the order of arrival chose between different upserts for a field, at a sequence that is
  // not below `min_sequence`.
  bool HasTie(uint32_t key, std::string_view min_sequence) const;

  // Returns, for each key, the sequence of the highest delete that has no upsert at the same
  // sequence. A delete with such an upsert only replaces the row, as the two images of an update
  // do.
  std::vector<std::string> Removals() const;

 private:
  class Collapser;

  std::span<const uint32_t> SlotsOf(uint32_t key) const {
    return std::span(slots_).subspan(key * slots_per_key_, slots_per_key_);
  }

  const Target& target_;
  std::shared_ptr<const dd::ColumnDataCollection> events_;
  dd::ArenaAllocator arena_;
  duck::MemoryReservation memory_;

  // A slot holds an index into `winners_`. A key's first slot is for its newest upsert, which wins
  // all the fields that every upsert writes. The key has one more slot for each optional field.
  std::vector<size_t> slot_of_field_;
  size_t slots_per_key_ = 1;
  std::vector<uint32_t> slots_;
  std::vector<Winner> winners_;

  std::vector<Key> keys_;
  std::vector<uint32_t> event_keys_;  // The key of each event.
  int64_t sent_count_ = 0;
  std::vector<table::ColumnStats> key_bounds_;
  std::string lowest_sequence_;
  std::vector<std::string_view> lowest_sequences_;
};

// DuckDB's hash of each row of `columns`.
Vector HashRows(std::span<const Vector* const> columns);

}  // namespace tarn::cdc
