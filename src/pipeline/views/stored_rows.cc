#include "pipeline/views/stored_rows.h"

#include <bit>

#include "engine/duck/query/parallel.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/scan/scan.h"
#include "pipeline/views/fingerprints.h"

namespace tarn::pipeline {
namespace {

using Digest = RowLayout::Digest;

// Marks a slot whose last entry has been taken. The slot keeps that entry, for its digest.
constexpr uint32_t kExhausted = 1U << 31;
constexpr uint64_t kTakenPosition = UINT64_MAX;

std::vector<Digest> Paired(std::span<const uint64_t> first, std::span<const uint64_t> second) {
  std::vector<Digest> digests(first.size());
  for (size_t row = 0; row < first.size(); ++row) digests[row] = {first[row], second[row]};
  return digests;
}

// `rows` starts with the keys and the fingerprint, or else with the visible columns.
std::vector<Digest> DigestsOfStoredRows(const RowLayout& layout, const DataChunk& rows) {
  const auto columns = std::span(rows.data).first(rows.ColumnCount() - 2);
  if (layout.private_columns == 0)
    return Paired(Fingerprints(columns, rows.size(), ~layout.seed),
                  Fingerprints(columns, rows.size(), layout.seed));
  std::vector<uint64_t> stored;
  for (const auto& entry : columns.back().Values<int64_t>())
    stored.push_back(entry.IsValid() ? entry.GetValue() : 0);
  return Paired(Fingerprints(columns.first(layout.key_columns), rows.size(), ~layout.seed), stored);
}

}  // namespace

QueryNodePtr StoredViewRows(ClientContext& context, const table::Table& view,
                            std::span<const table::LiveFilePtr> files,
                            std::vector<table::Field> columns, RowFilter filter) {
  std::vector<engine::ScanFile> tagged;
  for (const table::LiveFilePtr& file : files)
    tagged.push_back({.rows = {file}, .tag = static_cast<int32_t>(tagged.size())});
  const engine::ScanSpecPtr scan =
      engine::ScanInternal(view, std::move(columns), std::move(tagged));
  scan->checks_counts = true;
  QueryNodePtr query =
      duck::SelectFrom(context, "SELECT *, _tag, _pos", engine::ScanRef(scan, "t"));
  if (!filter) return query;
  return duck::PlannedQuery([all = std::shared_ptr<const dd::QueryNode>(std::move(query)),
                             filter = std::move(filter)](dd::Binder& binder) {
    duck::Relation rows = duck::BindRelation(binder, *all);
    rows.plan = duck::Filtered(std::move(rows.plan), filter(rows.columns));
    return rows;
  });
}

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

std::vector<Digest> RowLayout::DigestsOfNewRows(const DataChunk& rows) const {
  const std::span<const Vector> all = rows.data;
  const auto first = private_columns == 0 ? all : all.last(private_columns - 1).first(key_columns);
  return Paired(Fingerprints(first, rows.size(), ~seed), Fingerprints(all, rows.size(), seed));
}

std::unique_ptr<OldRows> OldRows::Read(ClientContext& context, const table::Table& view,
                                       const RowLayout& layout, const RowFilter& filter,
                                       size_t max_rows) {
  // An entry has up to four slots, and the list of entries may be twice as long as it need be.
  constexpr size_t kBytesPerRow = 2 * sizeof(Entry) + 4 * sizeof(uint32_t);
  max_rows =
      std::min<size_t>({max_rows, duck::MemoryLimit(context) / 4 / kBytesPerRow, kExhausted - 1});
  auto old = std::make_unique<OldRows>(context);
  old->files_ = table::CurrentFiles(view, {});
  if (!filter) {
    size_t count = 0;
    for (const table::LiveFilePtr& file : old->files_) count += file->CountLive();
    if (count > max_rows) return nullptr;
    old->entries_.reserve(count);
  }
  std::vector<table::Field> columns = engine::VisibleColumns(view);
  if (layout.private_columns > 0) {
    columns = engine::PrivateColumns(view, layout.private_columns);
    columns.erase(columns.begin() + layout.key_columns, columns.end() - 1);
  }
  const RowFilter by_keys = [&](auto all) { return filter(all.first(layout.key_columns)); };
  std::mutex mutex;
  std::atomic<size_t> count = 0;
  duck::Drain(context,
              StoredViewRows(context, view, old->files_, columns, filter ? by_keys : nullptr),
              [&](DataChunk& rows) {
                if ((count += rows.size()) > max_rows) return;
                const std::vector<Digest> digests = DigestsOfStoredRows(layout, rows);
                const std::scoped_lock lock(mutex);
                old->Add(digests, rows);
              });
  if (count > max_rows) return nullptr;
  old->slots_ = std::vector<std::atomic<uint32_t>>(std::bit_ceil(2 * count + 1));
  old->memory_.Resize(old->entries_.capacity() * sizeof(Entry) +
                      old->slots_.size() * sizeof(uint32_t));
  constexpr size_t kRowsPerTask = 1 << 16;
  duck::ParallelFor(context, (count + kRowsPerTask - 1) / kRowsPerTask, [&](size_t task) {
    old->Index(task * kRowsPerTask, std::min<size_t>((task + 1) * kRowsPerTask, count));
  });
  return old;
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

void OldRows::Index(size_t first, size_t end) {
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

idx_t OldRows::TakeEqual(std::span<const Digest> rows, SelectionVector& unequal) {
  for (const Digest& digest : rows) __builtin_prefetch(&slots_[FirstSlot(digest)]);
  idx_t count = 0;
  for (idx_t row = 0; row < rows.size(); ++row) {
    if (!Take(rows[row])) unequal.set_index(count++, row);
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
