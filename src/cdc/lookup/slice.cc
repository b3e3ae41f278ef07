#include "cdc/lookup/slice.h"

#include "base/error.h"
#include "engine/duck/io/parquet_writer.h"

namespace tarn::cdc {

Vector HashRows(std::span<const Vector* const> columns) {
  const idx_t count = columns.front()->size();
  Vector hashes(LogicalType::HASH, count);
  dd::VectorOperations::Hash(*columns.front(), hashes, count);
  for (const Vector* column : columns.subspan(1)) {
    dd::VectorOperations::CombineHash(hashes, *column, count);
  }
  hashes.Flatten();
  return hashes;
}

Slice::Slice(const Target& target, Events events)
    : target_(target), events_(std::move(events)), key_bounds_(target.keys.size()) {
  if (events_->Count() >= ReconciledField::kStored) {
    Fail(sqlstate::kLimit, "One batch cannot hold {} events for so few keys", events_->Count());
  }
  for (const FieldToReconcile& field : target.fields) {
    slot_of_field_.push_back(field.is_optional() ? slots_per_key_++ : 0);
  }
  const size_t expected_keys = std::min(events_->Count(), 2 * duck::kRowGroupRows);
  buckets_.assign(std::bit_ceil(2 * expected_keys + 2), kNone);
  keys_.reserve(expected_keys);
  winners_.reserve(expected_keys);
  event_keys_.reserve(events_->Count());
  for (const DataChunk& chunk : events_->Chunks()) Collapse(chunk);
}

size_t Slice::BytesPerKey(const Target& target) {
  return sizeof(Key) + sizeof(Winner) + 16 * sizeof(uint32_t) +
         2 * sizeof(uint32_t) * target.fields.size();
}

size_t Slice::Probe(uint64_t hash, std::string_view bytes) const {
  const size_t mask = buckets_.size() - 1;
  for (size_t bucket = hash & mask;; bucket = (bucket + 1) & mask) {
    const uint32_t key = buckets_[bucket];
    if (key == kNone || (keys_[key].hash == hash && keys_[key].bytes == bytes)) return bucket;
  }
}

uint32_t Slice::Find(uint64_t hash, std::string_view bytes) const {
  return buckets_[Probe(hash, bytes)];
}

uint32_t Slice::FindOrAdd(uint64_t hash, std::string_view bytes) {
  if (2 * keys_.size() >= buckets_.size()) {
    buckets_.assign(2 * buckets_.size(), kNone);
    for (uint32_t key = 0; key < keys_.size(); ++key) {
      buckets_[Probe(keys_[key].hash, keys_[key].bytes)] = key;
    }
  }
  uint32_t& key = buckets_[Probe(hash, bytes)];
  if (key == kNone) {
    key = keys_.size();
    keys_.push_back({.bytes = std::string(bytes),
                     .hash = hash,
                     .first_event = static_cast<uint32_t>(event_keys_.size())});
    slots_.insert(slots_.end(), slots_per_key_, kNone);
  }
  return key;
}

void Slice::Release(uint32_t winner) {
  if (--winners_[winner].wins == 0) free_winners_.push_back(winner);
}

void Slice::Contest(uint32_t& slot, uint32_t challenger) {
  Winner& next = winners_[challenger];
  if (slot != kNone) {
    Winner& holder = winners_[slot];
    if (holder.sequence == next.sequence) {
      holder.repeated = next.repeated = true;
      holder.tied = next.tied = holder.tied || next.tied || holder.values_hash != next.values_hash;
    }
    if (std::tie(next.sequence, next.arrival) < std::tie(holder.sequence, holder.arrival)) return;
    Release(slot);
  }
  slot = challenger;
  ++next.wins;
}

void Slice::Collapse(const DataChunk& chunk) {
  const auto extra = [&]<typename T>(Target::Extra which, T) {
    return FlatVector::GetData<T>(chunk.data[target_.ColumnOf(which)]);
  };
  const string_t* key_bytes = extra(Target::kKey, string_t());
  const string_t* sequences = extra(Target::kSequence, string_t());
  const bool* deletes = extra(Target::kIsDelete, bool());
  const uint64_t* batches = extra(Target::kBatch, uint64_t());
  const uint64_t* rows = extra(Target::kRow, uint64_t());

  const std::vector<const Vector*> key_columns = duck::ColumnsAt(chunk, target_.keys);
  for (size_t i = 0; i < key_columns.size(); ++i) {
    duck::MergeStats(key_bounds_[i], duck::MeasureColumn(*key_columns[i]));
  }

  const Vector key_hashes = HashRows(key_columns);
  const Vector value_hashes = HashRows(duck::FirstColumns(chunk, target_.columns.size()));
  // The field of each slot but the first, with the field's validity mask if null means "not sent".
  std::vector<std::pair<const FieldToReconcile*, const dd::ValidityMask*>> optional;
  for (const FieldToReconcile& field : target_.fields) {
    if (field.is_optional())
      optional.emplace_back(&field, field.ignore_null
                                        ? &FlatVector::Validity(duck::VectorAt(chunk, field.path))
                                        : nullptr);
  }

  for (idx_t row = 0; row < chunk.size(); ++row) {
    const auto event = static_cast<uint32_t>(event_keys_.size());
    const uint32_t key =
        FindOrAdd(FlatVector::GetDataUnsafe<dd::hash_t>(key_hashes)[row], View(key_bytes[row]));
    event_keys_.push_back(key);
    const std::string_view sequence = View(sequences[row]);
    if (event == 0 || sequence < lowest_sequence_) lowest_sequence_ = sequence;
    if (deletes[row]) {
      if (sequence > keys_[key].deleted_at) keys_[key].deleted_at = sequence;
      continue;
    }

    keys_[key].has_carried_values |= batches[row] == Target::kCarried;
    if (free_winners_.empty()) {
      free_winners_.push_back(winners_.size());
      winners_.emplace_back();
    }
    const uint32_t challenger = free_winners_.back();
    free_winners_.pop_back();
    winners_[challenger] = {.sequence = std::string(sequence),
                            .arrival = {.batch = batches[row], .row = rows[row]},
                            .values_hash = FlatVector::GetDataUnsafe<dd::hash_t>(value_hashes)[row],
                            .event = event,
                            .wins = 1};
    uint32_t* slots = &slots_[key * slots_per_key_];
    Contest(slots[0], challenger);
    for (size_t i = 0; i < optional.size(); ++i) {
      const auto& [field, nulls] = optional[i];
      if (nulls != nullptr ? nulls->RowIsValid(row) : target_.Writes(chunk, row, *field))
        Contest(slots[i + 1], challenger);
    }
    Release(challenger);
  }
}

const Winner* Slice::Newest(uint32_t key) const {
  const uint32_t winner = slots_[key * slots_per_key_];
  return winner == kNone ? nullptr : &winners_[winner];
}

bool Slice::Collapsed(uint32_t key, RowVersion& out) const {
  const Winner* newest = Newest(key);
  if (newest == nullptr) return false;
  out.newest = newest->sequence;
  out.fields.resize(slot_of_field_.size());
  for (size_t i = 0; i < out.fields.size(); ++i) {
    const uint32_t winner = slots_[key * slots_per_key_ + slot_of_field_[i]];
    out.fields[i] = winner == kNone
                        ? ReconciledField()
                        : ReconciledField{winners_[winner].event, winners_[winner].sequence};
  }
  return true;
}

bool Slice::HasTie(uint32_t key, std::string_view min_sequence) const {
  return std::ranges::any_of(std::span(slots_).subspan(key * slots_per_key_, slots_per_key_),
                             [&](uint32_t winner) {
                               return winner != kNone && winners_[winner].tied &&
                                      winners_[winner].sequence >= min_sequence;
                             });
}

std::vector<std::string> Slice::Removals() const {
  // Each entry has a key, a sequence, and whether the event is a delete.
  std::vector<std::tuple<uint32_t, std::string, bool>> events;
  uint32_t event = 0;
  for (const DataChunk& chunk : events_->Chunks(
           {target_.ColumnOf(Target::kSequence), target_.ColumnOf(Target::kIsDelete)})) {
    for (idx_t row = 0; row < chunk.size(); ++row) {
      const uint32_t key = event_keys_[event++];
      if (keys_[key].deleted_at.empty()) continue;
      events.emplace_back(key, View(FlatVector::GetData<string_t>(chunk.data[0])[row]),
                          FlatVector::GetData<bool>(chunk.data[1])[row]);
    }
  }
  std::ranges::sort(events);
  std::vector<std::string> removals(keys_.size());
  for (size_t i = 0; i < events.size(); ++i) {
    const auto& [key, sequence, is_delete] = events[i];
    // Among a key's events of one sequence, any upsert sorts first.
    const bool is_first =
        i == 0 || std::get<0>(events[i - 1]) != key || std::get<1>(events[i - 1]) != sequence;
    if (is_delete && is_first) removals[key] = sequence;
  }
  return removals;
}

}  // namespace tarn::cdc
