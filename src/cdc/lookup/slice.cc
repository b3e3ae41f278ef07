#include "cdc/lookup/slice.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/sort_bytes.h"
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

// Builds a slice. It holds what is needed only until the keys are sorted.
class Slice::Collapser {
 public:
  Collapser(Slice& slice, std::string_view from, std::string_view until)
      : slice_(slice), target_(slice.target_), from_(from), until_(until) {
    const size_t expected_keys = std::min(slice.events_->Count(), 2 * duck::kRowGroupRows);
    buckets_.assign(std::bit_ceil(2 * expected_keys + 2), kNone);
    bytes_.reserve(expected_keys);
    states_.reserve(expected_keys);
    slice.winners_.reserve(expected_keys);
    slice.event_keys_.reserve(slice.events_->Count());
  }

  void Run() {
    // Only optional fields need the events' values.
    dd::vector<dd::column_t> columns(slice_.events_->ColumnCount());
    std::iota(columns.begin(), columns.end(), 0);
    if (slice_.slots_per_key_ == 1) {
      columns.erase(columns.begin(), columns.begin() + std::ssize(target_.columns));
      columns.insert(columns.begin(), target_.keys.begin(), target_.keys.end());
      key_columns_.resize(target_.keys.size());
      std::iota(key_columns_.begin(), key_columns_.end(), 0);
      first_extra_ = target_.keys.size();
    }
    for (const DataChunk& chunk : slice_.events_->Chunks(columns)) Collapse(chunk);
    SortKeys();
  }

 private:
  // What a Key needs besides its bytes, in less room.
  struct KeyState {
    std::string_view deleted_at;
    uint32_t first_event = 0;
    bool has_carried_values = false;
  };

  void Collapse(const DataChunk& chunk) {
    const auto extra = [&]<typename T>(Target::Extra which, T) {
      return FlatVector::GetData<T>(chunk.data[first_extra_ + which]);
    };
    const string_t* key_bytes = extra(Target::kKey, string_t());
    const string_t* sequences = extra(Target::kSequence, string_t());
    const bool* deletes = extra(Target::kIsDelete, bool());
    const uint64_t* batches = extra(Target::kBatch, uint64_t());
    const uint64_t* rows = extra(Target::kRow, uint64_t());
    // The field of each slot but the first, with the field's validity mask if null means "not
    // sent".
    std::vector<std::pair<const FieldToReconcile*, const dd::ValidityMask*>> optional;
    for (const FieldToReconcile& field : target_.fields) {
      if (field.is_optional())
        optional.emplace_back(&field, field.ignore_null
                                          ? &FlatVector::Validity(duck::VectorAt(chunk, field.path))
                                          : nullptr);
    }
    // Of the slices that share events, the first measures the bounds for all.
    for (size_t i = 0; from_.empty() && i < key_columns_.size(); ++i)
      duck::MergeStats(slice_.key_bounds_[i], duck::MeasureColumn(chunk.data[key_columns_[i]]));

    const size_t first_event = slice_.event_keys_.size();
    slice_.event_keys_.resize(first_event + chunk.size(), kNone);
    for (const dd::sel_t row : OwnRows({key_bytes, chunk.size()})) {
      const auto event = static_cast<uint32_t>(first_event + row);
      const std::string_view sequence = View(sequences[row]);
      if (bytes_.empty() || sequence < slice_.lowest_sequence_) slice_.lowest_sequence_ = sequence;
      const uint32_t key = slice_.event_keys_[event] = FindOrAdd(View(key_bytes[row]), event);
      slice_.sent_count_ += batches[row] < Target::kCarried ? 1 : 0;
      if (target_.history) NoteLowest(key, sequence);
      KeyState& state = states_[key];
      if (deletes[row]) {
        if (sequence > state.deleted_at) slice_.Hold(sequence, state.deleted_at);
        continue;
      }

      state.has_carried_values |= batches[row] == Target::kCarried;
      const uint32_t challenger = NewWinner(sequence, {batches[row], rows[row]}, event);
      uint32_t* slots = &slots_[key * slice_.slots_per_key_];
      Contest(slots[0], challenger);
      for (size_t i = 0; i < optional.size(); ++i) {
        const auto& [field, nulls] = optional[i];
        if (nulls != nullptr ? nulls->RowIsValid(row) : target_.Writes(chunk, row, *field))
          Contest(slots[i + 1], challenger);
      }
      Release(challenger);
    }
  }

  // Returns the rows whose keys are in the slice's range. Half of a shuffled chunk's rows may be,
  // so the usual case takes no branch.
  std::span<const dd::sel_t> OwnRows(std::span<const string_t> keys) {
    const uint64_t from_word = BigEndianWord(from_, 0);
    const uint64_t until_word = until_.empty() ? UINT64_MAX : BigEndianWord(until_, 0);
    size_t count = 0;
    for (dd::sel_t row = 0; row < keys.size(); ++row) {
      // A short string_t is padded with zeros, so it too has eight bytes to read.
      const uint64_t word = __builtin_bswap64(Load<uint64_t>(keys[row].GetData()));
      bool is_own = word - from_word < until_word - from_word;
      if (word == from_word || word == until_word)
        is_own = View(keys[row]) >= from_ && (until_.empty() || View(keys[row]) < until_);
      own_rows_[count] = row;
      count += is_own ? 1 : 0;
    }
    return {own_rows_.data(), count};
  }

  void NoteLowest(uint32_t key, std::string_view sequence) {
    lowest_sequences_.resize(bytes_.size());
    std::string_view& lowest = lowest_sequences_[key];
    if (lowest.empty() || sequence < lowest) slice_.Hold(sequence, lowest);
  }

  uint32_t& BucketOf(std::string_view bytes) {
    for (size_t bucket = Hash(bytes);; ++bucket) {
      uint32_t& key = buckets_[bucket & (buckets_.size() - 1)];
      if (key == kNone || bytes_[key] == bytes) return key;
    }
  }

  uint32_t FindOrAdd(std::string_view bytes, uint32_t event) {
    if (2 * bytes_.size() >= buckets_.size()) {
      buckets_.assign(2 * buckets_.size(), kNone);
      for (uint32_t key = 0; key < bytes_.size(); ++key) BucketOf(bytes_[key]) = key;
    }
    uint32_t& key = BucketOf(bytes);
    if (key == kNone) {
      key = bytes_.size();
      slice_.Hold(bytes, bytes_.emplace_back());
      states_.push_back({.first_event = event});
      for (size_t i = 0; i < slice_.slots_per_key_; ++i) slots_.push_back(kNone);
    }
    return key;
  }

  uint32_t NewWinner(std::string_view sequence, duck::Arrival arrival, uint32_t event) {
    uint32_t index = slice_.winners_.size();
    if (free_winners_.empty()) {
      slice_.winners_.emplace_back();
    } else {
      index = free_winners_.back();
      free_winners_.pop_back();
    }
    Winner& winner = slice_.winners_[index];
    winner = {.sequence = winner.sequence, .arrival = arrival, .event = event, .wins = 1};
    slice_.Hold(sequence, winner.sequence);
    return index;
  }

  void Release(uint32_t winner) {
    if (--slice_.winners_[winner].wins == 0) free_winners_.push_back(winner);
  }

  void Contest(uint32_t& slot, uint32_t challenger) {
    Winner& next = slice_.winners_[challenger];
    if (slot != kNone) {
      Winner& holder = slice_.winners_[slot];
      if (holder.sequence == next.sequence) {
        holder.repeated = next.repeated = true;
        holder.tied = next.tied =
            holder.tied || next.tied || ValuesHash(holder.event) != ValuesHash(next.event);
      }
      if (std::tie(next.sequence, next.arrival) < std::tie(holder.sequence, holder.arrival)) return;
      Release(slot);
    }
    slot = challenger;
    ++next.wins;
  }

  // The hash tells a repeat of an upsert from a different upsert. Most batches need no hash at all.
  uint64_t ValuesHash(uint32_t event) {
    if (!values_hashes_.empty()) return values_hashes_[event];
    for (const DataChunk& chunk : slice_.events_->Chunks()) {
      const Vector hashes = HashRows(duck::FirstColumns(chunk, target_.columns.size()));
      const auto* first = FlatVector::GetData<dd::hash_t>(hashes);
      values_hashes_.insert(values_hashes_.end(), first, first + chunk.size());
    }
    return values_hashes_[event];
  }

  void SortKeys() {
    const std::vector<uint32_t> order = SortedOrder(bytes_);
    const size_t width = slice_.slots_per_key_;
    std::vector<uint32_t> ranks(order.size());
    slice_.keys_.reserve(order.size());
    slice_.slots_.resize(slots_.size());
    for (uint32_t rank = 0; rank < order.size(); ++rank) {
      const uint32_t key = order[rank];
      ranks[key] = rank;
      slice_.keys_.push_back({.bytes = bytes_[key],
                              .deleted_at = states_[key].deleted_at,
                              .first_event = states_[key].first_event,
                              .has_carried_values = states_[key].has_carried_values});
      if (target_.history) slice_.lowest_sequences_.push_back(lowest_sequences_[key]);
      for (size_t i = 0; i < width; ++i) slice_.slots_[rank * width + i] = slots_[key * width + i];
    }
    for (uint32_t& key : slice_.event_keys_) key = key == kNone ? kNone : ranks[key];
  }

  Slice& slice_;
  const Target& target_;
  std::string_view from_;
  std::string_view until_;
  // Where the scanned chunks have the key columns and the Target::Extra columns.
  std::vector<size_t> key_columns_ = target_.keys;
  size_t first_extra_ = target_.columns.size();
  std::array<dd::sel_t, STANDARD_VECTOR_SIZE> own_rows_;

  // These have the keys in the order of their first events.
  std::vector<std::string_view> bytes_;
  std::vector<KeyState> states_;
  std::vector<std::string_view> lowest_sequences_;
  std::vector<uint32_t> slots_;
  std::vector<uint32_t> buckets_;  // An open-addressing hash table of indexes into `bytes_`.

  std::vector<uint32_t> free_winners_;
  std::vector<uint64_t> values_hashes_;  // By event.
};

Slice::Slice(ClientContext& context, const Target& target,
             std::shared_ptr<const dd::ColumnDataCollection> events, std::string_view from,
             std::string_view until)
    : target_(target),
      events_(std::move(events)),
      arena_(dd::BufferAllocator::Get(context)),
      memory_(context),
      key_bounds_(target.keys.size()) {
  if (events_->Count() >= ReconciledField::kDefault) {
    Fail(sqlstate::kLimit, "One batch cannot hold {} events for so few keys", events_->Count());
  }
  for (const FieldToReconcile& field : target.fields) {
    slot_of_field_.push_back(field.is_optional() ? slots_per_key_++ : 0);
  }
  Collapser(*this, from, until).Run();
  memory_.Resize(keys_.size() * BytesPerKey(target) + 2 * sizeof(uint32_t) * event_keys_.size());
}

size_t Slice::BytesPerKey(const Target& target) {
  return sizeof(Key) + sizeof(Winner) + 16 * sizeof(uint32_t) +
         2 * sizeof(uint32_t) *
             std::ranges::count_if(target.fields, &FieldToReconcile::is_optional);
}

void Slice::Hold(std::string_view bytes, std::string_view& held) {
  char* copy = held.size() >= bytes.size() ? const_cast<char*>(held.data())
                                           : reinterpret_cast<char*>(arena_.Allocate(bytes.size()));
  held = {copy, bytes.copy(copy, bytes.size())};
}

uint32_t Slice::Find(std::string_view bytes) const {
  const auto found = std::ranges::lower_bound(keys_, bytes, {}, &Key::bytes);
  return found != keys_.end() && found->bytes == bytes ? found - keys_.begin() : kNone;
}

std::string Slice::DescribeKey(uint32_t key) const {
  idx_t row = keys_[key].first_event;
  for (const DataChunk& chunk : events_->Chunks({target_.keys.begin(), target_.keys.end()})) {
    if (row < chunk.size()) return cdc::DescribeKey(target_, chunk, row);
    row -= chunk.size();
  }
  return "";
}

bool Slice::WritesAllFields(uint32_t key, std::string_view min_sequence) const {
  if (std::ranges::count(SlotsOf(key), kNone) > 0) return false;
  return std::ranges::all_of(
      SlotsOf(key), [&](uint32_t winner) { return winners_[winner].sequence >= min_sequence; });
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
  return std::ranges::any_of(SlotsOf(key), [&](uint32_t winner) {
    return winner != kNone && winners_[winner].tied && winners_[winner].sequence >= min_sequence;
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
      if (key == kNone || keys_[key].deleted_at.empty()) continue;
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
