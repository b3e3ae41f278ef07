#pragma once

#include "cdc/events/events.h"
#include "engine/duck/types/column_stats.h"

namespace tarn::cdc {

// An upsert that is, so far, the newest to write some field of its key.
struct Winner {
  std::string sequence;
  duck::Arrival arrival;
  uint64_t values_hash = 0;  // Tells a repeat of the upsert from a different upsert.
  uint32_t event = 0;        // The upsert's index among the slice's events.
  uint32_t wins = 0;         // How many slots refer to this winner.
  bool repeated = false;     // Whether another upsert has the same sequence.
  bool tied = false;         // Whether such an upsert also has different values.
};

// Where the live row of a key is stored, and the row's version map.
struct StoredRow {
  std::string version_map;  // Empty if no event wrote the row, or if the map was not needed.
  uint64_t position = 0;
  std::optional<int64_t> row_id;
  uint32_t file = 0;  // An index into the files that were searched.
};

// One key of a slice: what the batch has for the key, and what the table has.
struct Key {
  std::string bytes;  // The key as ordered bytes.
  uint64_t hash = 0;
  std::string deleted_at;    // The sequence of the batch's highest delete, or empty.
  uint32_t first_event = 0;  // The event from which the key columns' values are taken.
  // Whether values were carried over from an old key. Their upsert has the same sequence as the
  // event that it completes, which does not count as a tie.
  bool has_carried_values = false;

  // LocateRows and LocateTombstones set these.
  bool is_stored = false;
  StoredRow stored;
  std::string tombstone;  // The sequence of the key's highest earlier delete, or empty.
};

// A slice is the part of a batch that has one range of keys. It is about the size of a row group,
// and one thread builds it and writes its rows.
//
// The constructor collapses the events, through a hash table, to the winning upserts of each key.
// Values stay with the events, which can spill to disk, and only what decides between events is
// held in memory. Keys and events are referred to by their indexes in the slice.
class Slice {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  Slice(const Target& target, Events events);

  // Estimates the memory that a key takes, in the slice and in the later steps of an apply.
  static size_t BytesPerKey(const Target& target);

  const dd::ColumnDataCollection& events() const { return *events_; }
  uint32_t KeyOf(uint32_t event) const { return event_keys_[event]; }
  std::vector<Key>& keys() { return keys_; }
  const std::vector<Key>& keys() const { return keys_; }
  const std::vector<table::ColumnStats>& key_bounds() const { return key_bounds_; }

  const std::string& lowest_sequence() const { return lowest_sequence_; }

  // Returns a key's index, or kNone if the slice has no such key.
  uint32_t Find(uint64_t hash, std::string_view bytes) const;

  // The key's newest upsert, or null.
  const Winner* Newest(uint32_t key) const;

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
  void Collapse(const DataChunk& chunk);
  uint32_t FindOrAdd(uint64_t hash, std::string_view bytes);
  size_t Probe(uint64_t hash, std::string_view bytes) const;
  void Contest(uint32_t& slot, uint32_t challenger);
  void Release(uint32_t winner);

  const Target& target_;
  Events events_;

  // A slot holds an index into `winners_`. A key's first slot is for its newest upsert, which wins
  // all the fields that every upsert writes. The key has one more slot for each optional field.
  std::vector<size_t> slot_of_field_;
  size_t slots_per_key_ = 1;
  std::vector<uint32_t> slots_;
  std::vector<Winner> winners_;
  std::vector<uint32_t> free_winners_;

  std::vector<Key> keys_;
  std::vector<uint32_t> buckets_;     // An open-addressing hash table of indexes into `keys_`.
  std::vector<uint32_t> event_keys_;  // The key of each event.
  std::vector<table::ColumnStats> key_bounds_;
  std::string lowest_sequence_;
};

// DuckDB's hash of each row of `columns`.
Vector HashRows(std::span<const Vector* const> columns);

}  // namespace tarn::cdc
