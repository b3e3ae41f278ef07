#include "replica/rows/row_counts.h"

#include "base/ids.h"
#include "base/limits.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/duck/types/chunks.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::replica {
namespace {

using dd::PhysicalType;

template <typename T>
void AppendFloat(const Vector& vector, idx_t row, std::string& out) {
  const T value = FlatVector::GetDataUnsafe<T>(vector)[row];
  AppendLittle(out, std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value);
}

void AppendValue(const Vector& vector, idx_t row, std::string& out) {
  const bool is_null = FlatVector::IsNull(vector, row);
  out += is_null ? '\0' : '\1';
  if (is_null) return;
  switch (const PhysicalType type = vector.GetType().InternalType()) {
    case PhysicalType::VARCHAR: {
      const std::string_view text = View(FlatVector::GetDataUnsafe<string_t>(vector)[row]);
      AppendVarint(out, text.size());
      out += text;
      return;
    }
    case PhysicalType::LIST: {
      const dd::list_entry_t list = FlatVector::GetDataUnsafe<dd::list_entry_t>(vector)[row];
      AppendVarint(out, list.length);
      for (idx_t i = 0; i < list.length; ++i)
        AppendValue(dd::ListVector::GetChild(vector), list.offset + i, out);
      return;
    }
    case PhysicalType::STRUCT:
      for (const Vector& field : dd::StructVector::GetEntries(vector)) AppendValue(field, row, out);
      return;
    case PhysicalType::FLOAT:
      return AppendFloat<float>(vector, row, out);
    case PhysicalType::DOUBLE:
      return AppendFloat<double>(vector, row, out);
    default:
      const idx_t size = dd::GetTypeIdSize(type);
      out.append(FlatVector::GetDataUnsafe<char>(vector) + row * size, size);
  }
}

}  // namespace

std::vector<Digest> DigestRows(std::span<const Vector* const> columns) {
  // No one can prepare rows that collide, without knowing this.
  static const std::string kSalt = RandomBytes(16);
  std::vector<Vector> flat;
  for (const Vector* column : columns) {
    // A variant's bytes change when it is shredded, and its JSON does not.
    flat.push_back(duck::HasVariant(column->GetType())
                       ? duck::Printable(*column, variant::Depth(limits::kMaxVariantDepth))
                       : Vector::Ref(*column));
    flat.back().Flatten();
  }
  std::vector<Digest> digests(columns.front()->size());
  std::string bytes;
  for (idx_t row = 0; row < digests.size(); ++row) {
    bytes = kSalt;
    for (const Vector& column : flat) AppendValue(column, row, bytes);
    digests[row] = Digest(static_cast<int64_t>(std::hash<std::string>()(bytes)),
                          dd::Hash(bytes.data(), bytes.size()));
  }
  return digests;
}

Vector ToVector(std::span<const Digest> digests) {
  Vector vector = duck::NewVector(LogicalType::HUGEINT, digests.size());
  std::ranges::copy(digests, FlatVector::GetDataMutable<Digest>(vector));
  return vector;
}

size_t RowCounts::CountShares(ClientContext& context, uint64_t digests) {
  constexpr uint64_t kBytesPerDigest = 64;
  const uint64_t budget = dd::BufferManager::GetBufferManager(context).GetMaxMemory() / 4;
  return digests * kBytesPerDigest / budget + 1;
}

bool RowCounts::Add(const Digest& digest, int64_t count) {
  if (!Covers(digest)) return false;
  const auto [entry, is_new] = counts_.try_emplace(digest, count);
  if (!is_new) entry->second += count;
  return is_new;
}

bool RowCounts::Take(const Digest& digest) {
  const auto entry = counts_.find(digest);
  if (entry == counts_.end()) return false;
  const std::atomic_ref count(entry->second);
  for (int64_t left = count; left > 0;) {
    if (count.compare_exchange_weak(left, left - 1)) return true;
  }
  return false;
}

int64_t RowCounts::Total() const {
  int64_t total = 0;
  for (const auto& [digest, count] : counts_) total += count;
  return total;
}

void FindRows(ClientContext& context, const table::TableDefinition& table,
              const std::vector<table::Field>& fields, std::span<const table::LiveFilePtr> files,
              const std::function<bool(const Digest&)>& is_wanted,
              std::vector<table::Positions>& found) {
  if (files.empty()) return;
  std::vector<engine::ScanFile> scanned;
  for (size_t i = 0; i < files.size(); ++i)
    scanned.push_back({{files[i]}, static_cast<int32_t>(i)});
  engine::ScanSpecPtr scan = engine::ScanInternal(table, fields, std::move(scanned));
  scan->checks_counts = true;
  std::mutex mutex;
  const auto match = [&](DataChunk& rows) {
    const std::vector<Digest> digests = DigestRows(duck::FirstColumns(rows, fields.size()));
    const auto tags = rows.data[fields.size()].Values<int32_t>();
    const auto positions = rows.data.back().Values<int64_t>();
    for (idx_t row = 0; row < rows.size(); ++row) {
      if (!is_wanted(digests[row])) continue;
      const std::scoped_lock lock(mutex);
      found[tags[row].GetValue()].Insert(positions[row].GetValue());
    }
  };
  duck::Drain(context,
              duck::Select(duck::Exprs(context, "*, _tag::INTEGER, _pos"),
                           engine::ScanRef(std::move(scan), "t")),
              match);
}

void KeepRows(DataChunk& chunk, std::span<const Digest> digests,
              const std::function<bool(const Digest&)>& is_wanted, DataChunk& kept) {
  SelectionVector rows(chunk.size());
  idx_t count = 0;
  for (idx_t row = 0; row < chunk.size(); ++row) {
    if (is_wanted(digests[row])) rows.set_index(count++, row);
  }
  kept.InitializeEmpty(chunk.GetTypes());
  kept.Slice(chunk, rows, count);
}

}  // namespace tarn::replica
