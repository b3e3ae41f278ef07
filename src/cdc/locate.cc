#include "cdc/locate.h"

#include "base/text.h"
#include "bridge/query.h"
#include "bridge/types.h"
#include "cdc/version_map.h"
#include "lake/scan.h"
#include "table/predicate.h"

namespace tarn::cdc {
namespace {

// The key columns, then `more`, then `extras`, of the files' rows within the wave's key bounds.
QueryNodePtr KeysQuery(ClientContext& context, const Target& target, const Wave& wave,
                       std::vector<lake::ScanFile> files, const std::vector<table::Field>& more,
                       const std::string& extras) {
  std::vector<table::Field> columns = target.KeyFields();
  columns.insert(columns.end(), more.begin(), more.end());
  return bridge::Select(
      bridge::Exprs(context, "*" + extras),
      lake::ScanRef(lake::ScanInternal(*target.table, std::move(columns), std::move(files)), "t"),
      wave.KeyBounds());
}

// An event replaces or deletes an older row whole, unless it ignores nulls. So when events come in
// order, which is most of the time, no version map has to be read.
std::optional<table::Predicate> MapsThatMatter(const Target& target, const Wave& wave) {
  if (!target.versions) return std::nullopt;
  if (std::ranges::any_of(target.fields, &FieldToReconcile::ignore_null)) {
    return table::Predicate{table::Predicate::Op::kNotNull, target.versions->id};
  }
  return table::Predicate{table::Predicate::Op::kGreaterOrEqual, target.versions->id,
                          VersionMapCodec::Threshold(wave.LowestSequence())};
}

[[noreturn]] void FailDuplicate(const Target& target, const DataChunk& rows, idx_t row) {
  Fail(sqlstate::kCardinality, "Table {} has several rows with the key {}. Nothing was committed.",
       target.table->name(), DescribeKey(target, rows, row));
}

void LocateIn(ClientContext& context, const Target& target, const LiveFiles& files, Wave& wave,
              std::vector<lake::ScanFile> scanned, bool with_maps) {
  if (scanned.empty()) return;
  // The id that a row inherits is worked out for matches only, so this is the stored one.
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
  bridge::Drain(context,
                KeysQuery(context, target, wave, std::move(scanned), more, ", _tag::INTEGER, _pos"),
                locate);
}

}  // namespace

void LocateRows(ClientContext& context, const Target& target, const LiveFiles& files, Wave& wave) {
  const std::optional<table::Predicate> matters = MapsThatMatter(target, wave);
  std::vector<lake::ScanFile> with_maps;
  std::vector<lake::ScanFile> without;
  for (size_t i = 0; i < files.size(); ++i) {
    (matters && table::MayMatch(*matters, *files[i]) ? with_maps : without)
        .push_back({{files[i]}, static_cast<int32_t>(i)});
  }
  LocateIn(context, target, files, wave, std::move(with_maps), true);
  LocateIn(context, target, files, wave, std::move(without), false);
}

void LocateTombstones(ClientContext& context, const Target& target, const LiveFiles& files,
                      Wave& wave) {
  if (files.empty()) return;
  std::vector<lake::ScanFile> scanned;
  for (const table::LiveFilePtr& file : files) scanned.push_back({{file}});
  QueryNodePtr query =
      KeysQuery(context, target, wave, std::move(scanned), {target.versions.value()}, "");
  std::mutex mutex;
  bridge::Drain(context, std::move(query), [&](DataChunk& rows) {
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

std::vector<Events> FetchRows(ClientContext& context, const Target& target, const LiveFiles& files,
                              std::vector<table::Positions> wanted, Wave& wave) {
  Types types = bridge::ToDuck(target.columns);
  types.push_back(LogicalType::UINTEGER);
  std::vector<Events> fetched;
  for (size_t i = 0; i < wave.size(); ++i) {
    fetched.push_back(std::make_unique<dd::ColumnDataCollection>(context, types));
  }
  std::vector<lake::ScanFile> scanned;
  for (size_t i = 0; i < files.size(); ++i) {
    if (wanted[i].empty()) continue;
    scanned.push_back({{files[i], std::make_shared<table::Positions>(std::move(wanted[i]))}});
  }
  if (scanned.empty()) return fetched;

  std::string select_list;
  for (const size_t key : target.keys) select_list += Format("c{}, ", key);
  QueryNodePtr query = bridge::Select(
      bridge::Exprs(context, select_list + "*"),
      lake::ScanRef(lake::ScanInternal(*target.table, target.columns, std::move(scanned)), "t"));
  std::vector<std::mutex> locks(wave.size());
  bridge::Drain(context, std::move(query), [&](DataChunk& rows) {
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

}  // namespace tarn::cdc
