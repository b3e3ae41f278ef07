#include "engine/commit/row_mapping.h"

#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/duck/types/exact_values.h"
#include "engine/scan/columns.h"
#include "engine/scan/scan.h"

namespace tarn::engine {
namespace {

std::vector<ScanFile> TaggedByIndex(std::span<const table::FileRows> files) {
  std::vector<ScanFile> tagged;
  for (const table::FileRows& rows : files)
    tagged.push_back({rows, static_cast<int32_t>(tagged.size())});
  return tagged;
}

// A multiset of rows, as some of their columns identify them.
class RowBag {
 public:
  // With no `columns`, rows are identified by their ids.
  RowBag(ClientContext& context, const table::Table& table, std::vector<table::Field> columns)
      : context_(context), table_(table), columns_(std::move(columns)) {}

  // Returns false if the rows do not fit in memory.
  bool Fill(std::span<const table::FileRows> rows) {
    constexpr size_t kBytesPerRow = 100;
    const size_t max_bytes = dd::BufferManager::GetBufferManager(context_).GetMaxMemory() / 8;
    size_t bytes = 0;
    Scan(rows, [&](DataChunk& values, const DataChunk&) {
      const Vector hashes = HashesOf(values);
      const Vector keys = KeysOf(values);
      const std::scoped_lock lock(mutex_);
      for (const auto& key : keys.Values<string_t>()) {
        bytes += key.GetValue().GetSize() + kBytesPerRow;
        if (bytes > max_bytes) return;
        hashes_.insert(FlatVector::GetData<dd::hash_t>(hashes)[key.GetIndex()]);
        ++counts_[std::string(View(key.GetValue()))];
      }
    });
    return bytes <= max_bytes;
  }

  // Returns the positions, in each of `files`, of the rows that are in the bag. With `takes`, each
  // such row is taken out of the bag, so that it matches only once.
  std::vector<table::Positions> Match(std::span<const table::FileRows> files, bool takes) {
    std::vector<table::Positions> found(files.size());
    Scan(files, [&](DataChunk& values, const DataChunk& places) {
      const Vector hashes = HashesOf(values);
      SelectionVector likely(values.size());
      idx_t count = 0;
      for (idx_t row = 0; row < values.size(); ++row) {
        if (hashes_.contains(FlatVector::GetData<dd::hash_t>(hashes)[row]))
          likely.set_index(count++, row);
      }
      if (count == 0) return;
      values.Slice(likely, count);
      const Vector keys = KeysOf(values);
      const auto tags = places.data[0].Values<int32_t>();
      const auto positions = places.data[1].Values<int64_t>();
      const std::scoped_lock lock(mutex_);
      for (const auto& key : keys.Values<string_t>()) {
        const auto held = counts_.find(std::string(View(key.GetValue())));
        if (held == counts_.end()) continue;
        const idx_t row = likely.get_index(key.GetIndex());
        found[tags[row].GetValue()].Insert(positions[row].GetValue());
        if (takes && --held->second == 0) counts_.erase(held);
      }
    });
    return found;
  }

  bool empty() const { return counts_.empty(); }

 private:
  static Vector HashesOf(DataChunk& values) {
    Vector hashes(LogicalType::HASH, values.size());
    values.Hash(hashes);
    hashes.Flatten();
    return hashes;
  }

  static Vector KeysOf(DataChunk& values) {
    Vector keys(LogicalType::BLOB, values.size());
    const dd::vector<dd::OrderModifiers> order(
        values.ColumnCount(), {dd::OrderType::ASCENDING, dd::OrderByNullType::NULLS_LAST});
    dd::CreateSortKeyHelpers::CreateSortKey(values, order, keys);
    FlatVector::SetSize(keys, values.size());
    return keys;
  }

  // `visit` gets the rows' identifying values, and a chunk that starts with each row's index in
  // `files` and its position.
  void Scan(std::span<const table::FileRows> files,
            const std::function<void(DataChunk&, const DataChunk&)>& visit) const {
    if (files.empty()) return;
    const bool by_id = columns_.empty();
    const std::vector<table::Field> fields =
        by_id ? std::vector{table_.schema().fields.front()} : columns_;
    QueryNodePtr query = duck::SelectFrom(
        context_, by_id ? "SELECT _tag::INTEGER, _pos, _row" : "SELECT _tag::INTEGER, _pos, *",
        ScanRef(ScanInternal(table_, fields, TaggedByIndex(files)), "t"));
    duck::Drain(context_, std::move(query), [&](DataChunk& rows) {
      DataChunk values;
      for (size_t i = 2; i < rows.ColumnCount(); ++i)
        values.data.push_back(duck::ExactValues(rows.data[i]));
      values.CheckCardinality(rows.size());
      visit(values, rows);
    });
  }

  ClientContext& context_;
  const table::Table& table_;
  const std::vector<table::Field> columns_;
  std::mutex mutex_;
  std::unordered_set<dd::hash_t> hashes_;  // Spares most other rows the making of a key.
  std::unordered_map<std::string, int64_t> counts_;
};

bool HaveIds(const table::Table& table, std::span<const table::FileRows> rows) {
  return table.lineage().value_or(table::Lineage()).is_kept &&
         std::ranges::all_of(
             rows, [](const table::FileRows& some) { return some.file->first_row_id.has_value(); });
}

// Empty unless the table has a primary key of whole columns.
std::vector<table::Field> KeyColumns(const table::Schema& schema) {
  std::vector<table::Field> keys;
  for (const table::Field& field : schema.fields) {
    if (std::ranges::count(schema.key_ids, field.id) > 0) keys.push_back(field);
  }
  return keys.size() == schema.key_ids.size() ? keys : std::vector<table::Field>();
}

}  // namespace

std::vector<table::Positions> FindStoredIds(ClientContext& context, const table::Table& table,
                                            std::span<const table::FileRows> files,
                                            const std::function<void(const Vector&)>& visit_ids) {
  QueryNodePtr query = duck::SelectFrom(
      context, "SELECT _tag::INTEGER, _pos, c0 WHERE c0 IS NOT NULL",
      ScanRef(ScanInternal(table, {table.lineage().value().row_id}, TaggedByIndex(files)), "t"));
  std::vector<table::Positions> found(files.size());
  std::mutex mutex;
  duck::Drain(context, std::move(query), [&](DataChunk& rows) {
    if (visit_ids) visit_ids(rows.data[2]);
    const auto positions = rows.data[1].Values<int64_t>();
    const std::scoped_lock lock(mutex);
    for (const auto& tag : rows.data[0].Values<int32_t>())
      found[tag.GetValue()].Insert(positions[tag.GetIndex()].GetValue());
  });
  return found;
}

std::optional<std::vector<table::Positions>> FindCopies(ClientContext& context,
                                                        const table::Table& table,
                                                        std::span<const table::FileRows> rows,
                                                        std::span<const table::FileRows> copies) {
  std::vector<table::Field> columns;
  std::vector<table::Field> keys;
  if (!HaveIds(table, rows)) {
    std::ranges::copy_if(
        StoredColumns(table), std::back_inserter(columns),
        [](const table::Field& field) { return field.type.id != table::TypeId::kUnknown; });
    keys = KeyColumns(table.schema());
  }
  std::vector<table::FileRows> candidates(copies.begin(), copies.end());
  // A pass over the key columns leaves few rows to be read whole.
  if (!keys.empty()) {
    RowBag by_key(context, table, keys);
    if (!by_key.Fill(rows)) return std::nullopt;
    std::vector<table::Positions> found = by_key.Match(candidates, /*takes=*/false);
    for (size_t i = 0; i < found.size(); ++i)
      candidates[i].only = std::make_shared<table::Positions>(std::move(found[i]));
  }
  RowBag bag(context, table, columns);
  if (!bag.Fill(rows)) return std::nullopt;
  std::vector<table::Positions> found = bag.Match(candidates, /*takes=*/true);
  return bag.empty() ? std::optional(std::move(found)) : std::nullopt;
}

std::optional<std::vector<table::FileRows>> FindInserted(ClientContext& context,
                                                         const table::Table& table,
                                                         const table::RowDifference& difference) {
  if (difference.added.empty()) return difference.added;
  std::vector<table::Positions> old;
  if (HaveIds(table, difference.removed)) {
    old = FindStoredIds(context, table, difference.added);
  } else if (const std::vector<table::Field> keys = KeyColumns(table.schema()); !keys.empty()) {
    RowBag removed(context, table, keys);
    if (!removed.Fill(difference.removed)) {
      Fail(sqlstate::kOutOfMemory,
           "The keys that one commit to {} has changed do not fit in memory", table.name());
    }
    old = removed.Match(difference.added, /*takes=*/false);
  } else {
    return std::nullopt;
  }
  std::vector<table::FileRows> inserted;
  for (size_t i = 0; i < old.size(); ++i) {
    const auto& [file, only] = difference.added[i];
    const auto positions = std::make_shared<table::Positions>(only ? *only : file->ReadLive());
    positions->Remove(old[i]);
    if (!positions->empty()) inserted.push_back({file, positions});
  }
  return inserted;
}

}  // namespace tarn::engine
