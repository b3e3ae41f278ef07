#include "engine/scan/deleted_keys.h"

#include "base/bytes.h"
#include "base/hash.h"

namespace tarn::engine {
namespace {

// An entry is a number, and then a key after its length. The number is a delete's sequence number
// or a row's position.
struct Entry {
  static void Append(std::string& out, int64_t number, std::string_view key) {
    AppendLittle(out, number);
    AppendLittle<uint32_t>(out, key.size());
    out += key;
  }

  explicit Entry(const char* bytes)
      : number(Load<int64_t>(bytes)),
        key(bytes + sizeof(number) + sizeof(uint32_t), Load<uint32_t>(bytes + sizeof(number))) {}
  size_t size() const { return sizeof(number) + sizeof(uint32_t) + key.size(); }

  int64_t number;
  std::string_view key;
};

// Returns the offset in `table` of the slot that refers to `key`, or else of an empty slot, which
// holds 0.
size_t FindSlot(const char* table, size_t slot_count, std::string_view key) {
  for (uint64_t slot = Hash(key);; ++slot) {
    const size_t at = (slot & (slot_count - 1)) * sizeof(uint64_t);
    const auto offset = Load<uint64_t>(table + at);
    if (offset == 0 || Entry(table + offset).key == key) return at;
  }
}

}  // namespace

DeletedKeyTable::DeletedKeyTable(dd::BufferManager& buffers, int64_t expected_keys)
    : buffers_(buffers) {
  constexpr int64_t kKeysPerPartition = 65'536;
  constexpr int64_t kMaxPartitions = 1'024;
  partitions_.resize(std::clamp<int64_t>(expected_keys / kKeysPerPartition, 1, kMaxPartitions));
}

DeletedKeyTable::Block DeletedKeyTable::Store(std::string_view bytes) {
  dd::BufferHandle handle = buffers_.Allocate(dd::MemoryTag::EXTENSION, bytes.size(), false);
  std::memcpy(handle.GetDataMutable(), bytes.data(), bytes.size());
  return handle.GetBlockHandle();
}

void DeletedKeyTable::Add(std::string_view key, int64_t sequence) {
  Partition& partition = partitions_[PartitionOf(Hash(key))];
  Entry::Append(partition.unstored, sequence, key);
  if (partition.unstored.size() < buffers_.GetMaxMemory() / 32 / partitions_.size()) return;
  partition.stored.emplace_back(Store(partition.unstored), partition.unstored.size());
  partition.unstored.clear();
}

void DeletedKeyTable::Seal() {
  for (Partition& partition : partitions_) {
    std::string entries = std::exchange(partition.unstored, {});
    for (auto& [block, size] : std::exchange(partition.stored, {}))
      entries.append(reinterpret_cast<const char*>(buffers_.Pin(block).Ptr()), size);
    size_t count = 0;
    for (size_t at = 0; at < entries.size(); at += Entry(&entries[at]).size()) ++count;
    partition.slot_count = std::bit_ceil(count + count / 2 + 1);
    const size_t first_entry = partition.slot_count * sizeof(uint64_t);
    std::string& table = entries.insert(0, first_entry, '\0');
    for (uint64_t at = first_entry; at < table.size(); at += Entry(&table[at]).size()) {
      const Entry entry(&table[at]);
      char* slot = &table[FindSlot(table.data(), partition.slot_count, entry.key)];
      const auto known = Load<uint64_t>(slot);
      if (known == 0 || Entry(&table[known]).number < entry.number)
        std::memcpy(slot, &at, sizeof(at));
    }
    partition.table = Store(table);
  }
}

void DeletedKeyTable::Search::Add(std::string_view key) {
  constexpr size_t kMaxWaitingBytes = size_t{32} << 20;
  std::string& waiting = waiting_[table_.PartitionOf(Hash(key))];
  waiting_bytes_ -= waiting.size();
  Entry::Append(waiting, next_position_++, key);
  waiting_bytes_ += waiting.size();
  if (waiting_bytes_ >= std::min(table_.buffers_.GetMaxMemory() / 32, kMaxWaitingBytes)) Flush();
}

void DeletedKeyTable::Search::Flush() {
  for (size_t i = 0; i < waiting_.size(); ++i) {
    std::string& rows = waiting_[i];
    if (rows.empty()) continue;
    const Partition& partition = table_.partitions_[i];
    Block block = partition.table;
    const dd::BufferHandle pinned = table_.buffers_.Pin(block);
    const auto* table = reinterpret_cast<const char*>(pinned.Ptr());
    for (size_t at = 0; at < rows.size(); at += Entry(&rows[at]).size()) {
      const Entry row(&rows[at]);
      const auto offset = Load<uint64_t>(table + FindSlot(table, partition.slot_count, row.key));
      if (offset != 0 && Entry(table + offset).number > sequence_) deleted_.Insert(row.number);
    }
    rows.clear();
  }
  waiting_bytes_ = 0;
}

table::Positions DeletedKeyTable::Search::Finish() {
  Flush();
  return std::move(deleted_);
}

}  // namespace tarn::engine
