#include "cdc/lookup/fetch.h"

#include "cdc/lookup/places.h"
#include "engine/cache/row_copies.h"
#include "engine/duck/query/parallel.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/duck/types/wide_rows.h"
#include "engine/scan/scan.h"

namespace tarn::cdc {
namespace {

auto FileAndPosition(const KeyMatch& row) { return std::pair(row.place.file, row.place.position); }

// Reads the wanted rows of one wave.
class Fetcher {
 public:
  Fetcher(ClientContext& context, const Target& target, const LiveFiles& files,
          const std::vector<table::Field>& fields, RowsBySlice& wanted)
      : context_(context), target_(target), fields_(fields), wanted_(wanted) {
    types_ = duck::ToDuck(fields);
    types_.push_back(LogicalType::UINTEGER);
    Restart();
    if (std::ranges::all_of(wanted, &std::vector<KeyMatch>::empty)) return;
    std::vector<RowsByFile> positions(wanted.size());
    duck::ParallelFor(context, wanted.size(), [&](size_t i) {
      positions[i] = PositionsByFile(wanted[i]);
      // A merge sort is quick on the long runs that are already in order.
      if (!std::ranges::is_sorted(wanted[i], {}, FileAndPosition))
        std::ranges::stable_sort(wanted[i], {}, FileAndPosition);
    });
    RowsByFile all;
    for (const RowsByFile& of_slice : positions) AddRows(all, of_slice);
    for (auto& [file, of_file] : all) {
      numbers_.push_back(file);
      rows_.push_back({files[file], std::make_shared<table::Positions>(std::move(of_file))});
    }
    is_read_.resize(rows_.size());
  }

  bool is_empty() const { return rows_.empty(); }

  void ReadCopies(const LiveFiles& files) {
    engine::RowCopies copies(context_, *target_.table, fields_, files, rows_);
    try {
      duck::ParallelFor(context_, wanted_.size(), [&](size_t i) { ReadCopies(copies, i); });
    } catch (const engine::CacheMiss&) {
      copies.Discard();
      Restart();
    }
    for (size_t i = 0; i < rows_.size(); ++i) is_read_[i] = copies.Has(i);
  }

  void ReadFiles() {
    std::vector<engine::ScanFile> scanned;
    for (size_t i = 0; i < rows_.size(); ++i) {
      if (!is_read_[i]) scanned.push_back({rows_[i], static_cast<int32_t>(numbers_[i])});
    }
    if (scanned.empty()) return;
    std::vector<std::mutex> locks(wanted_.size());
    TableRefPtr scan =
        engine::ScanRef(engine::ScanInternal(*target_.table, fields_, std::move(scanned)), "t");
    duck::Drain(context_, duck::SelectFrom(context_, "SELECT *, _tag, _pos", std::move(scan)),
                [&](DataChunk& rows) {
                  for (size_t i = 0; i < wanted_.size(); ++i) TakeShare(rows, i, locks[i]);
                });
  }

  std::vector<Events> Finish() {
    for (size_t i = 0; i < wanted_.size(); ++i) {
      if (fetched_[i]->Count() == wanted_[i].size()) continue;
      Fail(sqlstate::kCorrupt, "A file of {} changed while it was being read",
           target_.table->name());
    }
    return std::move(fetched_);
  }

 private:
  void Restart() {
    fetched_.clear();
    for (size_t i = 0; i < wanted_.size(); ++i)
      fetched_.push_back(std::make_unique<dd::ColumnDataCollection>(context_, types_));
  }

  void ReadCopies(engine::RowCopies& copies, size_t slice) {
    const std::vector<KeyMatch>& wanted = wanted_[slice];
    if (wanted.empty()) return;
    DataChunk chunk;
    chunk.Initialize(context_, types_);
    for (uint32_t next = 0; next < wanted.size();) {
      const uint32_t file = wanted[next].place.file;
      const size_t number = std::ranges::lower_bound(numbers_, file) - numbers_.begin();
      const auto is_in_file = [&] {
        return next < wanted.size() && wanted[next].place.file == file;
      };
      if (!copies.Has(number)) {
        while (is_in_file()) ++next;
        continue;
      }
      for (engine::RowCopies::Reader reader = copies.NewReader(number); is_in_file();) {
        chunk.Reset();
        engine::RowDecoder decoder(std::span(chunk.data).first(fields_.size()));
        auto* indexes = FlatVector::GetDataMutable<uint32_t>(chunk.data.back());
        for (; is_in_file() && !decoder.is_full(); ++next) {
          *indexes++ = next;
          reader.Read(wanted[next].place.position, decoder);
        }
        decoder.Finish();
        FlatVector::SetSize(chunk.data.back(), chunk.data[0].size());
        chunk.CheckCardinality(chunk.data[0].size());
        duck::AppendInSmallChunks(context_, chunk, *fetched_[slice]);
      }
    }
  }

  // Gives a slice the scanned rows that it wants. A chunk has one file's rows, in order.
  void TakeShare(const DataChunk& rows, size_t slice, std::mutex& mutex) {
    const std::vector<KeyMatch>& wanted = wanted_[slice];
    const auto file =
        static_cast<uint32_t>(rows.data[fields_.size()].GetValue(0).GetValue<int64_t>());
    const auto positions = rows.data.back().Values<int64_t>();
    const auto place_of = [&](idx_t row) {
      return std::pair(file, static_cast<uint64_t>(positions[row].GetValue()));
    };
    auto next = std::ranges::lower_bound(wanted, place_of(0), {}, FileAndPosition);
    if (next == wanted.end() || FileAndPosition(*next) > place_of(rows.size() - 1)) return;
    SelectionVector selected(rows.size());
    Vector indexes(LogicalType::UINTEGER, rows.size());
    idx_t count = 0;
    for (idx_t row = 0; row < rows.size() && next != wanted.end(); ++row) {
      if (FileAndPosition(*next) != place_of(row)) continue;
      selected.set_index(count, row);
      FlatVector::GetDataMutable<uint32_t>(indexes)[count++] = next++ - wanted.begin();
    }
    FlatVector::SetSize(indexes, count);
    DataChunk part;
    for (size_t i = 0; i < fields_.size(); ++i)
      part.data.emplace_back(rows.data[i], selected, count);
    part.data.push_back(std::move(indexes));
    part.CheckCardinality(count);
    const std::scoped_lock lock(mutex);
    duck::AppendInSmallChunks(context_, part, *fetched_[slice]);
  }

  ClientContext& context_;
  const Target& target_;
  const std::vector<table::Field>& fields_;
  RowsBySlice& wanted_;
  Types types_;
  // These have an entry for each file that has a wanted row.
  std::vector<uint32_t> numbers_;
  std::vector<table::FileRows> rows_;
  std::vector<bool> is_read_;

  std::vector<Events> fetched_;
};

}  // namespace

std::vector<Events> FetchRows(ClientContext& context, const Target& target, const LiveFiles& files,
                              const std::vector<table::Field>& fields, RowsBySlice& wanted) {
  Fetcher fetcher(context, target, files, fields, wanted);
  if (fetcher.is_empty()) return fetcher.Finish();
  if (target.uses_cache()) fetcher.ReadCopies(files);
  fetcher.ReadFiles();
  return fetcher.Finish();
}

void FetchAll(ClientContext& context, const Target& target, Wave& wave, RowSearch search,
              const std::vector<table::Field>& fields, const VisitRows& visit) {
  std::mutex mutex;
  RowsByFile found;
  search.add = [&](size_t, std::span<const KeyMatch> rows) {
    const std::scoped_lock lock(mutex);
    for (const KeyMatch& row : rows) found[row.place.file].Insert(row.place.position);
  };
  search.restart = [&] { found.clear(); };
  FindRows(context, target, wave, search);
  std::vector<engine::ScanFile> scanned;
  for (auto& [file, positions] : found) {
    scanned.push_back(
        {{search.files[file], std::make_shared<table::Positions>(std::move(positions))},
         static_cast<int32_t>(file)});
  }
  if (scanned.empty()) return;

  std::string select_list;
  for (const size_t key : target.keys) select_list += Format("c{}, ", key);
  QueryNodePtr query = duck::Select(
      duck::Exprs(context, select_list + "*" + PlaceColumns::kSql),
      engine::ScanRef(engine::ScanInternal(*target.table, fields, std::move(scanned)), "t"));
  duck::Drain(context, std::move(query), [&](DataChunk& rows) {
    std::map<size_t, std::pair<std::vector<dd::sel_t>, std::vector<uint32_t>>> by_slice;
    for (const auto& [row, slice, key] : wave.Probe(rows)) {
      by_slice[slice].first.push_back(row);
      by_slice[slice].second.push_back(key);
    }
    for (auto& [slice, share] : by_slice) {
      auto& [selected, keys] = share;
      DataChunk part;
      for (size_t i = target.keys.size(); i < rows.ColumnCount(); ++i)
        part.data.emplace_back(rows.data[i], SelectionVector(selected.data(), keys.size()),
                               keys.size());
      part.CheckCardinality(keys.size());
      visit(slice, part, keys);
    }
  });
}

}  // namespace tarn::cdc
