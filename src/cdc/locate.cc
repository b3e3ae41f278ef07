#include "cdc/locate.h"

#include "base/text.h"
#include "bridge/query.h"
#include "bridge/types.h"
#include "lake/scan.h"

namespace tarn::cdc {
namespace {

// The key columns, the version map if the target has one, then `extras`.
QueryNodePtr KeysQuery(ClientContext& context, const Target& target, const LiveFiles& files,
                       const Wave& wave, const std::string& extras) {
  std::vector<table::Field> columns = target.KeyFields();
  if (target.versions) columns.push_back(*target.versions);
  std::vector<lake::ScanFile> scanned;
  for (const table::LiveFilePtr& file : files) {
    scanned.push_back({{file}, static_cast<int32_t>(scanned.size())});
  }
  return bridge::Select(
      bridge::Exprs(context, "*" + extras),
      lake::ScanRef(lake::ScanInternal(*target.table, std::move(columns), std::move(scanned)), "t"),
      wave.KeyBounds());
}

[[noreturn]] void FailDuplicate(const Target& target, const DataChunk& rows, idx_t row) {
  Fail(sqlstate::kCardinality, "Table {} has several rows with the key {}. Nothing was committed.",
       target.table->name(), DescribeKey(target, rows, row));
}

}  // namespace

void LocateRows(ClientContext& context, const Target& target, const LiveFiles& files, Wave& wave) {
  if (files.empty()) return;
  const auto locate = [&](DataChunk& rows) {
    const std::vector<Wave::Match> matches = wave.Probe(rows);
    if (matches.empty()) return;
    const size_t first_extra = rows.ColumnCount() - 3;
    const auto tags = rows.data[first_extra].Values<int32_t>();
    const auto positions = rows.data[first_extra + 1].Values<int64_t>();
    const auto row_ids = rows.data[first_extra + 2].Values<int64_t>();
    std::optional<dd::VectorIterator<string_t>> maps;
    if (target.versions) maps.emplace(rows.data[target.keys.size()]);
    for (const auto& [row, slice, index] : matches) {
      Key& key = wave.slice(slice).keys()[index];
      if (std::atomic_ref(key.is_stored).exchange(true)) FailDuplicate(target, rows, row);
      key.stored.file = tags[row].GetValue();
      key.stored.position = positions[row].GetValue();
      if (row_ids[row].IsValid()) key.stored.row_id = row_ids[row].GetValue();
      if (maps && (*maps)[row].IsValid()) key.stored.version_map = View((*maps)[row].GetValue());
    }
  };
  bridge::Drain(context, KeysQuery(context, target, files, wave, ", _tag, _pos, _row"), locate);
}

void LocateTombstones(ClientContext& context, const Target& target, const LiveFiles& files,
                      Wave& wave) {
  if (files.empty()) return;
  std::mutex mutex;
  bridge::Drain(context, KeysQuery(context, target, files, wave, ""), [&](DataChunk& rows) {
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
