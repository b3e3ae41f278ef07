#include "replica/apply/bag.h"

#include "engine/duck/query/parallel.h"
#include "engine/duck/types/chunks.h"
#include "engine/duck/types/types.h"
#include "engine/write/change_writer.h"
#include "replica/rows/row_builder.h"
#include "replica/rows/row_counts.h"

namespace tarn::replica {
namespace {

using Rows = dd::ColumnDataCollection;

std::vector<Digest> DigestAll(const DataChunk& rows) {
  return DigestRows(duck::FirstColumns(rows, rows.ColumnCount()));
}

// Gathers the new rows in `added`, and the digests of the old rows in `removed`.
void ReadChanges(TableWrite& write, ChangeReader& changes, Rows& added, Rows& removed) {
  std::mutex mutex;
  changes.Read(write.context, [&](ChangeReader::Cursor& cursor) {
    RowBuilder new_rows(write.context, write.mapping, [&](DataChunk& rows) {
      const std::scoped_lock lock(mutex);
      added.Append(rows);
    });
    RowBuilder old_rows(write.context, write.mapping, [&](DataChunk& rows) {
      DataChunk digests;
      digests.data.push_back(ToVector(DigestAll(rows)));
      digests.CheckCardinality(rows.size());
      const std::scoped_lock lock(mutex);
      removed.Append(digests);
    });
    int64_t count = 0;
    for (; const RowEvent* event = cursor.Next(); ++count) {
      if (!event->before.empty()) old_rows.Add(event->before);
      if (!event->after.empty()) new_rows.Add(event->after);
    }
    old_rows.Flush();
    new_rows.Flush();
    const std::scoped_lock lock(mutex);
    write.counts.events += count;
  });
}

// Writes the share's new rows, apart from those that an old row in `removed` cancels.
void WriteNewRows(TableWrite& write, const Rows& added, bool has_old_rows, RowCounts& removed,
                  engine::ChangeWriter& writer) {
  dd::ColumnDataParallelScanState scan;
  added.InitializeScan(scan);
  std::atomic<int64_t> inserted = 0;
  duck::ParallelFor(
      write.context, std::min(duck::ThreadCount(write.context), added.ChunkCount()), [&](size_t) {
        engine::ChangeWriter::Stream stream(writer);
        dd::ColumnDataLocalScanState local;
        DataChunk rows;
        added.InitializeScanChunk(rows);
        while (added.Scan(scan, local, rows)) {
          DataChunk kept;
          if (has_old_rows) {
            KeepRows(
                rows, DigestAll(rows),
                [&](const Digest& row) { return removed.Covers(row) && !removed.Take(row); }, kept);
          }
          DataChunk spread;
          SpreadRows(write.mapping, has_old_rows ? kept : rows, writer.types(), spread);
          inserted += static_cast<int64_t>(spread.size());
          if (spread.size() > 0) stream.Append(spread);
        }
        stream.Flush();
      });
  write.counts.inserted += inserted;
}

}  // namespace

void ApplyToBag(TableWrite& write, ChangeReader& changes) {
  ClientContext& context = write.context;
  const std::vector<table::Field> fields = write.mapping.Fields();
  Rows added(context, duck::ToDuck(fields));
  Rows removed(context, {LogicalType::HUGEINT});
  ReadChanges(write, changes, added, removed);

  const table::TablePtr table = write.table();
  const bool has_old_rows = removed.Count() > 0;
  engine::ChangeWriter writer(context, *table, write.mapping.schema.fields,
                              {.needs_change_files = has_old_rows}, write.pending);
  writer.ExpectRows();
  std::vector<table::LiveFilePtr> files;
  if (has_old_rows) {
    engine::TablesOf(context).reads()->Add(*table, {});
    files = table::CurrentFiles(*table, {});
  }
  std::vector<table::Positions> deleted(files.size());
  const size_t shares = RowCounts::CountShares(context, removed.Count());
  for (size_t share = 0; share < shares; ++share) {
    RowCounts counts(share, shares);
    for (const DataChunk& chunk : removed.Chunks()) {
      for (const Digest& row : std::span(FlatVector::GetData<Digest>(chunk.data[0]), chunk.size()))
        counts.Add(row, 1);
    }
    WriteNewRows(write, added, has_old_rows, counts, writer);
    if (counts.Total() == 0) continue;
    FindRows(context, *table, fields, files, std::bind_front(&RowCounts::Take, &counts), deleted);
    if (counts.Total() > 0) Fail(sqlstate::kMustCopy, "A change is for a row that the table lacks");
  }
  for (size_t i = 0; i < files.size(); ++i) {
    write.counts.deleted += static_cast<int64_t>(deleted[i].size());
    writer.RemoveRows(files[i], std::move(deleted[i]), {});
  }
  write.AddStep(writer.Finish());
}

}  // namespace tarn::replica
