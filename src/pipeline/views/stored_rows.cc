#include "pipeline/views/stored_rows.h"

#include <bit>
#include <numeric>

#include "engine/duck/query/parallel.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/scan/scan.h"

namespace tarn::pipeline {
namespace {

// Marks a slot whose last entry has been taken. The slot keeps that entry, for its digest.
constexpr uint32_t kExhausted = 1U << 31;
constexpr uint64_t kTakenPosition = UINT64_MAX;

// A query for the rows of `files` that pass `filter`, which may be null. It gives `columns`, then
// the index of the row's file and the row's position. The `unread` columns are given as nulls.
QueryNodePtr StoredViewRows(ClientContext& context, const table::Table& view,
                            std::span<const table::LiveFilePtr> files,
                            std::vector<table::Field> columns, RowFilter filter,
                            std::vector<size_t> unread = {}) {
  std::vector<engine::ScanFile> tagged;
  for (const table::LiveFilePtr& file : files)
    tagged.push_back({.rows = {file}, .tag = static_cast<int32_t>(tagged.size())});
  const engine::ScanSpecPtr scan =
      engine::ScanInternal(view, std::move(columns), std::move(tagged));
  scan->checks_counts = true;
  QueryNodePtr query =
      duck::SelectFrom(context, "SELECT *, _tag, _pos", engine::ScanRef(scan, "t"));
  return duck::PlannedQuery([all = std::shared_ptr<const dd::QueryNode>(std::move(query)),
                             filter = std::move(filter),
                             unread = std::move(unread)](dd::Binder& binder) {
    duck::Relation rows = duck::BindRelation(binder, *all);
    if (filter) rows.plan = duck::Filtered(std::move(rows.plan), filter(rows.columns));
    for (const size_t i : unread) rows.columns[i] = duck::BoundConstant(Value(LogicalType::BIGINT));
    return rows;
  });
}

// `rows` are as StoredViewRows gives them.
void DropDeleted(DataChunk& rows, std::span<const table::Positions> deleted) {
  const auto files = rows.data[rows.ColumnCount() - 2].Values<int64_t>();
  SelectionVector live(rows.size());
  idx_t count = 0;
  for (const auto& position : rows.data.back().Values<int64_t>()) {
    if (!deleted[files[position.GetIndex()].GetValue()].Contains(position.GetValue()))
      live.set_index(count++, position.GetIndex());
  }
  if (count < rows.size()) rows.Slice(live, count);
}

}  // namespace

bool LacksPrivateColumns(ClientContext& context, const table::Table& view, size_t count) {
  const auto is_missing = [](std::span<const BoundExpr> columns) {
    return duck::BoundTest(dd::ExpressionType::OPERATOR_IS_NULL, columns[0]->Copy());
  };
  std::atomic<bool> lacks = false;
  duck::Drain(context,
              StoredViewRows(context, view, table::CurrentFiles(view, {}),
                             {engine::PrivateColumns(view, count).back()}, is_missing),
              [&](DataChunk&) { lacks = true; });
  return lacks;
}

OldRows::OldRows(ClientContext& context, const RowLayout& layout, std::vector<size_t> keys)
    : layout_(layout), keys_(std::move(keys)), memory_(context) {
  if (!keys_.empty()) return;
  keys_.resize(layout.key_columns);
  std::iota(keys_.begin(), keys_.end(), 0);
}

std::vector<Digest> OldRows::DigestsOfKeys(std::span<const Vector> private_columns,
                                           idx_t count) const {
  std::vector<Vector> keys;
  keys.reserve(keys_.size());
  for (const size_t key : keys_) keys.push_back(Vector::Ref(private_columns[key]));
  return Fingerprints(keys, count, layout_.seed);
}

// `columns` are the private ones, or else the view's own.
std::vector<Digest> OldRows::DigestsOfStored(std::span<const Vector> columns) const {
  const idx_t count = columns[0].size();
  if (layout_.private_columns == 0) return Fingerprints(columns, count, layout_.seed);
  std::vector<Digest> digests = DigestsOfKeys(columns, count);
  for (const auto& entry : columns.back().Values<int64_t>())
    digests[entry.GetIndex()][1] = entry.IsValid() ? entry.GetValue() : 0;
  return digests;
}

std::unique_ptr<OldRows> OldRows::Read(ClientContext& context, const table::Table& view,
                                       const RowLayout& layout, const Choice& choice) {
  // An entry has up to four slots, and the list of entries may be twice as long as it need be.
  constexpr size_t kBytesPerRow = 2 * sizeof(Entry) + 4 * sizeof(uint32_t);
  const auto max_rows = std::min<size_t>(
      {choice.max_rows, duck::MemoryLimit(context) / 4 / kBytesPerRow, kExhausted - 1});
  auto old = std::make_unique<OldRows>(context, layout, choice.keys);
  old->files_ = table::CurrentFiles(view, {});
  if (!choice.filter) {
    size_t count = 0;
    for (const table::LiveFilePtr& file : old->files_) count += file->CountLive();
    if (count > max_rows) return nullptr;
    old->entries_.reserve(count);
  }
  std::vector<table::Field> columns = engine::PrivateColumns(view, layout.private_columns);
  std::vector<size_t> unread;
  for (size_t i = 0; i + 1 < columns.size() && !choice.visit; ++i) {
    if (std::ranges::count(old->keys_, i) == 0) unread.push_back(i);
  }
  if (columns.empty()) columns = engine::VisibleColumns(view);
  // It is quicker to drop the deleted rows from the few that pass the filter than from all.
  std::vector<table::LiveFilePtr> scanned = old->files_;
  std::vector<table::Positions> deleted(scanned.size());
  for (size_t i = 0; choice.filter && i < scanned.size(); ++i) {
    deleted[i] = scanned[i]->ReadDeletes();
    scanned[i] =
        std::make_shared<table::LiveFile>(static_cast<const table::DataFile&>(*scanned[i]));
  }
  QueryNodePtr query = StoredViewRows(context, view, scanned, columns, choice.filter, unread);
  std::mutex mutex;
  std::atomic<size_t> count = 0;
  duck::Drain(context, std::move(query), [&](DataChunk& rows) {
    if (choice.filter) DropDeleted(rows, deleted);
    if (rows.size() == 0 || count.fetch_add(rows.size()) + rows.size() > max_rows) return;
    const auto values = std::span(rows.data).first(columns.size());
    const std::vector<Digest> digests = old->DigestsOfStored(values);
    const std::scoped_lock lock(mutex);
    old->Add(digests, rows);
    if (choice.visit) choice.visit(values.first(values.size() - 1));
  });
  if (count > max_rows) return nullptr;
  old->Index(context);
  return old;
}

void OldRows::Index(ClientContext& context) {
  constexpr size_t kRowsPerTask = 1 << 16;
  const size_t count = entries_.size();
  slots_ = std::vector<std::atomic<uint32_t>>(std::bit_ceil(2 * count + 1));
  memory_.Resize(entries_.capacity() * sizeof(Entry) + slots_.size() * sizeof(uint32_t));
  duck::ParallelFor(context, (count + kRowsPerTask - 1) / kRowsPerTask, [&](size_t task) {
    IndexRange(task * kRowsPerTask, std::min((task + 1) * kRowsPerTask, count));
  });
}

void OldRows::Add(std::span<const Digest> digests, const DataChunk& rows) {
  const auto files = rows.data[rows.ColumnCount() - 2].Values<int64_t>();
  const auto positions = rows.data.back().Values<int64_t>();
  for (idx_t row = 0; row < rows.size(); ++row) {
    entries_.push_back({.digest = digests[row],
                        .position = static_cast<uint64_t>(positions[row].GetValue()),
                        .file = static_cast<uint32_t>(files[row].GetValue())});
  }
}

void OldRows::IndexRange(size_t first, size_t end) {
  constexpr size_t kLookAhead = 16;
  for (size_t i = first; i < end; ++i) {
    if (i + kLookAhead < end)
      __builtin_prefetch(&slots_[FirstSlot(entries_[i + kLookAhead].digest)]);
    Entry& entry = entries_[i];
    for (size_t slot = FirstSlot(entry.digest);;) {
      uint32_t head = entry.next = slots_[slot];
      if (head != 0 && entries_[head - 1].digest != entry.digest) {
        slot = (slot + 1) & (slots_.size() - 1);
      } else if (slots_[slot].compare_exchange_weak(head, i + 1)) {
        break;
      }
    }
  }
}

bool OldRows::Take(const Digest& digest) {
  for (size_t slot = FirstSlot(digest);;) {
    uint32_t head = slots_[slot];
    if (head == 0) return false;
    Entry& entry = entries_[(head & ~kExhausted) - 1];
    if (entry.digest != digest) {
      slot = (slot + 1) & (slots_.size() - 1);
    } else if ((head & kExhausted) != 0) {
      return false;
    } else if (slots_[slot].compare_exchange_weak(
                   head, entry.next != 0 ? entry.next : head | kExhausted)) {
      entry.position = kTakenPosition;
      return true;
    }
  }
}

idx_t OldRows::TakeEqual(const DataChunk& rows, std::vector<Digest> digests,
                         SelectionVector& unequal) {
  if (layout_.private_columns > 0) {
    const std::vector<Digest> of_keys =
        DigestsOfKeys(std::span(rows.data).last(layout_.private_columns - 1), rows.size());
    for (idx_t row = 0; row < rows.size(); ++row) digests[row][0] = of_keys[row][0];
  }
  for (const Digest& digest : digests) __builtin_prefetch(&slots_[FirstSlot(digest)]);
  for (const Digest& digest : digests) {
    if (const uint32_t head = slots_[FirstSlot(digest)] & ~kExhausted)
      __builtin_prefetch(&entries_[head - 1]);
  }
  idx_t count = 0;
  for (idx_t row = 0; row < rows.size(); ++row) {
    if (!Take(digests[row])) unequal.set_index(count++, row);
  }
  return count;
}

std::vector<table::RowDeletes> OldRows::Remaining() const {
  std::vector<std::vector<uint64_t>> positions(files_.size());
  for (const Entry& entry : entries_) {
    if (entry.position != kTakenPosition) positions[entry.file].push_back(entry.position);
  }
  std::vector<table::RowDeletes> remaining;
  for (size_t i = 0; i < files_.size(); ++i) {
    if (!positions[i].empty()) remaining.emplace_back(files_[i]).positions.Add(positions[i]);
  }
  return remaining;
}

}  // namespace tarn::pipeline
