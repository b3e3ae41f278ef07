#pragma once

#include "cdc/events/events.h"
#include "engine/duck/types/column_stats.h"

namespace tarn::cdc {

// An upsert that is, so far, the newest to write some field of its key.
struct Winner {
  std::string sequence;
  duck::Arrival arrival;
  uint64_t values_hash = 0;
  uint32_t event = 0;
  uint32_t wins = 0;
  bool repeated = false;  // another upsert has the same sequence
  bool tied = false;      // and other values
};

// The live row that has a key.
struct StoredRow {
  std::string version_map;
  uint64_t position = 0;
  std::optional<int64_t> row_id;
  uint32_t file = 0;
};

struct Key {
  std::string bytes;
  uint64_t hash = 0;
  std::string deleted_at;  // the batch's highest delete
  uint32_t first_event = 0;
  bool has_carried_values = false;  // which tie with the event that they complete

  // What the table has, once located.
  bool is_stored = false;
  StoredRow stored;
  std::string tombstone;
};

// The events of one range of keys, collapsed by hashing to the winners for each key. Values stay
// with the events, which can spill; only what decides between them is held here.
class Slice {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  Slice(const Target& target, Events events);

  // An estimate of the memory that a key takes, here and in the later steps.
  static size_t BytesPerKey(const Target& target);

  const dd::ColumnDataCollection& events() const { return *events_; }
  uint32_t KeyOf(uint32_t event) const { return event_keys_[event]; }
  std::vector<Key>& keys() { return keys_; }
  const std::vector<Key>& keys() const { return keys_; }
  const std::vector<table::ColumnStats>& key_bounds() const { return key_bounds_; }

  const std::string& lowest_sequence() const { return lowest_sequence_; }

  // kNone if the batch has no such key.
  uint32_t Find(uint64_t hash, std::string_view bytes) const;

  // The key's newest upsert, or null.
  const Winner* Newest(uint32_t key) const;

  // The key's upserts as one row. False if it has none.
  bool Collapsed(uint32_t key, RowVersion& out) const;

  // Whether arrival chose between different upserts for a field, at or above `truncate_watermark`.
  bool HasTie(uint32_t key, std::string_view truncate_watermark) const;

  // For each key, the highest delete that no upsert of the same sequence undoes. Such a pair only
  // replaces the row, as the two images of an update do.
  std::vector<std::string> Removals() const;

 private:
  void Collapse(const DataChunk& chunk);
  uint32_t FindOrAdd(uint64_t hash, std::string_view bytes);
  size_t Probe(uint64_t hash, std::string_view bytes) const;
  void Contest(uint32_t& slot, uint32_t challenger);
  void Release(uint32_t winner);

  const Target& target_;
  Events events_;

  // Each key has a slot for its newest upsert, which wins all the fields that take nulls, and one
  // for each field that ignores them.
  std::vector<size_t> slot_of_field_;
  size_t slots_per_key_ = 1;
  std::vector<uint32_t> slots_;
  std::vector<Winner> winners_;
  std::vector<uint32_t> free_winners_;

  std::vector<Key> keys_;
  std::vector<uint32_t> buckets_;
  std::vector<uint32_t> event_keys_;
  std::vector<table::ColumnStats> key_bounds_;
  std::string lowest_sequence_;
};

// DuckDB's hash of each row of `columns`.
Vector HashRows(std::span<const Vector* const> columns);

}  // namespace tarn::cdc
