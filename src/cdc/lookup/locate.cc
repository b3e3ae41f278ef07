#include "cdc/lookup/locate.h"

#include "base/text.h"
#include "cdc/index/key_index.h"
#include "engine/duck/query/parallel.h"
#include "engine/duck/query/query.h"
#include "engine/scan/scan.h"

namespace tarn::cdc {
namespace {

// Selects the `columns`, which start with the keys, and the `extras` expressions, from the files'
// rows that are within the wave's key bounds.
QueryNodePtr KeysQuery(ClientContext& context, const Target& target, const Wave& wave,
                       std::vector<engine::ScanFile> files, std::vector<table::Field> columns,
                       const std::string& extras, ParsedExpr where = {}) {
  engine::ScanSpecPtr scan =
      engine::ScanInternal(*target.table, std::move(columns), std::move(files));
  scan->checks_counts = true;
  return duck::Select(duck::Exprs(context, "*" + extras), engine::ScanRef(std::move(scan), "t"),
                      duck::And(wave.KeyBounds(), std::move(where)));
}

// The probes for one slice's part of a search.
struct Probes {
  Probes(const RowSearch& search, const Slice& slice, size_t slice_index) {
    list.reserve(slice.keys().size());
    std::vector<size_t> ends;
    for (uint32_t key = 0; key < slice.keys().size(); ++key) {
      if (search.has_key && !search.has_key(slice_index, key)) continue;
      if (search.has_key) keys.push_back(key);
      const std::string_view prefix = slice.keys()[key].bytes;
      list.push_back({.from = prefix, .prefix_bytes = prefix.size()});
      if (!search.skips_older) continue;
      IndexedBy::AppendSequence(bytes.append(prefix), slice.LowestSequenceOf(key));
      ends.push_back(bytes.size());
    }
    for (size_t i = 0, start = 0; i < ends.size(); start = ends[i++])
      list[i].from = {bytes.data() + start, ends[i] - start};
  }

  std::vector<KeyProbe> list;
  std::vector<uint32_t> keys;  // The key of each probe. Empty if every key has a probe.
  std::string bytes;
};

// Reads each file's deleted rows once, when some slice first needs them. Thread-safe.
class DeletedRows {
 public:
  explicit DeletedRows(const LiveFiles& files) : files_(files), read_(files.size()) {}

  void RemoveFrom(std::vector<KeyMatch>& matches) {
    std::erase_if(matches, [&](const KeyMatch& match) {
      const table::LiveFile& file = *files_[match.place.file];
      if (file.deleted_count == 0) return false;
      Deletes& deletes = read_[match.place.file];
      if (!deletes.is_read.load(std::memory_order_acquire)) {
        const std::scoped_lock lock(deletes.mutex);
        if (!deletes.positions) deletes.positions = file.ReadDeletes();
        deletes.is_read.store(true, std::memory_order_release);
      }
      return deletes.positions->Contains(match.place.position);
    });
  }

 private:
  struct Deletes {
    std::atomic<bool> is_read = false;
    std::mutex mutex;
    std::optional<table::Positions> positions;
  };

  const LiveFiles& files_;
  std::vector<Deletes> read_;
};

// Searches the key index, and clears `is_unsearched` for the files that the index covers.
void SearchIndex(ClientContext& context, const Target& target, const IndexedBy& by, Wave& wave,
                 const RowSearch& search, std::vector<bool>& is_unsearched) {
  KeyIndex index(context, *target.table, by, search.files, is_unsearched);
  DeletedRows deleted(search.files);
  try {
    duck::ParallelFor(context, wave.size(), [&](size_t slice) {
      const Probes probes(search, wave.slice(slice), slice);
      index.Find(probes.list, [&](std::vector<KeyMatch>& matches) {
        deleted.RemoveFrom(matches);
        if (search.has_key) {
          for (KeyMatch& match : matches) match.probe = probes.keys[match.probe];
        }
        search.add(slice, matches);
      });
    });
  } catch (const engine::CacheMiss&) {
    index.Discard();
    search.restart();
  }
  for (size_t i = 0; i < is_unsearched.size(); ++i)
    is_unsearched[i] = is_unsearched[i] && !index.Covers(i);
}

void Scan(ClientContext& context, const Target& target, const IndexedBy& by, Wave& wave,
          const RowSearch& search, std::vector<engine::ScanFile> files) {
  std::vector<std::mutex> locks(wave.size());
  const auto note = [&](DataChunk& rows) {
    const std::vector<Wave::Match> matches = wave.Probe(rows);
    if (matches.empty()) return;
    std::vector<OrderedRow> indexed;
    if (search.skips_older) by.Encode(rows, indexed);
    const PlaceColumns places(rows);
    std::map<size_t, std::vector<KeyMatch>> by_slice;
    std::string from;
    for (const auto& [row, slice, key] : matches) {
      if (search.has_key && !search.has_key(slice, key)) continue;
      if (search.skips_older) {
        from = wave.slice(slice).keys()[key].bytes;
        IndexedBy::AppendSequence(from, wave.slice(slice).LowestSequenceOf(key));
        if (indexed[row].bytes < from) continue;
      }
      by_slice[slice].push_back({.probe = key, .place = places[row]});
    }
    for (const auto& [slice, found] : by_slice) {
      const std::scoped_lock lock(locks[slice]);
      search.add(slice, found);
    }
  };
  duck::Drain(context,
              KeysQuery(context, target, wave, std::move(files),
                        search.skips_older ? by.Columns() : target.KeyFields(), PlaceColumns::kSql),
              note);
}

}  // namespace

LiveFiles FilesOf(const Target& target) {
  // The bounds of a column that is about to be rewritten cannot be read as the column's new type.
  return table::CurrentFiles(*target.loaded, target.rewritten ? target.table->schema()
                                                              : table::Schema{target.AllColumns()});
}

void FindRows(ClientContext& context, const Target& target, Wave& wave, const RowSearch& search) {
  if (search.files.empty()) return;
  const IndexedBy by(target, search.kind);
  const table::Predicate keys = wave.KeysPredicate();
  std::vector<bool> is_unsearched;
  for (const table::LiveFilePtr& file : search.files)
    is_unsearched.push_back(target.rewritten || table::MayMatch(keys, *file));
  // Tombstones are searched only for late events, which do not repay an index.
  if (target.uses_cache() && (search.kind == FileKind::kData || target.history))
    SearchIndex(context, target, by, wave, search, is_unsearched);

  std::vector<engine::ScanFile> scanned;
  for (size_t i = 0; i < search.files.size(); ++i) {
    if (is_unsearched[i]) scanned.push_back({{search.files[i]}, static_cast<int32_t>(i)});
  }
  if (!scanned.empty()) Scan(context, target, by, wave, search, std::move(scanned));
}

void LocateRows(ClientContext& context, const Target& target, const LiveFiles& files, Wave& wave) {
  const auto add = [&](size_t slice, std::span<const KeyMatch> rows) {
    for (const auto& [index, place] : rows) {
      Key& key = wave.slice(slice).keys()[index];
      if (std::exchange(key.is_stored, true)) {
        Fail(sqlstate::kCardinality,
             "Table {} has several rows with the key {}. Nothing was committed.",
             target.table->name(), wave.slice(slice).DescribeKey(index));
      }
      key.stored = place;
    }
  };
  FindRows(context, target, wave,
           {.files = files, .add = add, .restart = [&] { wave.ForgetStoredRows(); }});
}

void LocateTombstones(ClientContext& context, const Target& target, const LiveFiles& files,
                      Wave& wave) {
  if (files.empty()) return;
  // A tombstone that is older than all of the wave's events hides none of them. When events arrive
  // in order that is true of every tombstone, and the files' statistics let the scan skip them all.
  std::string lowest = wave.LowestSequence();
  if (!target.new_truncate_watermark.empty())
    lowest = std::min(lowest, target.new_truncate_watermark);
  std::vector<engine::ScanFile> scanned;
  const table::Predicate may_hide{table::Predicate::Op::kGreaterOrEqual, target.versions.value().id,
                                  lowest};
  for (const table::LiveFilePtr& file : files) {
    if (table::MayMatch(may_hide, *file)) scanned.push_back({{file}});
  }
  if (scanned.empty()) return;
  std::vector<table::Field> columns = target.KeyFields();
  columns.push_back(target.versions.value());
  QueryNodePtr query = KeysQuery(
      context, target, wave, std::move(scanned), std::move(columns), "",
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
      std::string_view& tombstone = wave.slice(slice).keys()[key].tombstone;
      const std::string_view sequence = View(sequences[row].GetValue());
      if (sequence > tombstone) wave.slice(slice).Hold(sequence, tombstone);
    }
  });
}

}  // namespace tarn::cdc
