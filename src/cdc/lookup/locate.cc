#include "cdc/lookup/locate.h"

#include "base/text.h"
#include "cdc/events/ordered_bytes.h"
#include "cdc/lookup/key_cache.h"
#include "cdc/scd1/version_map.h"
#include "engine/duck/query/parallel.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/scan/scan.h"
#include "format/table/files/predicate.h"

namespace tarn::cdc {
namespace {

// Selects the key columns, the `more` columns and the `extras` expressions, from the files' rows
// that are within the wave's key bounds.
QueryNodePtr KeysQuery(ClientContext& context, const Target& target, const Wave& wave,
                       std::vector<engine::ScanFile> files, const std::vector<table::Field>& more,
                       const std::string& extras, ParsedExpr where = {}) {
  std::vector<table::Field> columns = target.KeyFields();
  columns.insert(columns.end(), more.begin(), more.end());
  engine::ScanSpecPtr scan =
      engine::ScanInternal(*target.table, std::move(columns), std::move(files));
  scan->checks_counts = true;
  return duck::Select(duck::Exprs(context, "*" + extras), engine::ScanRef(std::move(scan), "t"),
                      duck::And(wave.KeyBounds(), std::move(where)));
}

// Returns a filter on the version maps that must be read, or nothing for a mirror. Unless events
// can be partial, an event replaces or deletes an older row whole. So when events arrive in order,
// which is most of the time, no version map has to be read.
std::optional<table::Predicate> VersionMapFilter(const Target& target, const Wave& wave) {
  if (!target.versions) return std::nullopt;
  if (std::ranges::any_of(target.fields, &FieldToReconcile::is_optional)) {
    return table::Predicate{table::Predicate::Op::kNotNull, target.versions->id};
  }
  return table::Predicate{table::Predicate::Op::kGreaterOrEqual, target.versions->id,
                          VersionMapCodec::Threshold(wave.LowestSequence())};
}

[[noreturn]] void FailDuplicate(const Target& target, const DataChunk& rows, idx_t row) {
  Fail(sqlstate::kCardinality, "Table {} has several rows with the key {}. Nothing was committed.",
       target.table->name(), DescribeKey(target, rows, row));
}

// Locates the wave's keys by scanning files that have no index.
void LocateIn(ClientContext& context, const Target& target, const LiveFiles& files, Wave& wave,
              std::vector<engine::ScanFile> scanned, bool with_maps) {
  if (scanned.empty()) return;
  // This reads only stored row ids. An id that a row inherits is computed below, for matches only.
  std::vector<table::Field> more = {target.table->lineage().value_or(table::Lineage()).row_id};
  more[0].type = {table::TypeId::kLong};
  if (with_maps) more.push_back(target.versions.value());

  const auto locate = [&](DataChunk& rows) {
    const std::vector<Wave::Match> matches = wave.Probe(rows);
    if (matches.empty()) return;
    const auto row_ids = rows.data[target.keys.size()].Values<int64_t>();
    const auto tags = rows.data[rows.ColumnCount() - 2].Values<int32_t>();
    const auto positions = rows.data.back().Values<int64_t>();
    std::optional<dd::VectorIterator<string_t>> maps;
    if (with_maps) maps.emplace(rows.data[target.keys.size() + 1]);
    for (const auto& [row, slice, index] : matches) {
      Key& key = wave.slice(slice).keys()[index];
      if (std::atomic_ref(key.is_stored).exchange(true)) FailDuplicate(target, rows, row);
      key.stored.file = tags[row].GetValue();
      key.stored.position = positions[row].GetValue();
      if (const std::optional<int64_t> first = files[key.stored.file]->first_row_id) {
        key.stored.row_id =
            row_ids[row].IsValid() ? row_ids[row].GetValue() : *first + positions[row].GetValue();
      }
      if (maps && (*maps)[row].IsValid()) key.stored.version_map = View((*maps)[row].GetValue());
    }
  };
  duck::Drain(context,
              KeysQuery(context, target, wave, std::move(scanned), more, ", _tag::INTEGER, _pos"),
              locate);
}

// A file's located keys, in the order of their positions.
using Located = std::vector<Key*>;

uint64_t PositionOf(const Key* key) { return key->stored.position; }

// Locates the wave's keys through the files' indexes. Returns, for each file, the keys whose
// version maps must still be read.
std::vector<Located> LookUp(ClientContext& context, const Target& target, const LiveFiles& files,
                            const Indexes& indexes, const std::vector<bool>& needs_maps,
                            Wave& wave) {
  std::vector<std::pair<int64_t, Key*>> keys;
  for (size_t i = 0; i < wave.size(); ++i) {
    for (Key& key : wave.slice(i).keys()) keys.emplace_back(DecodeInteger(key.bytes), &key);
  }
  std::ranges::sort(keys, {}, &std::pair<int64_t, Key*>::first);
  std::vector<int64_t> numbers;
  numbers.reserve(keys.size());
  for (const auto& [number, key] : keys) numbers.push_back(number);

  std::vector<Located> located(files.size());
  duck::ParallelFor(context, files.size(), [&](size_t file) {
    if (!indexes[file]) return;
    std::optional<table::Positions> deleted;
    indexes[file]->Find(numbers, [&](size_t key_index, const KeyIndex::Row& row) {
      if (!deleted) deleted = files[file]->ReadDeletes();
      if (deleted->Contains(row.position)) return;
      Key& key = *keys[key_index].second;
      if (std::atomic_ref(key.is_stored).exchange(true)) {
        DataChunk described;
        described.data.emplace_back(Value::BIGINT(row.key), dd::count_t(1));
        FailDuplicate(target, described, 0);
      }
      key.stored.file = file;
      key.stored.position = row.position;
      if (files[file]->first_row_id) key.stored.row_id = row.row_id;
      if (needs_maps[file]) located[file].push_back(&key);
    });
    std::ranges::sort(located[file], {}, PositionOf);
  });
  return located;
}

void ReadMaps(ClientContext& context, const Target& target, const LiveFiles& files,
              const std::vector<Located>& located) {
  std::vector<engine::ScanFile> scanned;
  for (size_t i = 0; i < files.size(); ++i) {
    if (located[i].empty()) continue;
    const auto positions = std::make_shared<table::Positions>();
    for (const Key* key : located[i]) positions->Insert(PositionOf(key));
    scanned.push_back({{files[i], positions}, static_cast<int32_t>(i)});
  }
  if (scanned.empty()) return;
  QueryNodePtr query = duck::SelectFrom(
      context, "SELECT c0, _tag::INTEGER, _pos",
      engine::ScanRef(
          engine::ScanInternal(*target.table, {target.versions.value()}, std::move(scanned)), "t"));
  duck::Drain(context, std::move(query), [&](DataChunk& rows) {
    const auto maps = rows.data[0].Values<string_t>();
    const auto tags = rows.data[1].Values<int32_t>();
    const auto positions = rows.data[2].Values<int64_t>();
    for (idx_t row = 0; row < rows.size(); ++row) {
      if (!maps[row].IsValid()) continue;
      const auto position = static_cast<uint64_t>(positions[row].GetValue());
      Key* key = *std::ranges::lower_bound(located[tags[row].GetValue()], position, {}, PositionOf);
      key->stored.version_map = View(maps[row].GetValue());
    }
  });
}

}  // namespace

LiveFiles FilesOf(const Target& target) {
  // The bounds of a column that is about to be rewritten cannot be read as the column's new type.
  return table::CurrentFiles(*target.loaded, target.rewritten ? target.table->schema()
                                                              : table::Schema{target.AllColumns()});
}

void LocateRows(ClientContext& context, const Target& target, const LiveFiles& files, Wave& wave) {
  const std::optional<table::Predicate> map_filter = VersionMapFilter(target, wave);
  const Indexes indexes = IndexesOf(context, target, files, wave.BoundsOf(0));
  std::vector<engine::ScanFile> with_maps;
  std::vector<engine::ScanFile> without;
  std::vector<bool> needs_maps;
  for (size_t i = 0; i < files.size(); ++i) {
    needs_maps.push_back(map_filter && table::MayMatch(*map_filter, *files[i]));
    if (!indexes[i])
      (needs_maps[i] ? with_maps : without).push_back({{files[i]}, static_cast<int32_t>(i)});
  }
  LocateIn(context, target, files, wave, std::move(with_maps), true);
  LocateIn(context, target, files, wave, std::move(without), false);
  if (std::ranges::all_of(indexes, std::logical_not())) return;
  ReadMaps(context, target, files, LookUp(context, target, files, indexes, needs_maps, wave));
}

void LocateTombstones(ClientContext& context, const Target& target, const LiveFiles& files,
                      Wave& wave) {
  if (files.empty()) return;
  std::vector<engine::ScanFile> scanned;
  for (const table::LiveFilePtr& file : files) scanned.push_back({{file}});
  // A tombstone that is older than all of the wave's events hides none of them. When events arrive
  // in order that is true of every tombstone, and the files' statistics let the scan skip them all.
  std::string lowest = wave.LowestSequence();
  if (!target.new_truncate_watermark.empty())
    lowest = std::min(lowest, target.new_truncate_watermark);
  QueryNodePtr query = KeysQuery(
      context, target, wave, std::move(scanned), {target.versions.value()}, "",
      dd::make_uniq<dd::ComparisonExpression>(dd::ExpressionType::COMPARE_GREATERTHANOREQUALTO,
                                              duck::Column(Format("c{}", target.keys.size())),
                                              duck::Constant(Value::BLOB_RAW(lowest))));
  std::mutex mutex;
  duck::Drain(context, std::move(query), [&](DataChunk& rows) {
    const std::vector<Wave::Match> matches = wave.Probe(rows);
    const auto sequences = rows.data[target.keys.size()].Values<string_t>();
    const std::scoped_lock lock(mutex);
    for (const auto& [row, slice, key] : matches) {
      if (!sequences[row].IsValid()) continue;
      std::string& tombstone = wave.slice(slice).keys()[key].tombstone;
      const std::string_view sequence = View(sequences[row].GetValue());
      if (sequence > tombstone) tombstone = sequence;
    }
  });
}

namespace {

std::vector<Events> Fetch(ClientContext& context, const Target& target, const LiveFiles& files,
                          const std::vector<table::Field>& fields,
                          std::vector<table::Positions> wanted, Wave& wave, bool with_locations) {
  Types types = duck::ToDuck(fields);
  if (with_locations)
    types.insert(types.end(), {LogicalType::INTEGER, LogicalType::BIGINT, LogicalType::BIGINT});
  types.push_back(LogicalType::UINTEGER);
  std::vector<Events> fetched;
  for (size_t i = 0; i < wave.size(); ++i) {
    fetched.push_back(std::make_unique<dd::ColumnDataCollection>(context, types));
  }
  std::vector<engine::ScanFile> scanned;
  for (size_t i = 0; i < files.size(); ++i) {
    if (wanted[i].empty()) continue;
    scanned.push_back({{files[i], std::make_shared<table::Positions>(std::move(wanted[i]))},
                       static_cast<int32_t>(i)});
  }
  if (scanned.empty()) return fetched;

  std::string select_list;
  for (const size_t key : target.keys) select_list += Format("c{}, ", key);
  QueryNodePtr query = duck::Select(
      duck::Exprs(context, select_list + (with_locations ? "*, _tag::INTEGER, _pos, _row" : "*")),
      engine::ScanRef(engine::ScanInternal(*target.table, fields, std::move(scanned)), "t"));
  std::vector<std::mutex> locks(wave.size());
  duck::Drain(context, std::move(query), [&](DataChunk& rows) {
    std::vector<Wave::Match> matches = wave.Probe(rows);
    std::ranges::stable_sort(matches, {}, &Wave::Match::slice);
    for (auto match = matches.begin(); match != matches.end();) {
      const size_t slice = match->slice;
      SelectionVector selected(matches.size());
      Vector keys(LogicalType::UINTEGER, matches.size());
      idx_t count = 0;
      for (; match != matches.end() && match->slice == slice; ++match, ++count) {
        selected.set_index(count, match->row);
        FlatVector::GetDataMutable<uint32_t>(keys)[count] = match->key;
      }
      FlatVector::SetSize(keys, count);
      DataChunk part;
      for (size_t i = target.keys.size(); i < rows.ColumnCount(); ++i) {
        part.data.emplace_back(rows.data[i], selected, count);
      }
      part.data.push_back(std::move(keys));
      part.CheckCardinality(count);
      const std::scoped_lock lock(locks[slice]);
      fetched[slice]->Append(part);
    }
  });
  return fetched;
}

}  // namespace

std::vector<Events> FetchRows(ClientContext& context, const Target& target, const LiveFiles& files,
                              std::vector<table::Positions> wanted, Wave& wave) {
  return Fetch(context, target, files, target.columns, std::move(wanted), wave, false);
}

std::vector<Events> FetchAll(ClientContext& context, const Target& target, const LiveFiles& files,
                             const std::vector<table::Field>& fields, Wave& wave) {
  std::vector<engine::ScanFile> scanned;
  for (size_t i = 0; i < files.size(); ++i)
    scanned.push_back({{files[i]}, static_cast<int32_t>(i)});
  std::vector<std::vector<uint64_t>> found(files.size());
  std::mutex mutex;
  const auto note = [&](DataChunk& rows) {
    const std::vector<Wave::Match> matches = wave.Probe(rows);
    const auto tags = rows.data[rows.ColumnCount() - 2].Values<int32_t>();
    const auto positions = rows.data.back().Values<int64_t>();
    const std::scoped_lock lock(mutex);
    for (const Wave::Match& match : matches)
      found[tags[match.row].GetValue()].push_back(positions[match.row].GetValue());
  };
  if (!files.empty())
    duck::Drain(context,
                KeysQuery(context, target, wave, std::move(scanned), {}, ", _tag::INTEGER, _pos"),
                note);
  std::vector<table::Positions> wanted(files.size());
  for (size_t i = 0; i < files.size(); ++i) wanted[i].Add(found[i]);
  return Fetch(context, target, files, fields, std::move(wanted), wave, true);
}

}  // namespace tarn::cdc
